"""Compares a sighting with the orbits that pass near it. docs/naming.md gives the method."""

import math
from dataclasses import dataclass

import numpy as np

from ..astrometry.earth import TURN_RATE
from ..imaging.geometry import Floats
from ..io.headers.location import Location
from .catalogue import CLOCK_ERROR, GATE, Candidates, Catalogue
from .elements import Elements
from .observer import Observer
from .residuals import Residuals, residuals
from .sightings import Sighting

#: Errors have Student's distribution with this many degrees of freedom, as manoeuvres give long tails.
_FREEDOM = 4
#: This share of a track's rows must follow the predicted motion within this many standard errors.
_MOST_ROWS, _MOTION_GATE = 0.75, 3.5
#: The predicted motion is wrong by this share of itself, plus this share of the offset over the range.
_MOTION_SHARE, _OFFSET_SHARE = 5e-4, 0.5
_ROUNDS = 3
#: The crowd around an object is what lies within these radians, and moves as it does within this share.
_CROWD_RADIUS, _CROWD_MOTION = math.radians(15), 0.25


@dataclass(frozen=True)
class Fit:
    """An orbit that fits a sighting, with the logarithm of its `likelihood`.

    `chance` is how many unrelated orbits of this catalogue are expected to fit as well. The object is
    `in_track` seconds ahead of its elements, whose standard error is `element_error`, and `across` kilometres
    to the side. `speed` is across the line of sight, in km/s. `blur` is the sighting's standard error at that
    range, and `across_error` that of the elements, both in kilometres. `time_error` is the sighting's.
    """

    elements: Elements
    likelihood: float
    chance: float
    in_track: float
    element_error: float
    across: float
    across_error: float
    speed: float
    blur: float
    time_error: float


def fits(sighting: Sighting, catalogue: Catalogue, location: Location) -> list[Fit]:
    """Return each orbit that passes the gates, in no order."""
    observer = Observer.at(location, sighting.instants)
    sights, middle = observer.sight_lines(sighting.directions), len(sighting.instants) // 2
    line = observer.days[middle], observer.places[middle], sights[middle]
    near = catalogue.candidates(*line, sighting.seconds, sighting.radians)
    windows = near.windows + GATE * sighting.seconds
    found = _closest(near, windows, observer, sights)
    ahead, aside, rates, ranges, drifts = (np.median(each, axis=1) for each in vars(found).values())
    # A camera that may be fixed turns while the object crosses.
    wander = sighting.seconds * (np.abs(drifts) + TURN_RATE * sighting.is_cut)
    aside_errors = np.sqrt((near.kilometres / ranges) ** 2 + sighting.radians**2 + wander**2)
    # An error across the track passes for one along it where the object moves towards the observer.
    ahead_errors = np.sqrt(
        near.seconds**2 + CLOCK_ERROR**2 + sighting.seconds**2 + (aside_errors / rates) ** 2
    )
    offsets, areas = np.hypot(ahead / ahead_errors, aside / aside_errors), ahead_errors * rates * aside_errors
    strays, spreads, shares = _strays(sighting, found, aside_errors)
    stray, share = np.sort(strays)[:, int(_MOST_ROWS * (len(sights) - 1))], np.median(shares, axis=1)
    passing = np.flatnonzero((offsets < GATE) & (np.abs(ahead) < windows) & (stray < _MOTION_GATE))
    if not len(passing):
        return []
    # The rows' errors are far from independent, so together they count as two.
    likelihoods = _log_density(offsets, areas) + 2 * _log_density(strays, spreads).mean(axis=1)
    crowd = _crowd(sighting, sights, catalogue.motions_near(*line, _CROWD_RADIUS))
    place_shares = (1 + offsets**2) * areas / _CROWD_RADIUS**2
    motion_shares = (share * np.hypot(1, stray) / _CROWD_MOTION) ** (1 if sighting.is_cut else 2)
    chances = crowd * place_shares * np.minimum(motion_shares, 1 / _CROWD_MOTION**2)
    times = np.full(len(ranges), sighting.seconds)
    columns = likelihoods, chances, ahead, near.seconds, aside * ranges, near.kilometres, rates * ranges
    return [
        Fit(near.elements[at], *(float(each[at]) for each in (*columns, sighting.radians * ranges, times)))
        for at in passing
    ]


def _closest(near: Candidates, windows: Floats, observer: Observer, sights: Floats) -> Residuals:
    """Return the residuals once each object has been moved along its orbit, to where it is nearest."""
    one, shifts = slice(len(sights) // 2, len(sights) // 2 + 1), np.zeros((len(windows), 1))
    then = Observer(observer.days[one], observer.places[one], observer.to_teme[one])
    for seen_from, seen in [(then, sights[one])] * _ROUNDS + [(observer, sights)] * 2:
        found = residuals(near.elements, shifts, seen_from, seen)
        shifts = np.nan_to_num(found.ahead).clip(-windows[:, None], windows[:, None])
    return found


def _strays(sighting: Sighting, found: Residuals, aside_errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Return how far each row is from the track's usual residual, in standard errors.

    With that come the product of its errors along and across, and their size as a share of its motion.
    """
    ahead, aside = (np.median(each, axis=1, keepdims=True) for each in (found.ahead, found.aside))
    late = found.ahead - ahead
    seconds = np.abs(late if sighting.is_cut else sighting.instants - np.median(sighting.instants))
    shares = _MOTION_SHARE + _OFFSET_SHARE * np.hypot(aside_errors[:, None], aside)
    rough = np.hypot(sighting.radians, seconds * (found.rates * shares + TURN_RATE / 2 * sighting.is_cut))
    along_errors = np.hypot(rough, sighting.seconds * (1 + sighting.is_cut) * found.rates)
    # By eye, a fast object is as hard to place across its track as along it.
    across_errors = along_errors if sighting.is_visual else rough
    sideways = found.aside - aside - late * found.drifts
    strays, spreads = (
        np.hypot(late * found.rates / along_errors, sideways / across_errors),
        along_errors * across_errors,
    )
    arcs = (seconds.max(axis=-1, keepdims=True) * found.rates).clip(1e-12)
    return strays, spreads, (across_errors if sighting.is_cut else np.sqrt(spreads)) / arcs


def _crowd(sighting: Sighting, sights: Floats, motions: Floats) -> int:
    """Return how many of these objects move about as the sighting does, and at least one."""
    step = sights[-1] - sights[0]
    if sighting.is_cut:  # only its line is known
        misses = np.linalg.norm(np.cross(motions, step), axis=1) / np.linalg.norm(motions, axis=1)
    else:
        misses = np.linalg.norm(motions * (sighting.instants[-1] - sighting.instants[0]) - step, axis=1)
    return max(int(np.count_nonzero(misses < _CROWD_MOTION * np.linalg.norm(step))), 1)


def _log_density(distances: Floats, areas: Floats) -> Floats:
    return np.asarray(-(_FREEDOM + 2) / 2 * np.log1p(distances**2 / _FREEDOM) - np.log(areas))
