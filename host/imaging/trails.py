"""The measurements of a frame's trails, which the fits of their lines and their ends fill in."""

from dataclasses import dataclass

import numpy as np

from .geometry import Floats, Indices, Mask, Positions

#: The scale of the network's error at an end, in pixels.
NETWORK_ERROR = 3.0
#: A flash, or a gap between two, is at least this many steps long.
FLASH_STEPS = 10
#: A streak under this many pixels is short, and its direction is rough.
SHORT = 24


@dataclass
class Trails:
    """Measured trails. `ends` has two positions for each. Errors are standard errors, in pixels or radians.

    `height` is the ridge's mean, in the image's units, `sigma` its width, and `gap` its longest dark part.
    """

    ends: Positions
    cut: Mask
    along_error: Floats
    across_error: Floats
    angle_error: Floats
    height: Floats
    sigma: Floats
    gap: Floats

    def __getitem__(self, chosen: Indices) -> "Trails":
        return Trails(*(column[chosen] for column in vars(self).values()))

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.abs(self.ends[:, 1] - self.ends[:, 0]))

    @property
    def directions(self) -> Positions:
        return np.asarray(np.exp(1j * np.angle(self.ends[:, 1] - self.ends[:, 0])))
