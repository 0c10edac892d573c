"""The training label of each cell of a network's output, as int8: heat first, then the target's position."""

import numba
import numpy as np
from numpy.typing import NDArray

from ..host.inference.decode.streaks import PIECE_REACH
from .scoring import COUNTED_SNR, MATCH_DISTANCE

#: Heat is in 1/HEAT_UNIT, or IGNORED. A point's offset is in 1/OFFSET_UNIT px, and a piece in 1/PIECE_UNIT.
HEAT_UNIT, OFFSET_UNIT, PIECE_UNIT, IGNORED = 127, 40, 80, -1
_FULL_HEAT_WITHIN, _NO_HEAT_BEYOND = 1.2, 2.6  # pixels from a point's midpoint
_TRAIL_FULL_HEAT_WITHIN, _TRAIL_NO_HEAT_BEYOND = 0.55, 0.85  # cells from a trail
#: A trail is plain to see well under the SNR that counts, as its pixels add up.
_TRAIL_TAUGHT_SNR, _TRAIL_UNSEEN_SNR = 1.2, 0.4


@numba.njit(cache=True, nogil=True)
def label_points(targets: NDArray[np.float64], cells: int, block: int) -> NDArray[np.int8]:
    """Return the labels for points: heat that falls off around each counted target, and the offset to it.

    Cells around a fainter target are IGNORED, as it is in scoring.
    """
    labels = np.zeros((3, cells, cells), np.int8)
    centre, reach = (block - 1) / 2, int(MATCH_DISTANCE / block) + 1
    for x1, y1, x2, y2, snr in targets:
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        home_row, home_column = round((y - centre) / block), round((x - centre) / block)
        for row in range(max(home_row - reach, 0), min(home_row + reach + 1, cells)):
            for column in range(max(home_column - reach, 0), min(home_column + reach + 1, cells)):
                dx, dy = x - column * block - centre, y - row * block - centre
                distance = np.hypot(dx, dy)
                if snr < COUNTED_SNR:
                    if distance < _NO_HEAT_BEYOND and labels[0, row, column] == 0:
                        labels[0, row, column] = IGNORED
                    continue
                share = min((_NO_HEAT_BEYOND - distance) / (_NO_HEAT_BEYOND - _FULL_HEAT_WITHIN), 1)
                heat = round(HEAT_UNIT * share)
                if heat > max(labels[0, row, column], 0):
                    labels[0, row, column] = heat
                    labels[1, row, column] = round(dx * OFFSET_UNIT)
                    labels[2, row, column] = round(dy * OFFSET_UNIT)
    return labels


@numba.njit(cache=True, nogil=True)
def label_streaks(targets: NDArray[np.float64], cells: int, stride: int) -> NDArray[np.int8]:
    """Return the labels for streaks: each cell's heat, and its piece of the nearest trail.

    A piece has the form that host/inference/decode/streaks.py reads. A target may be one link of a bent
    trail: it then has two more columns, which say how far the trail goes on beyond its ends.
    """
    labels = np.zeros((6, cells, cells), np.int8)
    nearest = np.full((cells, cells), _TRAIL_NO_HEAT_BEYOND)
    centre = (stride - 1) / 2
    for target in targets[targets[:, 4] >= _TRAIL_UNSEEN_SNR]:
        x1, y1, x2, y2, snr = target[:5]
        before, after = (target[5], target[6]) if len(target) > 5 else (0.0, 0.0)
        length = max(np.hypot(x2 - x1, y2 - y1), 1e-6)
        ux, uy = (x2 - x1) / length, (y2 - y1) / length
        for row in range(max(int(min(y1, y2)) // stride - 1, 0), min(int(max(y1, y2)) // stride + 2, cells)):
            left, right = max(int(min(x1, x2)) // stride - 1, 0), min(int(max(x1, x2)) // stride + 2, cells)
            for column in range(left, right):
                x, y = column * stride + centre - x1, row * stride + centre - y1
                along = x * ux + y * uy
                foot = min(max(along, 0), length)
                distance = np.hypot(x - foot * ux, y - foot * uy) / stride
                if distance >= nearest[row, column]:
                    continue
                if snr < _TRAIL_TAUGHT_SNR:
                    if labels[0, row, column] == 0:
                        labels[0, row, column] = IGNORED
                    continue
                nearest[row, column] = distance
                share = (_TRAIL_NO_HEAT_BEYOND - distance) / (_TRAIL_NO_HEAT_BEYOND - _TRAIL_FULL_HEAT_WITHIN)
                labels[0, row, column] = round(HEAT_UNIT * min(share, 1))
                start = max(along - PIECE_REACH * stride, -before)
                stop = min(along + PIECE_REACH * stride, length + after)
                middle, half = (start + stop) / 2, (stop - start) / 2 / (PIECE_REACH * stride)
                dx, dy = (middle * ux - x) / stride, (middle * uy - y) / stride
                for channel, value in enumerate((dx, dy, ux * ux - uy * uy, 2 * ux * uy, half), 1):
                    labels[channel, row, column] = round(value * PIECE_UNIT)
    return labels
