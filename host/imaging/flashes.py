"""Makes one row of a flashing or bent trail, as only its whole middle is the mid-exposure position."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detections import Detection, Kind
from .geometry import Indices, Positions
from .photometry import segments_of
from .trail_bends import Arc, fit_arc
from .trail_fit import fit_trails
from .trail_groups import bent_groups, straight_groups
from .trails import NETWORK_ERROR, SHORT, Trails

#: A trail may be bent if it is this long, and a straight line fits it with this error or worse, in pixels.
_LEAST_BENT, _BENT_ERROR = 150, 0.2
#: The error of a middle whose two ends may each lie anywhere in a gap, as a share of the gap.
_GAP_ERROR = 6**-0.5


def measured_streaks(image: NDArray[Any], streaks: list[Detection]) -> list[Detection]:
    """Return the streaks, best first, with measured ends and errors. A trail keeps its best piece's score."""
    segments = segments_of(streaks)
    trails = fit_trails(image, segments, np.array([streak.cut for streak in streaks], bool))
    measured = dict(enumerate(_with_fits(streaks, trails)))
    for chain in bent_groups(segments):
        is_straight = len(chain) == 1 and trails.across_error[chain[0]] < _BENT_ERROR
        chord = segments[chain[0]] if len(chain) == 1 else _span(segments[chain].ravel())
        if is_straight or abs(chord[1] - chord[0]) < _LEAST_BENT:
            continue
        if arc := fit_arc(image, segments[chain], chord):
            measured[chain[0]] = _with_arc(streaks[chain[0]], arc)
            # What is left of the chain takes no part in the straight groups.
            trails.ends[chain] = np.nan
            for index in chain[1:]:
                del measured[index]
    straight = np.flatnonzero(np.isfinite(trails.ends[:, 0]))
    groups = [straight[group] for group in straight_groups(trails[straight], image.size) if len(group) > 1]
    if groups:
        whole = _fit_joined(image, [trails[group] for group in groups])
        for group, streak in zip(
            groups, _with_fits([streaks[group[0]] for group in groups], whole), strict=True
        ):
            measured[group[0]] = streak
            for index in group[1:]:
                del measured[index]
        # A flash whose direction came out wrong still lies on the trail.
        for index in set(_on_trails(whole, trails).tolist()) - {group[0] for group in groups}:
            measured.pop(index, None)
    return list(measured.values())


def _fit_joined(image: NDArray[Any], groups: list[Trails]) -> Trails:
    """Measure one trail through each group of pieces."""
    spans = np.array([_span(pieces.ends.ravel()) for pieces in groups])
    whole = fit_trails(image, spans, np.array([pieces.cut.any() for pieces in groups]))
    for index, (pieces, direction) in enumerate(zip(groups, whole.directions, strict=True)):
        # The light of a few brief flashes may not show in the whole line's mean, but they were seen.
        lost = ((spans[index] - whole.ends[index]) / direction).real * (-1, 1) > NETWORK_ERROR
        whole.ends[index, lost] = spans[index, lost]
        starts, stops = np.sort(np.sort((pieces.ends / direction).real, axis=1), axis=0).T
        gap = whole.gap[index] or (starts[1:] - stops[:-1]).max()
        whole.along_error[index] = max(whole.along_error[index], _GAP_ERROR * gap)
    return whole


def _on_trails(whole: Trails, pieces: Trails) -> Indices:
    """Return the indices of the short pieces whose middles lie on one of the whole trails."""
    local = (pieces.ends.mean(axis=1)[:, None] - whole.ends.mean(axis=1)) / whole.directions
    on_one = (np.abs(local.imag) < 1 + whole.sigma) & (np.abs(local.real) < whole.lengths / 2)
    return np.flatnonzero(on_one.any(axis=1) & (pieces.lengths < SHORT))


def _with_arc(streak: Detection, arc: Arc) -> Detection:
    start, end = arc.ends.tolist()
    place = arc.middle.real, arc.middle.imag, streak.score, start.real, start.imag, end.real, end.imag
    along = None if arc.cut else arc.along_error
    return Detection(Kind.STREAK, *place, arc.cut, along_error=along, across_error=arc.across_error)


def _with_fits(streaks: list[Detection], trails: Trails) -> Iterator[Detection]:
    columns = (part.tolist() for part in (trails.ends, trails.cut, trails.along_error, trails.across_error))
    for streak, (start, end), cut, along, across in zip(streaks, *columns, strict=True):
        middle = (start + end) / 2
        place = middle.real, middle.imag, streak.score, start.real, start.imag, end.real, end.imag
        yield Detection(Kind.STREAK, *place, cut, along_error=None if cut else along, across_error=across)


def _span(ends: Positions) -> Positions:
    """Return the two ends that lie furthest apart."""
    return ends[list(np.unravel_index(np.abs(ends - ends[:, None]).argmax(), (len(ends), len(ends))))]
