"""The paper's seven ways to scale a raw frame for a float network."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]

#: These leave the noise a small ripple on the sky's level, which half precision would round away.
UNCENTRED = ("raw", "sqrt", "log1p")
_LINEAR_IQRS = 5


def _mean_variance(image: Image) -> Image:
    return (image - image.mean()) / (image.std() or 1)


def _percentiles(image: Image) -> Image:
    low, high = _quantiles(image, 0.01, 0.99)
    return (image.clip(low, high) - low) / (high - low or 1)


def _in_iqrs(image: Image) -> Image:
    lower, median, upper = _quantiles(image, 0.25, 0.5, 0.75)
    return (image - median) / (upper - lower or 1)


def _iqr_log(image: Image) -> Image:
    values = _in_iqrs(image)
    linear = values.clip(-_LINEAR_IQRS, _LINEAR_IQRS)
    return linear + np.copysign(np.log1p(np.abs(values - linear)), values)


def _quantiles(image: Image, *shares: float) -> list[float]:
    # Sorting is vectorised, and several times faster than the partitions of np.quantile.
    ordered = np.sort(image, axis=None)
    return [float(ordered[round(share * (image.size - 1))]) for share in shares]


SCALINGS: dict[str, Callable[[Image], Image]] = {
    "raw": np.asarray,
    "mean-variance": _mean_variance,
    "sqrt": np.sqrt,
    "log1p": np.log1p,
    "percentiles": _percentiles,
    "iqr": lambda image: _in_iqrs(image).clip(-_LINEAR_IQRS, _LINEAR_IQRS),
    "iqr-log": _iqr_log,
}


def scaled(pixels: NDArray[np.uint16], scaling: str) -> Image:
    return SCALINGS[scaling](pixels.astype(np.float32))
