"""The conditioner: raw pixels to 7-bit codes of distance from the sky, in units of the local noise.

This is the reference for hw/rtl/conditioner, and the code that training and the `cpu` engine run.
docs/architecture.md explains the method. Levels and spreads are in eighths of a count.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from ..engine import Tile
from ..settings import TILE_WIDTH_STEP as SEGMENT
from ..settings import ConditionerSettings
from .codes import CODE_TABLE, EXP_TABLE, LOG_TABLE

Ints = NDArray[np.int32]

GROUP = 8  # pixels averaged into one sample of a row
COARSE_SAMPLES = 32
FINE_SAMPLES = 64
OCTAVE = 2048  # the units of a tracked spread's logarithm in one octave; it is 0 at half a count
FIRST_LOG_SPREAD = 2 * OCTAVE
MAX_LOG_SPREAD = 14 * OCTAVE
GUARD_ROWS = 16  # a row's level is limited by those of the 2 rows that start this far back


def condition(tile: Tile, settings: ConditionerSettings) -> NDArray[np.int8]:
    pixels = np.ascontiguousarray(tile.pixels)
    codes = _condition(
        pixels, settings.look_ahead, settings.strip, settings.slowness, settings.band_limit_log2
    )
    codes[tile.height :] = 0
    codes[:, tile.width :] = 0
    return codes


@numba.njit(cache=True, nogil=True)
def _condition(
    pixels: NDArray[np.uint16], look_ahead: int, strip: int, slowness: int, band_limit_log2: int
) -> NDArray[np.int8]:
    height, width = pixels.shape
    codes = np.empty((height, width), np.int8)
    columns = np.zeros(width, np.int32)  # each column's level, with four more fraction bits
    log_spreads = np.full(width // SEGMENT, FIRST_LOG_SPREAD, np.int32)
    ages, drifts = np.zeros_like(log_spreads), np.zeros_like(log_spreads)
    row_levels = np.empty(height, np.int32)
    values = np.empty(width, np.int32)
    scratch = np.empty(FINE_SAMPLES, np.int32)
    bottom = 0
    while bottom < height:
        top, bottom = bottom, min(bottom + strip if bottom else look_ahead, height)
        for row in range(top, bottom):
            for column in range(width):
                values[column] = np.int32(pixels[row, column]) << 3
            if row == bottom - 1:
                strip_spreads = log_spreads // (OCTAVE // 16)
            _track(
                values,
                _row_level(values, COARSE_SAMPLES, scratch),
                columns,
                log_spreads,
                ages,
                drifts,
                slowness,
            )
        for row in range(top, bottom):
            for column in range(width):
                values[column] = (np.int32(pixels[row, column]) << 3) - (columns[column] >> 4)
            row_levels[row] = _row_level(values, FINE_SAMPLES, scratch)
            for segment, log_spread in enumerate(strip_spreads):
                level = row_levels[row]
                if row >= GUARD_ROWS:
                    earlier = max(row_levels[row - GUARD_ROWS], row_levels[row - GUARD_ROWS + 1])
                    level = min(level, earlier + (_spread(log_spread) << band_limit_log2))
                for column in range(segment * SEGMENT, (segment + 1) * SEGMENT):
                    codes[row, column] = _code(values[column] - level, log_spread)
    return codes


@numba.njit(cache=True, nogil=True)
def _row_level(values: Ints, most_samples: int, means: Ints) -> int:
    """Return a row's background level, as the 3/8 quantile of the means of evenly spaced groups.

    That is a little under the median, as stars only add light.
    """
    groups = len(values) // GROUP
    stride = -(-groups // most_samples)
    samples = -(-groups // stride)
    for sample in range(samples):
        total = 0
        for column in range(sample * stride * GROUP, (sample * stride + 1) * GROUP):
            total += values[column]
        means[sample] = total >> 3
    rank = samples * 3 // 8
    level = -(2**30)
    for sample in range(samples):  # counting has no branches to mispredict, so it beats sorting
        lower = 0
        for other in range(samples):
            lower += means[other] < means[sample]
        level = max(level, means[sample] if lower <= rank else level)
    return level


@numba.njit(cache=True, nogil=True)
def _spread(log: int) -> int:
    return (EXP_TABLE[log & 15] << (log >> 4)) >> 2


@numba.njit(cache=True, nogil=True)
def _track(
    values: Ints, row_level: int, columns: Ints, log_spreads: Ints, ages: Ints, drifts: Ints, slowness: int
) -> None:
    """Step each column's level, and each segment's spread, towards this row. Steps halve as ages double."""
    for segment in range(len(ages)):
        stage = 0
        while ages[segment] >= 4 << stage:
            stage += 1
        spread = np.int32(_spread(log_spreads[segment] // (OCTAVE // 16)))
        step = np.int32((spread << 4) >> max(stage, 1))
        near = inside = balance = np.int32(0)
        drift = drifts[segment]
        these, levels = values[segment * SEGMENT :], columns[segment * SEGMENT :]
        for column in range(SEGMENT):
            error = np.int32(these[column] - row_level - (levels[column] >> 4))
            is_sky = np.int32(error <= 3 * spread)  # stars and trails move nothing
            direction = is_sky if error >= 0 else -is_sky
            levels[column] += direction * step + drift
            balance += direction
            near += is_sky
            inside += np.int32(-spread <= error) & np.int32(error <= spread)
        # Where most columns stepped one way the sky is sloping, so in the next row they all move further.
        lean = min(abs(int(balance)) // 8, 3)
        drifts[segment] = np.sign(balance) * ((spread << 1) >> (3 - lean)) if lean else 0
        # Zero when 5 in 8 lie inside. With no sky in reach at all, widen the search.
        imbalance = 5 * near - 8 * inside if near else 64
        log_spread = log_spreads[segment] + (imbalance << max(4 - stage, 0))
        log_spreads[segment] = min(max(log_spread, 0), MAX_LOG_SPREAD)
        # A segment that is blank, or far from its spread, has learnt nothing yet and keeps its long steps.
        if 8 <= inside <= SEGMENT - 2 and stage < slowness:
            ages[segment] += 1


@numba.njit(cache=True, nogil=True)
def _code(excess: int, log_spread: int) -> int:
    # A float's exponent and first four fraction bits are the leading-one detector of the RTL.
    leading = (np.float32(abs(excess)).view(np.int32) >> 19) - 127 * 16
    log_ratio = (leading & ~15) + LOG_TABLE[leading & 15] - log_spread + 32
    code = CODE_TABLE[min(max(log_ratio >> 1, 0), 127)]
    return code if excess >= 0 else -code
