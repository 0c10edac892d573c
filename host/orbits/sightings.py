"""What was seen of one object, as timed directions: a track's rows, or a lone streak's two ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..astrometry.earth import TURN_RATE, earth_turn, to_vectors
from ..imaging.geometry import Floats

#: RA and Dec in ICRS, in degrees.
Place = tuple[float, float]
#: A track is judged by this many of its rows, evenly spread.
_MOST_ROWS = 15
#: The standard errors, in arcseconds and seconds, of a row that states none: those of a careful observer.
_USUAL_ERROR, _USUAL_JITTER = 15.0, 0.1
#: A row's time is good to these seconds against the others of its track, and its place to these arcseconds.
_JITTER, _LEAST_ERROR = 0.03, 1.0
#: Times that are whole seconds apart may have been rounded, which leaves the first of these. Whatever a
#: track's own scatter says, its times are good to the second.
_WHOLE_SECONDS, _MOST_JITTER = 0.3, 1.0
#: A streak's end is timed to this share of the exposure, or to the second if the frame cuts it.
_END_SHARE, _CUT_SHARE = 0.02, 0.08
#: In a longer exposure than these seconds, some orbit would fit a cut streak by chance.
_LONGEST_CUT = 60
#: The stars of a fixed camera seem to trail by no more than this many times the Earth's turn.
_FIXED_TRAIL = 1.5


@dataclass(frozen=True)
class Seen:
    """One row: when and where it was, and its standard error in arcseconds, if that is known.

    A streak also has its `ends`, and the `exposure` in seconds. Where the frame's stars are trails,
    `star_trail` is their length in arcseconds.
    """

    instant: float
    place: Place
    error: float | None = None
    ends: tuple[Place, Place] | None = None
    exposure: float | None = None
    cut: bool = False
    star_trail: float | None = None


@dataclass(frozen=True)
class Sighting:
    """Unit vectors in ICRS at `instants`, with standard errors in `radians` and in `seconds`.

    One that `is_visual` states no errors, and may have been made by eye. One that `is_cut` is two
    places on a streak, which were passed at any times in the exposure.
    """

    instants: Floats
    directions: Floats
    radians: float
    seconds: float
    is_visual: bool = False
    is_cut: bool = False


def sightings_of(rows: Sequence[Seen]) -> list[Sighting]:
    """Return the ways to read one object's rows: one for a track, several for a streak, none for a point."""
    whole = sorted((row for row in rows if not row.cut), key=lambda row: row.instant)
    if whole and whole[-1].instant > whole[0].instant:
        picks = np.unique(np.linspace(0, len(whole) - 1, _MOST_ROWS).round().astype(int))
        return [_track([whole[index] for index in picks])]
    streak = next((row for row in [*whole, *rows] if row.ends and row.exposure), None)
    return _streak(streak) if streak and not _is_chased(streak) else []


def _is_chased(row: Seen) -> bool:
    """Return whether the mount followed a satellite. A streak then shows no more than a relative motion."""
    return (row.star_trail or 0) > _FIXED_TRAIL * math.degrees(TURN_RATE * (row.exposure or 0)) * 3600


def _track(rows: list[Seen]) -> Sighting:
    instants, directions = (
        np.array([row.instant for row in rows]),
        to_vectors(np.array([row.place for row in rows])),
    )
    errors = [row.error for row in rows if row.error is not None]
    error, jitter = (float(np.median(errors)), _JITTER) if errors else (None, _USUAL_JITTER)
    times = instants - instants[0]
    if np.abs(times - np.rint(times)).max() < 1e-4:
        jitter = _WHOLE_SECONDS
    seconds, radians = _scatter(times, directions)
    return Sighting(instants, directions, max(_radians(error), radians), max(jitter, seconds), not errors)


def _scatter(times: Floats, directions: Floats) -> tuple[float, float]:
    """Return how much a track's rows scatter about a smooth path: in seconds along it, and radians across."""
    step, distinct = directions[-1] - directions[0], len(np.unique(times))
    if distinct < 3 or not (arc := np.linalg.norm(step)):
        return 0, 0
    degree = min(distinct // 2, 3)
    powers = np.polynomial.polynomial.polyvander(times / times[-1], degree)
    misses = directions - powers @ np.linalg.lstsq(powers, directions, rcond=None)[0]
    squares = np.array([misses @ step, misses @ np.cross(directions[len(times) // 2], step)]) ** 2 / arc**2
    # One stray row must not excuse the rest.
    along, across = np.sqrt(np.median(squares, axis=1) * 2 * len(times) / (len(times) - degree - 1))
    return min(float(along / arc * times[-1]), _MOST_JITTER), float(across) * (distinct > 4)


def _streak(row: Seen) -> list[Sighting]:
    """Return a streak read both ways, for a mount that follows the stars and for a fixed camera."""
    assert row.ends and row.exposure
    ends, radians = to_vectors(np.array(row.ends)), 2 * _radians(row.error)
    if row.cut:
        seconds = row.exposure * _CUT_SHARE
        return [Sighting(np.full(2, row.instant), ends, radians, seconds, is_cut=True)] * (
            row.exposure <= _LONGEST_CUT
        )
    instants, seconds = row.instant + np.array([-0.5, 0.5]) * row.exposure, row.exposure * _END_SHARE
    # A frame's WCS is for mid-exposure, and a fixed camera pointed elsewhere at the start and at the end.
    turns = np.array([earth_turn(row.instant, instant) for instant in instants])
    return [
        Sighting(instants, directions, radians, seconds)
        for order in (ends, ends[::-1])
        for directions in (order, (turns @ order[..., None])[..., 0])
    ]


def _radians(arcseconds: float | None) -> float:
    return float(np.radians(max(_USUAL_ERROR if arcseconds is None else arcseconds, _LEAST_ERROR) / 3600))
