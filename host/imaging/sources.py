"""Measures the position, length, width and direction of the brighter sources in a patch of sky."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .background import Map, despiked, sky_map
from .geometry import Floats, Positions

_LEAST_SIGMAS = 4
#: This many of the brightest sources are measured, and an even sample of the rest.
_BRIGHTEST, _SAMPLED = 128, 128
#: These are in bins of 2×2 pixels. A cell gives one source at most.
_CELL, _CUTOUT_REACH = 8, 4
_ALONG = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24], np.float32)
_ACROSS = _ALONG[:9]
_MARGIN = int(_ALONG[-1]) + 1


@dataclass(frozen=True)
class Sources:
    """The measured sources of a patch, in pixels. A long trail is several sources.

    Sizes are full widths at half maximum, and include a blur of about 4 pixels. `places` and the unit
    `directions` are complex: x + iy. `weights` is how many sources each stands for, as faint ones are
    sampled.
    """

    places: Positions
    directions: Positions
    lengths: Floats
    widths: Floats
    sigmas: Floats
    weights: Floats
    saturated: NDArray[np.bool_]

    def __getitem__(self, chosen: NDArray[Any]) -> "Sources":
        return Sources(*(column[chosen] for column in vars(self).values()))

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(*map(np.append, vars(self).values(), vars(other).values()))


def find_sources(patch: NDArray[np.uint16], corner: complex = 0j) -> Sources:
    """Find and measure a patch's sources. `corner` is the position of its first pixel in the frame."""
    clean = despiked(patch.copy())  # DMA memory is not cached, and this reads each pixel many times
    sigmas = np.pad(sky_map(clean), _MARGIN)
    peaks = _peaks(sigmas)
    step = max(-(-(len(peaks) - _BRIGHTEST) // _SAMPLED), 1)
    peaks = np.append(peaks[:_BRIGHTEST], peaks[_BRIGHTEST::step])
    rows, columns = np.divmod(peaks, sigmas.shape[1])
    places, directions = columns + 1j * rows, _directions(sigmas, peaks)
    ahead, behind = _half_peak_reach(sigmas, places, directions, _ALONG)
    left, right = _half_peak_reach(sigmas, places, 1j * directions, _ACROSS)
    # Smoothing cut a bin off, and despiking a pixel.
    rows, columns = 2 * (rows - _MARGIN + 1), 2 * (columns - _MARGIN + 1)
    tops = np.maximum(clean[rows, columns], clean[rows + 1, columns + 1])
    return Sources(
        places=corner + (columns + 1.5) + 1j * (rows + 1.5) + directions * (ahead - behind),
        directions=directions,
        lengths=2 * (ahead + behind),
        widths=2 * (left + right),
        sigmas=sigmas.ravel()[peaks].astype(float),
        weights=np.where(np.arange(len(peaks)) < _BRIGHTEST, 1.0, step),
        saturated=tops > 0.95 * tops.max(initial=0) + 0.05 * tops.min(initial=65535),
    )


def _peaks(sigmas: Map) -> NDArray[np.intp]:
    """Return the flat indices of the local maxima, highest first."""
    width, flat = sigmas.shape[1], sigmas.ravel()
    peaks = np.flatnonzero(flat > _LEAST_SIGMAS)
    for step in (width, 1, width - 1, width + 1):
        heights = flat[peaks]
        peaks = peaks[(heights > flat[peaks - step]) & (heights >= flat[peaks + step])]
    peaks = peaks[np.argsort(-flat[peaks], kind="stable")]
    cells = peaks // (width * _CELL) * width + peaks % width // _CELL
    return peaks[np.sort(np.unique(cells, return_index=True)[1])]


def _directions(sigmas: Map, peaks: NDArray[np.intp]) -> Positions:
    """Return each source's long axis as a unit direction, from the structure tensor around its peak."""
    steps = np.arange(-_CUTOUT_REACH, _CUTOUT_REACH + 1)
    cutouts = sigmas.ravel()[peaks[:, None, None] + steps[:, None] * sigmas.shape[1] + steps]
    # A brighter neighbour must not outvote the source.
    cutouts = np.minimum(cutouts, sigmas.ravel()[peaks, None, None])
    # Roberts' cross, whose axes are turned by 45°.
    falling, rising = cutouts[:, 1:, 1:] - cutouts[:, :-1, :-1], cutouts[:, 1:, :-1] - cutouts[:, :-1, 1:]
    doubled = np.arctan2(2 * (falling * rising).sum(axis=(1, 2)), (falling**2 - rising**2).sum(axis=(1, 2)))
    return np.exp(1j * (doubled.astype(float) / 2 + 0.75 * np.pi))


def _half_peak_reach(sigmas: Map, places: Positions, directions: Positions, steps: Map) -> Floats:
    """Return how far each source stays above half its peak, forwards and backwards, in bins."""
    rays = np.stack([directions, -directions])[..., None]
    x, y = (
        part(places).astype(np.float32)[:, None] + part(rays).astype(np.float32) * steps
        for part in (np.real, np.imag)
    )
    heights = _interpolated(sigmas, x, y)
    heights -= heights[..., :1] / 2
    heights[..., -1] = -1e-3
    end = (heights < 0).argmax(axis=2)
    inside, outside = (np.take_along_axis(heights, index[..., None], 2)[..., 0] for index in (end - 1, end))
    return (steps[end - 1] + (steps[end] - steps[end - 1]) * inside / (inside - outside)).astype(float)


def _interpolated(image: Map, x: Map, y: Map) -> Map:
    column, row, flat = np.floor(x), np.floor(y), image.ravel()
    corner = (row * image.shape[1] + column).astype(np.intp)
    x, y = x - column, y - row
    top, bottom = (flat[at] * (1 - x) + flat[at + 1] * x for at in (corner, corner + image.shape[1]))
    return top + (bottom - top) * y
