"""Training images, held in memory with what it takes to turn and paste their objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...host.imaging.geometry import Floats
from ...host.imaging.rgb import resample, rescale
from .labels import LabelledImage
from .sets import read_rgb

#: In place of a class, it marks a region that says nothing either way.
IGNORED = -1
_MAX_SLANT = 0.85


@dataclass(frozen=True)
class Source:
    """A training image with its objects.

    `rgb` has `detail` pixels to each of the model's, so that rotating it does not blur it. A rotated box is
    not the box of the rotated object, so each object is taken as the ellipse that fills its box and leans as
    its pixels do. `spreads` has the ellipses as 2×2 matrices, in the image's pixels.
    """

    rgb: NDArray[np.uint8]
    detail: float
    centres: Floats
    spreads: Floats
    kinds: NDArray[np.int64]
    surroundings: Floats


def load_source(image: LabelledImage, classes: Sequence[str], scale: float) -> Source:
    kept_scale = min(2 * scale, 1)
    rgb, boxes = np.array(resample(read_rgb(image), kept_scale)), image.boxes(classes)
    edges = rescale(boxes.edges, kept_scale)
    sides = edges[:, 2:] - edges[:, :2]
    looks = np.array([_look(rgb, box) for box in edges]).reshape(-1, 4)
    spreads = sides[:, :, None] * sides[:, None]
    spreads[:, (0, 1), (1, 0)] *= looks[:, :1]
    kinds = np.where(boxes.crowds, IGNORED, boxes.kinds)
    return Source(rgb, kept_scale / scale, edges[:, :2] + sides / 2, spreads, kinds, looks[:, 1:])


def _look(rgb: NDArray[np.uint8], edges: Floats) -> tuple[float, ...]:
    """Return the slant of a box's object, as the correlation of x with y, and then the colour around it."""
    left, top, right, bottom = np.rint(edges).astype(int).clip(0, np.tile(rgb.shape[1::-1], 2) - 1)
    patch = rgb[top : bottom + 1, left : right + 1].astype(np.float64)
    around = np.median(np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]]), axis=0)
    weights = ((patch - around) ** 2).sum(axis=2) + 1
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in weights.shape), indexing="ij")
    slant = (weights * x * y).sum() / np.sqrt((weights * x * x).sum() * (weights * y * y).sum())
    return float(slant.clip(-_MAX_SLANT, _MAX_SLANT)), *around
