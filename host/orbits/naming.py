"""Names objects: the best orbit wins, unless it may be chance, or another orbit or object fits alike."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..astrometry.earth import to_vectors
from ..io.headers.location import Location
from .catalogue import CLOCK_ERROR, GATE, STALE_DAYS, USELESS_DAYS, Catalogue
from .elements import Satellite
from .fitting import Fit, fits
from .observer import Observer
from .residuals import residuals
from .sightings import Seen, sightings_of

#: Two fits are alike unless one is this many times as likely.
_CLEAR_LEAD = math.log(10)
_MOST_LISTED = 10
#: A fit names nothing if unrelated orbits would give one as good more often than this.
_MOST_CHANCE = 0.005
#: Two objects that were seen within these seconds of each other are not one if their residuals differ by
#: this many of their standard errors, plus what these seconds between two cameras' clocks explain.
SAME_PASS, _SAME_PLACE, _CLOCKS_APART = 120, 6, 0.3
#: Those that were seen in different frames may differ by these seconds, as stamps are often rounded.
_STAMPS_APART = 1.1
_BELOW_HORIZON = -math.sin(math.radians(3))


@dataclass(frozen=True)
class Identity:
    """What the catalogue says of one row's object. With no `satellite` and no `candidates`, it is unknown.

    `in_track` is how many seconds it is ahead of its elements, which are good to `element_error` seconds, and
    `cross_track` how many degrees to the side. `remark` is for the user.
    """

    satellite: Satellite | None = None
    candidates: tuple[Satellite, ...] = ()
    in_track: float | None = None
    cross_track: float | None = None
    element_error: float = 0
    remark: str = ""


@dataclass(frozen=True)
class Verdict:
    """What the catalogue says of one object. It is named only if it has one fit, which is not `doubtful`."""

    fits: list[Fit]
    location: Location
    start: float
    end: float
    remark: str = ""
    doubtful: bool = False

    def identities(self, rows: Sequence[Seen]) -> list[Identity]:
        """Return the identity of each of the object's rows, with that row's own residuals."""
        if len(self.fits) != 1 or self.doubtful:
            listed = tuple(fit.elements.satellite for fit in self.fits[:_MOST_LISTED])
            return [Identity(candidates=listed, remark=self.remark)] * len(rows)
        (fit,), observer = self.fits, Observer.at(self.location, np.array([row.instant for row in rows]))
        sights = observer.sight_lines(to_vectors(np.array([row.place for row in rows])))
        found = residuals([fit.elements], np.array([[fit.in_track]]), observer, sights)
        named = Identity(fit.elements.satellite, element_error=fit.element_error, remark=self.remark)
        # The middle of what shows of a cut streak has no known time.
        aheads = np.where([row.cut for row in rows], fit.in_track, found.ahead[0])
        # A row far from all the rest is of something else.
        along = np.abs(aheads - fit.in_track) / math.hypot(
            fit.element_error, CLOCK_ERROR, fit.blur / fit.speed
        )
        across = np.abs(found.aside[0] * found.ranges[0] - fit.across) / math.hypot(
            fit.across_error, fit.blur
        )
        return [
            replace(named, in_track=None if row.cut else ahead, cross_track=math.degrees(aside))
            if belongs
            else Identity(candidates=(fit.elements.satellite,), remark=self.remark)
            for row, ahead, aside, belongs in zip(
                rows,
                aheads.tolist(),
                found.aside[0].tolist(),
                np.hypot(along, across) < 2 * GATE,
                strict=True,
            )
        ]


def judge(objects: Sequence[tuple[Sequence[Seen], Location]], catalogue: Catalogue) -> list[Verdict | None]:
    """Return a verdict on each object's rows from its site, or None for a lone point."""
    verdicts: list[Verdict | None] = [None] * len(objects)
    # In the order of time, so that the catalogue is propagated once for all that were seen together.
    for index in np.argsort([np.median([row.instant for row in rows]) for rows, _ in objects]):
        rows, location = objects[index]
        verdicts[index] = _verdict(rows, location, catalogue)
    return _without_double_names(verdicts)


def _verdict(rows: Sequence[Seen], location: Location, catalogue: Catalogue) -> Verdict | None:
    if not (sightings := sightings_of(rows)):
        return None
    found = sorted(
        (fit for each in sightings for fit in fits(each, catalogue, location)), key=lambda fit: fit.likelihood
    )
    best = sorted(
        {fit.elements.satellite.number: fit for fit in found}.values(), key=lambda fit: -fit.likelihood
    )
    alike = [fit for fit in best if best[0].likelihood - fit.likelihood < _CLEAR_LEAD]
    instants, directions = sightings[0].instants, sightings[0].directions
    observer = Observer.at(location, instants)
    ups = observer.places / np.linalg.norm(observer.places, axis=1)[:, None]
    remark = _age_remark(catalogue.usual_age(observer.days[len(instants) // 2]))
    if not alike and (observer.sight_lines(directions) * ups).sum(axis=1).max() < _BELOW_HORIZON:
        remark = (
            f"an object is below the horizon of {location}; check the time zone, and the longitude's sign"
        )
    return Verdict(
        alike, location, instants[0], instants[-1], remark, bool(alike and alike[0].chance > _MOST_CHANCE)
    )


def _age_remark(days: float) -> str:
    if abs(days) <= STALE_DAYS:
        return ""
    # Rounding keeps the message the same through a night.
    limit = USELESS_DAYS if abs(days) > USELESS_DAYS else abs(days) // 10 * 10
    effect = "and such name nothing" if abs(days) > USELESS_DAYS else "so names are fewer and less sure"
    side = "older" if days > 0 else "newer"
    return f"most elements are over {limit:.0f} days {side} than the frames, {effect}; get some of that date"


def _without_double_names(verdicts: list[Verdict | None]) -> list[Verdict | None]:
    """Return the verdicts, with one name taken from objects that cannot both have it, as in a train."""
    claims: defaultdict[tuple[int, Location], list[tuple[int, Verdict]]] = defaultdict(list)
    for index, verdict in enumerate(verdicts):
        if verdict and len(verdict.fits) == 1:
            claims[verdict.fits[0].elements.satellite.number, verdict.location].append((index, verdict))
    settled = list(verdicts)
    for claimants in claims.values():
        claimants.sort(key=lambda claim: claim[1].start)
        for place, first in enumerate(claimants):
            for later in range(place + 1, len(claimants)):
                if (second := claimants[later])[1].start - first[1].end > SAME_PASS:
                    break
                if _are_two(first[1], second[1]):
                    for (index, one), (_, other) in pairwise([first, second, first]):
                        if other.fits[0].likelihood > one.fits[0].likelihood - _CLEAR_LEAD:
                            settled[index] = replace(one, doubtful=True)
    return settled


def _are_two(first: Verdict, second: Verdict) -> bool:
    (one,), (other,) = first.fits, second.fits
    apart = math.hypot((one.in_track - other.in_track) * one.speed, one.across - other.across)
    # The residuals of one object change as the line of sight turns.
    turned = min(abs(first.start + first.end - second.start - second.end) / 2 / SAME_PASS, 1)
    blur = math.hypot(one.blur, other.blur)
    seconds = _CLOCKS_APART
    if second.start > first.end:
        seconds = max(_STAMPS_APART, _SAME_PLACE * math.hypot(one.time_error, other.time_error))
    return apart > _SAME_PLACE * blur + seconds * one.speed + 2 * turned * one.across_error
