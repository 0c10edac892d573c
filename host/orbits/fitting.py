"""Compares a sighting with the orbits that pass near it. docs/naming.md gives the method."""

from dataclasses import dataclass

import numpy as np

from ..imaging.geometry import Floats
from ..io.headers.instants import DAY
from ..io.headers.location import Location
from .catalogue import CLOCK_ERROR, GATE, Catalogue
from .elements import Elements
from .observer import Observer, states
from .sightings import Sighting

#: Errors have Student's distribution with this many degrees of freedom, as manoeuvres give long tails.
_FREEDOM = 4
#: A track's rows must follow the predicted motion within this many standard errors, at their median.
_MOTION_GATE = 3.5
#: The predicted motion is wrong by this share of itself, plus this share of the offset over the range.
_MOTION_SHARE, _OFFSET_SHARE = 5e-4, 0.5
_ROUNDS = 4


@dataclass(frozen=True)
class Fit:
    """An orbit that fits a sighting, with the logarithm of its `likelihood`.

    The object is `in_track` seconds ahead of its elements, whose standard error is `element_error`, and
    `across` kilometres to the side. `speed` is across the line of sight, in km/s. `blur` is the sighting's
    standard error at that range, and `across_error` that of the elements, both in kilometres.
    """

    elements: Elements
    likelihood: float
    in_track: float
    element_error: float
    across: float
    across_error: float
    speed: float
    blur: float


@dataclass(frozen=True)
class Residuals:
    """How far directions are from their predictions: `ahead` in seconds, and `aside` in radians.

    `rates` are the predicted ones in radians a second, and `ranges` are in kilometres.
    """

    ahead: Floats
    aside: Floats
    rates: Floats
    ranges: Floats


def residuals(elements: list[Elements], shifts: Floats, observer: Observer, sights: Floats) -> Residuals:
    """Return a row of residuals for each orbit, whose object is roughly its `shifts` seconds ahead.

    The object moves along its orbit while the site stays where it was, as an error of the elements has it.
    """
    moved = [
        states(each.satrec, observer.days + shift / DAY) for each, shift in zip(elements, shifts, strict=True)
    ]
    places, velocities = np.reshape(moved, (len(elements), 2, len(sights), 3)).swapaxes(0, 1)
    offsets = places - observer.places
    ranges = np.linalg.norm(offsets, axis=-1)
    towards = offsets / ranges[..., None]
    turning = (velocities - towards * (towards * velocities).sum(axis=-1, keepdims=True)) / ranges[..., None]
    rates = np.linalg.norm(turning, axis=-1).clip(1e-12)
    forward = turning / rates[..., None]
    along = np.arctan2((sights * forward).sum(axis=-1), (sights * towards).sum(axis=-1))
    aside = np.arcsin((sights * np.cross(towards, forward)).sum(axis=-1).clip(-1, 1))
    return Residuals(shifts[:, None] + along / rates, aside, rates, ranges)


def fits(sighting: Sighting, catalogue: Catalogue, location: Location) -> list[Fit]:
    """Return each orbit that passes the gates, in no order."""
    observer = Observer.at(location, sighting.instants)
    sights, middle = observer.sight_lines(sighting.directions), len(sighting.instants) // 2
    near = catalogue.candidates(
        observer.days[middle], observer.places[middle], sights[middle], sighting.seconds, sighting.radians
    )
    windows, shifts = near.windows + GATE * sighting.seconds, np.zeros(len(near.elements))
    one = slice(middle, middle + 1)
    then = Observer(observer.days[one], observer.places[one], observer.to_teme[one])
    for _ in range(_ROUNDS):
        ahead = residuals(near.elements, shifts, then, sights[one]).ahead[:, 0]
        shifts = np.nan_to_num(ahead).clip(-windows, windows)
    found = residuals(near.elements, shifts, observer, sights)
    ahead, aside, rates, ranges = (np.median(each, axis=1) for each in vars(found).values())
    # An error across the track passes for one along it where the object moves towards the observer.
    aside_errors = np.hypot(near.kilometres / ranges, sighting.radians)
    ahead_errors = np.sqrt(
        near.seconds**2 + CLOCK_ERROR**2 + sighting.seconds**2 + (aside_errors / rates) ** 2
    )
    offsets = np.hypot(ahead / ahead_errors, aside / aside_errors)
    strays, spreads = _strays(sighting, found, aside_errors)
    likelihoods = _log_density(offsets, ahead_errors * rates * aside_errors)
    # The rows' errors are far from independent, so together they count as two.
    likelihoods += 2 * _log_density(strays, spreads).mean(axis=1)
    passes = (offsets < GATE) & (np.abs(ahead) < windows) & (np.median(strays, axis=1) < _MOTION_GATE)
    columns = (
        likelihoods,
        ahead,
        near.seconds,
        aside * ranges,
        near.kilometres,
        rates * ranges,
        sighting.radians * ranges,
    )
    return [Fit(near.elements[at], *(float(each[at]) for each in columns)) for at in np.flatnonzero(passes)]


def _strays(sighting: Sighting, found: Residuals, aside_errors: Floats) -> tuple[Floats, Floats]:
    """Return how far each row is from the track's usual residual, in standard errors, and their product."""
    ahead, aside = (np.median(each, axis=1, keepdims=True) for each in (found.ahead, found.aside))
    arcs = np.abs(sighting.instants - np.median(sighting.instants)) * found.rates
    offsets = np.hypot(aside_errors[:, None], aside)
    rough = np.hypot(sighting.radians, arcs * (_MOTION_SHARE + _OFFSET_SHARE * offsets))
    along_errors = np.hypot(rough, sighting.seconds * found.rates)
    # By eye, a fast object is as hard to place across its track as along it.
    across_errors = along_errors if sighting.is_visual else rough
    strays = np.hypot(
        (found.ahead - ahead) * found.rates / along_errors, (found.aside - aside) / across_errors
    )
    return strays, along_errors * across_errors


def _log_density(distances: Floats, areas: Floats) -> Floats:
    return np.asarray(-(_FREEDOM + 2) / 2 * np.log1p(distances**2 / _FREEDOM) - np.log(areas))
