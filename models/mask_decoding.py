"""Decodes a probability mask into points or streaks, best first. The paper does not give its method."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..host.detections import Detection, Kind
from ..host.imaging.lines import Lines, join
from ..host.inference.decode.points import merge_points

Mask = NDArray[np.float32]

#: The focal loss leaves empty sky at about 0.1, so fainter peaks are noise by the thousand.
_LEAST_POINT, _LEAST_RIDGE = 0.12, 0.25
_WINDOW = np.arange(-3, 4)
_CELL = 4  # pixels a side; each cell may give one piece of a streak
_DIRECTIONS = np.exp(1j * np.pi * np.arange(24) / 24)
_ALONG = np.arange(-8, 9)
_SHORT = 12  # pixels: a streak of this length keeps half its score


def points_of(mask: Mask) -> list[Detection]:
    """Return a point for each peak of the smoothed mask, at the centroid of its blob's upper half."""
    smooth = ndimage.gaussian_filter(mask, 1)
    y, x = np.nonzero((smooth == ndimage.maximum_filter(smooth, 5)) & (smooth >= _LEAST_POINT))
    blobs = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 3), (7, 7))[y, x]
    weights = (blobs - smooth[y, x, None, None] / 2).clip(0)
    dx, dy = (weights.sum(axis) @ _WINDOW / weights.sum((1, 2)) for axis in (1, 2))
    points = merge_points(np.column_stack([x + dx, y + dy, blobs[:, 2:5, 2:5].mean((1, 2))]))
    return [Detection(Kind.POINT, *point) for point in points.tolist()]


def streaks_of(mask: Mask) -> list[Detection]:
    """Return the streaks made by joining pieces of ridge into lines.

    Streaks cross, so a connected region need not be one streak.
    """
    smooth = ndimage.gaussian_filter(mask, 0.7)
    centres = _ridge(smooth)
    if not len(centres):
        return []
    # Taking one direction at a time keeps the memory for a large frame small.
    fits = [_sample(smooth, centres[:, None] + direction * _ALONG).sum(1) for direction in _DIRECTIONS]
    directions = _DIRECTIONS[np.argmax(fits, axis=0)]
    profiles = _sample(smooth, centres[:, None] + directions[:, None] * _ALONG)
    middle = len(_ALONG) // 2
    on = profiles > 0.7 * profiles[:, middle, None]
    back, ahead = (part.cumprod(1).sum(1) - 1 for part in (on[:, middle::-1], on[:, middle:]))
    long = back + ahead >= middle
    pieces = (
        profiles[:, middle] ** 2,
        centres + directions * (ahead - back) / 2,
        directions * (ahead + back) / 2,
    )
    lines, _ = join(Lines.of_pieces(*(part[long] for part in pieces)))
    starts, ends = lines.ends
    chances = _sample(smooth, np.linspace(starts, ends, 32, axis=1)).mean(1)
    scores, middles = chances * lines.length / (lines.length + _SHORT), (starts + ends) / 2
    rows = np.column_stack(
        [middles.real, middles.imag, scores, starts.real, starts.imag, ends.real, ends.imag]
    )
    return [Detection(Kind.STREAK, *row) for row in rows[np.argsort(-scores)].tolist()]


def _ridge(mask: Mask) -> NDArray[np.complex128]:
    """Return the best pixel of each cell, as x + iy, where it is about the best of its neighbours too."""
    crest = np.where(mask >= np.maximum(0.93 * ndimage.maximum_filter(mask, 3), _LEAST_RIDGE), mask, 0)
    crest = np.pad(crest, [(0, -side % _CELL) for side in mask.shape])
    cells = crest.reshape(len(crest) // _CELL, _CELL, -1, _CELL).swapaxes(1, 2)
    rows, columns = np.nonzero(cells.any((2, 3)))
    y, x = np.divmod(cells[rows, columns].reshape(-1, _CELL**2).argmax(1), _CELL)
    return columns * _CELL + x + 1j * (rows * _CELL + y)


def _sample(mask: Mask, places: NDArray[np.complex128]) -> NDArray[np.float64]:
    return ndimage.map_coordinates(mask, [places.imag, places.real], np.float64, order=1)
