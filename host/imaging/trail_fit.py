"""Measures streaks on the pixels: the line, the ends, and their errors. docs/stars.md gives the method."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Indices, Mask, Positions, frame_crossings
from .strips import BLOCK
from .trail_ends import fit_ends
from .trail_lines import fit_lines
from .trails import FLASH_STEPS, NETWORK_ERROR, SHORT, Trails

#: A trail is cut out with the first reach, and with the next while its σ is over a quarter of the reach.
_REACHES = (8, 16, 32)
_PIXELS_AT_ONCE = 1 << 18
#: Beyond each end, flashes are sought over this many times the trail's length, within these bounds in pixels.
_SEARCH_LENGTHS, _SEARCH_PIXELS = 3, (60, 600)
_SEARCH_ROUNDS = 5


def fit_trails(image: NDArray[Any], ends: Positions, cut: Mask) -> Trails:
    """Measure the trails that a network found between these `ends`.

    One that is too faint to measure keeps its place, and gets the network's usual errors.
    """
    image, count = np.ascontiguousarray(image), len(ends)
    lengths = np.abs(ends[:, 1] - ends[:, 0])
    along_error = np.maximum(lengths / 8, np.minimum(lengths / 5, 2 * NETWORK_ERROR))
    trails = Trails(ends.copy(), cut.copy(), along_error, *np.outer([1.5, 1, 0, 1.5, 0], np.ones(count)))
    unmeasured, growing, worst_error = deepcopy(trails), np.arange(count), np.zeros(count)
    for _ in range(_SEARCH_ROUNDS):
        flashed = trails.gap > FLASH_STEPS
        lengths, reaches, wide = trails.lengths, np.zeros(count, int), growing
        for reach in _REACHES:
            for some, steps in _batches(wide, lengths[wide], reach):
                fit_lines(image, trails, some, steps, reach)
            reaches[wide], wide = reach, wide[trails.sigma[wide] > reach / 4]
        search = lengths / 2 + np.clip(_SEARCH_LENGTHS * lengths, *_SEARCH_PIXELS)
        edges = frame_crossings(trails.ends.mean(axis=1), trails.directions, image.shape)
        search = np.minimum(search, np.maximum(np.abs(edges).max(axis=1), lengths / 2) + BLOCK)
        for reach in _REACHES:
            lit = np.flatnonzero((reaches == reach) & (trails.height > 0))
            for some, steps in _batches(lit, 2 * search[lit], reach):
                fit_ends(image, trails, some, steps, reach)
        # A later round starts from this one's ends, and would forget how doubtful they are.
        trails.along_error[:] = worst_error = np.maximum(worst_error, trails.along_error)
        growing = np.flatnonzero(
            (trails.lengths > lengths + _SEARCH_PIXELS[0] / 2) | (~flashed & (trails.gap > FLASH_STEPS))
        )
        if not len(growing):
            break
    # A line that no longer passes through what the network found has gone over to something else.
    strayed = np.abs(((ends.mean(axis=1) - trails.ends.mean(axis=1)) / trails.directions).imag)
    strayed = strayed > NETWORK_ERROR + unmeasured.lengths / 100
    # The network sees a short streak whole. If its middle moves, it has most likely run on into a star.
    moved, grown = np.abs(ends.mean(axis=1) - trails.ends.mean(axis=1)), trails.lengths - unmeasured.lengths
    slid = (unmeasured.lengths < SHORT) & (moved > NETWORK_ERROR * 2 / 3) & (grown < _SEARCH_PIXELS[0])
    # It then keeps the network's ends, on the line that was fitted between them.
    middles, directions = trails.ends.mean(axis=1, keepdims=True), trails.directions[:, None]
    trails.ends[slid] = (middles + ((ends - middles) / directions).real * directions)[slid]
    for name in ("cut", "along_error", "gap"):
        getattr(trails, name)[slid] = getattr(unmeasured, name)[slid]
    for name, values in vars(trails).items():
        values[strayed] = getattr(unmeasured, name)[strayed]
    return trails


def _batches(chosen: Indices, lengths: Floats, reach: int) -> Iterator[tuple[Indices, int]]:
    """Yield batches of trails of similar length, each with a number of steps that holds the longest."""
    if not len(chosen):
        return
    sizes = np.ceil(np.log2(np.maximum(lengths / BLOCK, 4)))
    for size in np.unique(sizes):
        some, steps = chosen[sizes == size], int(lengths[sizes == size].max() // (2 * BLOCK) + 1) * 2 * BLOCK
        at_once = _PIXELS_AT_ONCE // (steps * 2 * reach) + 1
        yield from ((some[first : first + at_once], steps) for first in range(0, len(some), at_once))
