"""Finds positions that are close to each other, in time that grows as the positions and the pairs do."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


def close_pairs(positions: NDArray[np.float64], distance: float) -> tuple[Indices, Indices]:
    """Each pair of rows of x and y that are under `distance` apart, once.

    SciPy's KDTree does this too, but importing it takes as long as twenty frames.
    """
    if len(positions) < 2:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    cells = np.floor((positions - positions.min(axis=0, initial=0)) / distance).astype(np.int64)
    row_step = cells[:, 0].max(initial=0) + 3
    keys = cells[:, 1] * row_step + cells[:, 0]
    order = np.argsort(keys, kind="stable")
    keys, places = keys[order], np.arange(len(order))
    # In that order, the later neighbours are two runs: to the right in this row of cells, and below.
    starts = np.concatenate([places + 1, np.searchsorted(keys, keys + row_step - 1)])
    counts = np.searchsorted(keys, np.concatenate([keys + 2, keys + row_step + 2])) - starts
    first = np.repeat(np.tile(order, 2), counts)
    second = order[np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)]
    x, y = positions[:, 0], positions[:, 1]
    close = (x[first] - x[second]) ** 2 + (y[first] - y[second]) ** 2 < distance**2
    return first[close], second[close]


def pairs_between(
    some: NDArray[np.complex128], others: NDArray[np.complex128], distance: float
) -> tuple[Indices, Indices]:
    """Each pair of one of `some` and one of `others`, given as x + iy, that are under `distance` apart."""
    pairs = close_pairs(np.append(some, others).view(np.float64).reshape(-1, 2), distance)
    first, second = np.minimum(*pairs), np.maximum(*pairs) - len(some)
    across = (first < len(some)) & (second >= 0)
    return first[across], second[across]
