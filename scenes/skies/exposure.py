"""A training frame, and what it teaches."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...host.imaging.geometry import Floats

Image = NDArray[np.float32]
Pixels = NDArray[np.uint16]

#: The labels ignore a target of this SNR, so that it is neither right nor wrong to find it.
UNTAUGHT_SNR = 1.0


@dataclass(frozen=True)
class Targets:
    """What each head should find. Each row starts with x1, y1, x2, y2 and peak SNR.

    A row of `streaks` is a straight link of a trail, and ends with how far the trail goes on beyond each end.
    """

    points: Floats = field(default_factory=lambda: np.zeros((0, 5)))
    streaks: Floats = field(default_factory=lambda: np.zeros((0, 7)))

    def __add__(self, other: "Targets") -> "Targets":
        return Targets(np.vstack([self.points, other.points]), np.vstack([self.streaks, other.streaks]))


@dataclass(frozen=True)
class Exposure:
    """A frame and its targets. `earlier` are frames of the same sky, which make its reference plane.

    A frame whose stars are points, and that has no reference, does not `teach_points`. The ends of the
    `loose_trails`, rows of x1, y1, x2 and y2, are not known well enough to teach.
    """

    pixels: Pixels
    targets: Targets
    teach_points: bool = True
    earlier: tuple[Pixels, ...] = ()
    loose_trails: Floats = field(default_factory=lambda: np.zeros((0, 4)))
