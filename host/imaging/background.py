"""Makes quick significance maps: half scale, with hot pixels, background and bands removed, in sigmas."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .sky import estimate_sky, sky_blocks

Map = NDArray[np.float32]

#: The background is measured in square blocks of this many map pixels a side.
_BLOCK = 16
#: A frame with a side under this many pixels has too little sky for a map.
MIN_SIDE = 40
#: Where the middle of a sky map's first bin lies in the frame.
FIRST_BIN = 3.5 + 3.5j
#: The quartiles of the blocks' noise differ by less than this factor in a frame of even sky.
_PATCHY = 2
#: The noise of rounding to whole counts, after binning and smoothing.
_SMOOTHED_ROUNDING = 3.5


def despiked(pixels: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """Return the pixels with single and paired hot pixels removed, and a 1-pixel border cut off.

    A pixel stays bright only if it has a bright neighbour on each side, as in the thinnest line.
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
    """Return the sums over squares of `factor` pixels a side. Binning 2×2 also hides a Bayer pattern."""
    height, width = (side - side % factor for side in image.shape)
    rows = image[:height:factor, :width].astype(np.float32)
    for row in range(1, factor):
        rows += image[row:height:factor, :width]
    return sum((rows[:, column::factor] for column in range(1, factor)), rows[:, ::factor])


def _smoothed(image: Map) -> Map:
    """Smooth with the kernel [1, 2, 1] along each axis, which cuts off a 1-pixel border."""
    for _ in range(2):
        image = (image[:-1] + image[1:]).T
        image = image[:, :-1] + image[:, 1:]
    return image


def sky_map(clean: NDArray[np.uint16], *, patchy: bool = False) -> Map:
    """Return a half-scale significance map of despiked pixels. Its first bin covers their pixels 2 and 3."""
    return significance(_smoothed(binned(clean)), least_noise=_SMOOTHED_ROUNDING, patchy=patchy)


def significance(image: Map, least_noise: float, *, patchy: bool = False) -> Map:
    """Return each pixel's height above the background, in sigmas. Both sides must be 16 pixels or more.

    With `patchy`, a frame whose parts differ much in their noise, as sky and land do, gets each part's own.
    """
    # Bands bias the background's medians, and a sloping background biases theirs, so bands are removed twice.
    flat = _without_bands(image)
    flat -= _stretched(_block_sky(flat)[0], image.shape)
    flat = _without_bands(flat)
    # The noise is a high quantile of the blocks', as blank or saturated blocks have none at all.
    spreads = _block_sky(flat)[1]
    ordered = np.sort(spreads, axis=None).clip(least_noise)
    low, high = ordered[len(ordered) // 4], ordered[len(ordered) * 3 // 4]
    if patchy and high > _PATCHY * low:
        # One block's noise is uncertain, and too low a value would make sources of it.
        beside = spreads.copy()
        beside[1:-1, 1:-1] = (
            spreads[:-2, 1:-1] + spreads[2:, 1:-1] + spreads[1:-1, :-2] + spreads[1:-1, 2:]
        ) / 4
        local = np.maximum(np.maximum(spreads, beside), 1.3 * low)
        flat /= _stretched(local, image.shape).clip(1.3 * low)
    else:
        flat /= high
    return flat


def _block_sky(image: Map) -> tuple[Map, Map]:
    """Return each block's level and noise, from a quarter of its pixels."""
    return estimate_sky(sky_blocks(image[:-1:2, :-1:2], _BLOCK // 2), clip=False)


def _stretched(levels: Map, shape: tuple[int, ...]) -> Map:
    """Interpolate linearly from one value per block to this shape, extrapolating to the edges."""
    return _shares(levels.shape[0], shape[0]) @ (levels @ _shares(levels.shape[1], shape[1]).T)


@lru_cache(maxsize=8)
def _shares(blocks: int, length: int) -> Map:
    """Return each block's share in each of `length` rows."""
    place = (np.arange(length, dtype=np.float32) + 1) / _BLOCK - 0.5
    before, own = place.astype(int).clip(0, max(blocks - 2, 0)), np.eye(blocks, dtype=np.float32)
    slopes = np.diff(own, axis=0, append=own[-1:])
    return own[before] + slopes[before] * (place - before).astype(np.float32)[:, None]


def _without_bands(image: Map) -> Map:
    image = image - _row_medians(image)[:, None]
    image -= _row_medians(image.T)
    return image


def _row_medians(image: Map) -> Map:
    sample = np.sort(np.ascontiguousarray(image[:, :: max(image.shape[1] // 64, 1)]))
    return sample[:, sample.shape[1] // 2]
