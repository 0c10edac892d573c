"""Tells a streak from a sensor's bright row or column, and from the glow beside its unlit ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Positions

#: A streak is compared with this many rows or columns on each side of it.
_SIDE = 32
_MOST_SAMPLES = 128
_MOST_TILT = 0.08
#: The brightest of some thousand bands is about 3.5 of their sigmas high.
_LEAST_SIGMAS = 5
#: An unlit border is at least this many lines that are this many sigmas below the background.
_UNLIT_LINES, _UNLIT_SIGMAS = 4, 12


def are_bands(image: NDArray[Any], segments: Positions) -> NDArray[np.bool_]:
    """Return which segments are bands: along a row or column, and no brighter than the lines beside them."""
    spans = segments[:, 1] - segments[:, 0]
    bands = np.abs((spans**2).imag) < 2 * _MOST_TILT * np.abs(spans) ** 2
    for index in np.flatnonzero(bands):
        ends = segments[index]
        if abs(spans[index].real) > abs(spans[index].imag):
            bands[index] = not _stands_out(image, ends.real, ends.imag)
        else:
            bands[index] = not _stands_out(image.T, ends.imag, ends.real)
    return bands


def _stands_out(image: NDArray[Any], x: NDArray[np.float64], y: NDArray[np.float64]) -> bool:
    count = min(int(abs(x[1] - x[0])) + 1, _MOST_SAMPLES)
    columns = np.rint(np.linspace(x[0], x[1], count)).astype(np.intp).clip(0, image.shape[1] - 1)
    rows = np.rint(np.linspace(y[0], y[1], count)).astype(np.intp) + np.arange(-_SIDE, _SIDE + 1)[:, None]
    inside = (rows[:, count // 2] >= 0) & (rows[:, count // 2] < len(image))
    if inside.sum() < _SIDE:
        return True
    lines = np.sort(image[rows.clip(0, len(image) - 1), columns]).astype(np.float64)
    if _has_unlit_border(lines[inside]):
        return False
    # The middle half passes over stars. A flashing trail shows only in the brighter part.
    for part in (lines[:, count // 4 : count - count // 4], lines[:, count // 2 : count - count // 16]):
        levels = part.mean(axis=1)
        # Differences between lines ignore a sloping background. Their median size is 0.954 σ.
        spread = np.median(np.abs(np.diff(levels[inside]))) / 0.954
        if levels[_SIDE - 1 : _SIDE + 2].max() - np.median(levels[inside]) > _LEAST_SIGMAS * spread:
            return True
    return False


def _has_unlit_border(ordered: NDArray[np.float64]) -> bool:
    """Return whether some lines are far darker than the rest. Each row holds one line's pixels, sorted."""
    low, levels, high = ordered[:, np.array([1, 3, 5]) * ordered.shape[1] // 6].T
    noise = max(np.median(high - low) / 2, np.median(np.abs(np.diff(levels))))
    # A slope has no step, and a trail makes one only among the brighter half.
    darker = np.sort(levels)[_UNLIT_LINES - 1 : len(levels) // 2 + 1]
    return bool(noise and np.diff(darker).max() > _UNLIT_SIGMAS * noise)
