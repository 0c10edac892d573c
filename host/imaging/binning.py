"""Bins frames whose stars are too wide for the networks, and puts their detections back in place."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..detections import Detection
from .background import binned

#: The networks know stars up to this FWHM, in pixels. Wider ones are binned to the second or less.
_WIDEST_FWHM, _BINNED_FWHM = 5.6, 4.5


def bin_factor(fwhm: float | None) -> int:
    """Return the side of the squares in which to bin a frame whose stars have this FWHM, in pixels."""
    return math.ceil(fwhm / _BINNED_FWHM) if fwhm and fwhm > _WIDEST_FWHM else 1


def binned_counts(pixels: NDArray[np.uint16], factor: int) -> NDArray[np.uint16]:
    """Return the frame binned in squares of `factor` pixels a side, less any last rows and columns."""
    if factor == 1:
        return pixels
    sums = binned(pixels, factor)
    sums -= sums.min()
    # A mean would round away the noise of an 8-bit frame, so the sums are divided only as far as they must.
    sums /= max(math.ceil(float(sums.max()) / np.iinfo(np.uint16).max), 1)
    return np.rint(sums).astype(np.uint16)


def unbinned(found: Detection, factor: int) -> Detection:
    """Return a detection that was made in a binned frame, in the pixels of the whole one."""
    places = {name: getattr(found, name) for name in ("x", "y", "x1", "y1", "x2", "y2")}
    return replace(
        found, **{name: (at + 0.5) * factor - 0.5 for name, at in places.items() if at is not None}
    )
