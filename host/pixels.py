"""Any image array to the unsigned 16-bit pixels that the fabric takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import SkySieveError

MAX_PIXELS = 1 << 28
_TOP = np.iinfo(np.uint16).max
# Data that is not whole counts is scaled to put the noise and the darkest sky here.
_NOISE_COUNTS, _DARKEST_COUNTS = 16, 1024
_SAMPLES = 1 << 18


def check_size(height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS:
        raise SkySieveError(f"a frame must have from 1 to {MAX_PIXELS:,} pixels, not {width}x{height}")


def checked_image(image: ArrayLike) -> NDArray[Any]:
    """An array of a shape and size that a frame can have, with NaN for masked pixels."""
    if isinstance(image, np.ma.MaskedArray) and np.ma.is_masked(image):
        image = np.where(np.ma.getmaskarray(image), np.nan, np.asarray(image))
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise SkySieveError(f"pixels must be real numbers, not {array.dtype}")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] <= 4):
        raise SkySieveError(
            f"a frame must be rows by columns, with up to 4 colours, not of shape {array.shape}"
        )
    check_size(*array.shape[:2])
    return array


def to_counts(image: ArrayLike) -> NDArray[np.uint16]:
    """Whole counts that span 16 bits or less are kept exactly, whatever type holds them.

    Colour, on a last axis, is averaged. NaN, infinite and masked pixels become the median.
    """
    array = checked_image(image)
    if array.ndim == 3:
        array = array[..., : 3 if array.shape[2] >= 3 else 1].mean(axis=2)  # the second of two is alpha
    if array.dtype.kind in "bu" and array.dtype.itemsize <= 2:
        return array.astype(np.uint16, copy=False)
    if array.dtype.kind == "f":
        array = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
        good = np.isfinite(array)
        if not good.any():
            return np.zeros(array.shape, np.uint16)
        if not good.all():
            sample = np.sort(array[good][:: array.size // _SAMPLES + 1])
            array = np.where(good, array, sample[len(sample) // 2])
    low, high = float(array.min()), float(array.max())
    if high - low <= _TOP:
        # The conditioner does not see an offset.
        if array.dtype.kind != "f":
            return array.astype(np.uint16) - array.min().astype(np.uint16)  # both wrap alike
        if low == high or (array == np.rint(array)).all():
            return (array - low).astype(np.uint16)
    return _rescaled(array, high - low)


def _rescaled(array: NDArray[Any], span: float) -> NDArray[np.uint16]:
    rows = array[:: array.size // _SAMPLES + 1].astype(np.float64)
    steps = np.abs(np.diff(rows.ravel()))
    steps = steps[steps > 0]  # borders and filled regions have none
    # The median step between Gaussian neighbours is 0.954 σ.
    noise = float(np.median(steps)) / 0.954 if len(steps) else span
    # A border of zeros or a flag value far below the sky must not push the sky out of range.
    middle, darkest = np.percentile(rows, [75, 0.5])
    darkest = max(darkest, middle - noise * _TOP / _NOISE_COUNTS / 2)
    scaled = array.astype(np.float64)
    with np.errstate(over="ignore"):
        scaled -= darkest
        scaled *= _NOISE_COUNTS / noise
    scaled += _DARKEST_COUNTS + 0.5
    return scaled.clip(0, _TOP, out=scaled).astype(np.uint16)
