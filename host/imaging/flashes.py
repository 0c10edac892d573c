"""Joins the pieces of a flashing trail, as only the whole trail's middle is the mid-exposure position."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detections import Detection, Kind
from .geometry import Positions
from .photometry import segments_of
from .trail_fit import fit_trails
from .trails import Trails

#: Two pieces are one trail if each points at the other within this many standard errors, ...
_ALIGNED_SIGMAS = 3.5
#: ... if the frame would hold fewer such pairs than this by chance, ...
_CHANCE_PAIRS = 0.005
#: ... and if their heights are within this factor.
_HEIGHT_RATIO = 5
#: Of the best streaks, this many are compared with each other.
_MOST_COMPARED = 512


def measured_streaks(image: NDArray[Any], streaks: list[Detection]) -> list[Detection]:
    """Return the streaks, best first, with measured ends and errors. A trail keeps its best piece's score."""
    trails = fit_trails(image, segments_of(streaks), np.array([streak.cut for streak in streaks], bool))
    groups = _groups(trails)
    measured = list(_with_fits(streaks, trails))
    if joined := [group for group in groups if len(group) > 1]:
        spans = np.array([_span(trails.ends[group].ravel()) for group in joined])
        whole = fit_trails(image, spans, np.array([trails.cut[group].any() for group in joined]))
        for group, streak in zip(
            joined, _with_fits([streaks[group[0]] for group in joined], whole), strict=True
        ):
            measured[group[0]] = streak
    return [measured[group[0]] for group in groups]


def _with_fits(streaks: list[Detection], trails: Trails) -> Iterator[Detection]:
    columns = (part.tolist() for part in (trails.ends, trails.cut, trails.along_error, trails.across_error))
    for streak, (start, end), cut, along, across in zip(streaks, *columns, strict=True):
        middle = (start + end) / 2
        place = middle.real, middle.imag, streak.score, start.real, start.imag, end.real, end.imag
        yield Detection(Kind.STREAK, *place, cut, along_error=None if cut else along, across_error=across)


def _groups(trails: Trails) -> list[list[int]]:
    """Return the indices of each trail's pieces, in order."""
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
    owners = np.arange(len(trails.ends))
    for first, second in np.argwhere(np.triu(covers | covers.T | in_line, 1)):
        kept, merged = sorted(owners[[first, second]])
        owners[owners == merged] = kept
    groups: dict[int, list[int]] = {}
    for index, owner in enumerate(owners.tolist()):
        groups.setdefault(owner, []).append(index)
    return list(groups.values())


def _span(ends: Positions) -> Positions:
    """Return the two ends that lie furthest apart."""
    return ends[list(np.unravel_index(np.abs(ends - ends[:, None]).argmax(), (len(ends), len(ends))))]
