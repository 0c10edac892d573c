"""Tells which streaks are parts of one trail: its flashes, or the straight pieces of a bent one."""

import math
from collections.abc import Iterable

import numpy as np

from .geometry import Floats, Indices, Mask, Positions, close_pairs
from .trail_bends import MOST_BEND
from .trails import Trails

#: Two pieces are one trail if each points at the other within this many standard errors, ...
_ALIGNED_SIGMAS = 3.5
#: ... if the frame would hold fewer such pairs than this by chance, ...
_CHANCE_PAIRS = 0.005
#: ... and if their heights are within this factor.
_HEIGHT_RATIO = 5
#: Of the best streaks, this many are compared with each other.
_MOST_COMPARED = 512
#: A flash is at most this long, and lies this near the line of the others, in pixels.
_LONGEST_FLASH, _FLASH_OFF_LINE = 60, 2.0
#: A flash points along the line within this many pixels over its length, or at worst these radians.
_FLASH_TURN_PIXELS, _FLASH_TURN = 3.0, 0.35
#: The pieces of a bent trail are at least this long, and meet within about this many pixels.
_LEAST_BENT_PIECE, _BENT_GAP = 50, 30


def straight_groups(trails: Trails, area: int) -> list[list[int]]:
    """Return the indices of each straight trail's pieces, in order. The frame has `area` pixels."""
    if len(trails.ends) < 2:
        return [[0]] * len(trails.ends)
    pairs = np.argwhere(np.triu(_aligned(trails), 1)).tolist()
    return _connected(len(trails.ends), pairs + _rows_of_flashes(trails, area))


def bent_groups(segments: Positions) -> list[list[int]]:
    """Return the indices of each chain of long segments that meet end to end, with a slight turn."""
    long = np.flatnonzero(np.abs(segments[:, 1] - segments[:, 0]) > _LEAST_BENT_PIECE)
    tips = segments[long].ravel()
    outwards = tips - segments[long, ::-1].ravel()
    slack = _BENT_GAP + MOST_BEND * np.abs(outwards)
    outwards /= np.abs(outwards)
    first, second = close_pairs(tips, slack.max(initial=0))
    # A straight piece's ends stray from the curve, the more so the longer it is.
    slack = (slack[first] + slack[second]) / 2
    steps = (tips[second] - tips[first]) * (outwards[first] - outwards[second]).conj() / 2
    turns = np.abs(np.angle(-outwards[first] / outwards[second]))
    meet = (
        (turns < 4 * MOST_BEND)
        & (np.abs(steps.real) < slack)
        & (np.abs(steps.imag) < slack / 2 - _BENT_GAP / 3)
    )
    pairs = zip(long[first[meet] // 2].tolist(), long[second[meet] // 2].tolist(), strict=True)
    return _connected(len(segments), pairs)


def _connected(count: int, pairs: Iterable[Iterable[int]]) -> list[list[int]]:
    owners = np.arange(count)
    for pair in pairs:
        kept, merged = sorted(owners[list(pair)])
        owners[owners == merged] = kept
    groups: dict[int, list[int]] = {}
    for index, owner in enumerate(owners.tolist()):
        groups.setdefault(owner, []).append(index)
    return list(groups.values())


def _aligned(trails: Trails) -> Mask:
    """Mark the pairs of which one covers the other, or which point at each other too well for chance."""
    ends, directions, lengths = (
        part[:_MOST_COMPARED] for part in (trails.ends, trails.directions, trails.lengths)
    )
    count = len(ends)
    # Entry (i, j) is where the ends of j lie along and across the line of i.
    local = (ends - ends.mean(axis=1)[:, None, None]) / directions[:, None, None]
    widths = 1.5 + trails.sigma[:count, None, None] / 2
    covers = (
        (np.abs(local.imag) < widths) & (np.abs(local.real) < lengths[:, None, None] / 2 + 4 * widths)
    ).all(axis=2)
    middles = local.mean(axis=2)
    off_line, distance = np.abs(middles.imag), np.maximum(np.abs(middles), 1)
    across = trails.across_error[:count]
    error = np.hypot(trails.angle_error[:count, None], np.hypot(across, across[:, None]) / distance)
    chance = 2 / np.pi * np.hypot(off_line / distance, error)
    heights = trails.height[:count]
    points_at = (off_line < _ALIGNED_SIGMAS * error * distance) & (heights < _HEIGHT_RATIO * heights[:, None])
    in_line = points_at & points_at.T & (chance * chance.T * count * (count - 1) / 2 < _CHANCE_PAIRS)
    return np.asarray(covers | covers.T | in_line)


def _rows_of_flashes(trails: Trails, area: int) -> list[list[int]]:
    """Return pairs that link three or more short streaks on one line, each too short to point out another."""
    short = np.flatnonzero(trails.lengths[:_MOST_COMPARED] < _LONGEST_FLASH)
    places, directions = trails.ends[short].mean(axis=1), trails.directions[short]
    turns = np.minimum(_FLASH_TURN_PIXELS / np.maximum(trails.lengths[short], 1), _FLASH_TURN)
    steps = places - places[:, None]
    points_at = np.abs((steps * directions.conj()[:, None]).imag) < turns[:, None] * np.abs(steps)
    first, second = np.nonzero(np.triu(points_at & points_at.T, 1))
    if len(first) < 2:
        return []
    tried = len(first)
    first, second = first[: 4 * _MOST_COMPARED], second[: 4 * _MOST_COMPARED]
    ways = (steps[first, second] / np.abs(steps[first, second])).conj()[:, None]
    local, parallel = steps[first] * ways, np.abs((directions * ways).imag) < turns
    on_line = parallel & (np.abs(local.imag) < _FLASH_OFF_LINE)
    pairs = []
    for line in np.flatnonzero(on_line.sum(axis=1) > 2):
        members: Indices = np.flatnonzero(on_line[line])
        along: Floats = local[line, members].real
        # The trails of stars are all parallel, so chance goes by how many of the others are.
        others = max(parallel[line].sum() - len(members), turns.sum() * 2 / math.pi)
        expected = others * 2 * _FLASH_OFF_LINE * 2 * np.ptp(along) / area
        extra = len(members) - 2
        if math.log(tried) + extra * math.log(expected) - math.lgamma(extra + 1) < math.log(_CHANCE_PAIRS):
            pairs += [[int(short[members[0]]), int(other)] for other in short[members[1:]]]
    return [list(pair) for pair in set(map(tuple, pairs))]
