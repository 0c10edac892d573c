"""Finds the brightest connected sources in a frame, be they points or trails."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .background import FIRST_BIN, MIN_SIDE, despiked, sky_map
from .geometry import Floats, Mask, Positions, values_at

_OUTLINE_SIGMAS, _PEAK_SIGMAS = 3, 5


@dataclass(frozen=True)
class Blobs:
    """Sources, brightest first, measured to about half a pixel.

    `spans` run from one end of each to the other, and are near 0 for a round one. `sigmas` are their widths
    in pixels, with the blur of the map.
    """

    places: Positions
    spans: Positions
    sigmas: Floats


def find_blobs(pixels: NDArray[np.uint16], hidden: Mask | None, most: int) -> Blobs:
    """Return the `most` brightest sources, but for any that the frame's edge cuts or that are `hidden`."""
    from scipy import ndimage

    if min(pixels.shape) < MIN_SIDE:
        return Blobs(np.zeros(0, complex), np.zeros(0, complex), np.zeros(0))
    heights = sky_map(despiked(pixels)) - _OUTLINE_SIGMAS
    labels, count = ndimage.label(heights > 0, np.ones((3, 3)))
    rows, columns = np.nonzero(labels)
    owners, weights = labels[rows, columns], heights[rows, columns].astype(float)
    light = np.bincount(owners, weights, count + 1)
    usable = np.zeros(count + 1, bool)
    usable[owners[weights > _PEAK_SIGMAS - _OUTLINE_SIGMAS]] = True
    usable[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    chosen = np.flatnonzero(usable)[np.argsort(-light[usable], kind="stable")]
    x, y, xx, yy, xy = (
        np.bincount(owners, weights * part, count + 1)[chosen] / light[chosen]
        for part in (columns, rows, columns**2, rows**2, columns * rows)
    )
    middles = x + 1j * y
    # The second moments, as the sum of the two axes' variances and their difference at twice its angle.
    size, stretch = xx + yy - np.abs(middles) ** 2, xx - yy + 2j * xy - middles**2
    places = 2 * middles + FIRST_BIN
    kept = np.flatnonzero(np.ones(len(places), bool) if hidden is None else ~values_at(hidden, places))[:most]
    sigmas = 2 * np.sqrt((size - np.abs(stretch)).clip(0) / 2)
    return Blobs(places[kept], 2 * np.sqrt(12 * stretch)[kept], sigmas[kept])
