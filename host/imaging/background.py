"""A quick look at a frame: small, with no hot pixels, sky or bands, and in units of its noise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .sky import estimate_sky, sky_blocks

Map = NDArray[np.float32]

#: The sky is measured in squares of this side.
_BLOCK = 16
#: A smaller frame has too little sky for a map.
MIN_SIDE = 40
#: Where the middle of a sky map's first bin lies in the frame.
FIRST_BIN = 3.5 + 3.5j
#: The noise of rounding to whole counts, after binning and smoothing.
_SMOOTHED_ROUNDING = 3.5


def despiked(pixels: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """A pixel stays bright only with a bright neighbour on each side, as in the thinnest line. Hot pixels
    and pairs of them go. The rim is cut off.
    """
    clean = pixels[1:-1, 1:-1].copy()
    limit = np.empty_like(clean)
    for row, beside in ((pixels[:-2], pixels[1:-1, :-2]), (pixels[2:], pixels[1:-1, 2:])):
        np.maximum(beside, row[:, :-2], out=limit)
        np.maximum(limit, row[:, 1:-1], out=limit)
        np.maximum(limit, row[:, 2:], out=limit)
        np.minimum(clean, limit, out=clean)
    return clean


def binned(image: NDArray[Any], factor: int = 2) -> Map:
    """Sums over squares. Those of 2×2 also hide a Bayer pattern."""
    height, width = (side - side % factor for side in image.shape)
    rows = image[:height:factor, :width].astype(np.float32)
    for row in range(1, factor):
        rows += image[row:height:factor, :width]
    return sum((rows[:, column::factor] for column in range(1, factor)), rows[:, ::factor])


def _smoothed(image: Map) -> Map:
    """By 1 2 1 each way. The rim is cut off."""
    for _ in range(2):
        image = (image[:-1] + image[1:]).T
        image = image[:, :-1] + image[:, 1:]
    return image


def sky_map(clean: NDArray[np.uint16]) -> Map:
    """The significance of despiked pixels, at half their scale. Its first bin is of their pixels 2 and 3."""
    return significance(_smoothed(binned(clean)), least_noise=_SMOOTHED_ROUNDING)


def significance(image: Map, least_noise: float) -> Map:
    """Each pixel's height over the sky, in sigmas. Both sides must be 16 or more."""
    # Bands spoil the sky's medians, and a sloping sky spoils theirs, so they are taken out twice.
    flat = _without_bands(image)
    flat -= _stretched(_stretched(_block_sky(flat)[0].T, image.shape[1]).T, image.shape[0])
    flat = _without_bands(flat)
    # A high quantile, as blank or saturated blocks have no noise at all.
    spreads = np.sort(_block_sky(flat)[1], axis=None)
    flat /= max(float(spreads[len(spreads) * 3 // 4]), least_noise)
    return flat


def _block_sky(image: Map) -> tuple[Map, Map]:
    """Return each block's level and noise, from a quarter of its pixels."""
    return estimate_sky(sky_blocks(image[:-1:2, :-1:2], _BLOCK // 2), clip=False)


def _stretched(levels: Map, length: int) -> Map:
    """From a row a block to `length` rows, along straight lines that go on to the edges."""
    place = (np.arange(length, dtype=np.float32) + 1) / _BLOCK - 0.5
    before = place.astype(int).clip(0, max(len(levels) - 2, 0))
    slopes = np.diff(levels, axis=0, append=levels[-1:])
    return levels[before] + slopes[before] * (place - before).astype(np.float32)[:, None]


def _without_bands(image: Map) -> Map:
    image = image - _row_medians(image)[:, None]
    image -= _row_medians(image.T)
    return image


def _row_medians(image: Map) -> Map:
    sample = np.sort(np.ascontiguousarray(image[:, :: max(image.shape[1] // 64, 1)]))
    return sample[:, sample.shape[1] // 2]
