"""Converts any image array to the 8-bit colour that box models take, at the scale they were trained for."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import SkySieveError
from .pixels import check_size, checked_image

_WHITE = 255
#: The usual white levels: 1 for fractions, and the top of each bit depth that cameras have.
_WHITE_LEVELS = (1, *(2**bits - 1 for bits in (8, 10, 11, 12, 14, 16)))
_BICUBIC, _HAMMING = 3, 5  # Pillow 9.0 and later versions name them differently
#: A pixel over this many times the upper quartile is a glint, a cloud or a flag, and does not set the white
#: level.
_OUTLIER = 4
_LEAST_SHARE = 1e-4  # of the bright pixels; anything darker is only a rounded zero
_HEADROOM = 1.15  # white, over the brightest ground
_SAMPLES = 1 << 18


def to_rgb(image: ArrayLike) -> NDArray[np.uint8]:
    """Return the image as rows × columns × 3 bytes, stretched unless it is bytes already.

    Alpha is dropped, and NaN, infinite, masked and negative pixels are black.
    """
    array = checked_image(image)
    array = array.reshape(*array.shape[:2], -1)
    array = array[..., : 3 if array.shape[2] >= 3 else 1]
    if array.dtype != np.uint8:
        white = _white_level(array)
        levels = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0)
        levels.clip(0, white, out=levels)
        levels *= _WHITE / white
        array = np.rint(levels, out=levels).astype(np.uint8)
    return array if array.shape[2] == 3 else array.repeat(3, axis=2)


def _white_level(array: NDArray[Any]) -> float:
    """Return the white level: just over the brightest ground, or the top of a bit depth that it fills."""
    step = math.isqrt(array.size // _SAMPLES) + 1
    sample = array[::step, ::step]
    # Zero and the type's largest value often mark missing data, even where no tag says so.
    top = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else 1e30
    sample = sample[(sample > 0) & (sample < top)].astype(np.float64)
    if not len(sample):
        return float(top if array.dtype.kind in "iu" else 1)
    sample = sample[sample > _LEAST_SHARE * np.percentile(sample, 99)]
    ground = sample[sample <= _OUTLIER * np.percentile(sample, 75)]
    brightest = float(np.percentile(ground, 99.5))
    if 1 < brightest <= _WHITE and (ground == np.rint(ground)).all():
        return _WHITE  # bytes, in a wider type
    return next((level for level in _WHITE_LEVELS if 0.6 < brightest / level < 1.1), _HEADROOM * brightest)


def check_scale(scale: float) -> None:
    if not 0 < scale < math.inf:
        raise SkySieveError(f"the scale must be a positive number, not {scale}")


def resample(rgb: NDArray[np.uint8], scale: float) -> NDArray[np.uint8]:
    """Resize the image by `scale`, so that a position v goes to exactly (v + 0.5) × scale − 0.5.

    A scale of 1/n averages blocks of n×n pixels. A block that the edge cuts averages the pixels that it has.
    """
    if scale == 1:
        return rgb
    from PIL import Image

    height, width = rgb.shape[:2]
    if min(height, width) * scale < 1:
        raise SkySieveError(f"a scale of {scale:g} leaves nothing of a {width}x{height} image")
    size = int(width * scale), int(height * scale)
    check_size(size[1], size[0])
    picture = Image.fromarray(rgb)
    if math.isclose(1 / scale, round(1 / scale)):
        return np.asarray(picture.reduce(round(1 / scale)))
    # Stretching the whole image to a rounded size would shift its far side.
    covered = (0, 0, min(size[0] / scale, width), min(size[1] / scale, height))
    return np.asarray(picture.resize(size, _HAMMING if scale < 1 else _BICUBIC, covered))


def rescale(positions: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    return (positions + 0.5) * scale - 0.5
