"""Kalman filters for many objects at once, and the evidence that a detection belongs to each.

Positions are x + iy among the stars, and times are in frames. Evidence is the logarithm of a likelihood
ratio, so chance alone gives a track with evidence E about once in exp(E) frames.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..imaging.geometry import Floats, Indices, Positions, turns_between

Columns = TypeVar("Columns", bound="_Columns")

#: The variance that a velocity gains, as a share of its square, for each pixel that the object moves: a
#: path curves by about a tenth in 500 pixels. The second is what it gains in a frame at any speed.
_CURVING, _WANDERING = 2e-5, 2e-5
#: Speeds are taken to be spread evenly over this many powers of e.
_SPEED_RANGE = 6.0
#: The logarithm of the chance that a gap is as long as the last one, as between a tumbler's glints.
_SAME_GAP = -1.8
#: A streak of over this length, in pixels, must lie along its motion, to this angle in radians. The
#: last is the usual error of that angle.
_DIRECTED, _MOST_TURN, _TURN_ERROR = 12.0, 0.25, 0.03


class _Columns:
    """A dataclass of arrays of one length, which is indexed and joined as a table's rows are."""

    def _columns(self) -> list[NDArray[Any]]:
        return list(vars(self).values())

    def __len__(self) -> int:
        return len(self._columns()[0])

    def __getitem__(self: Columns, rows: Any) -> Columns:
        return type(self)(*(column[rows] for column in self._columns()))

    def joined(self: Columns, *others: Columns) -> Columns:
        return type(self)(
            *map(np.concatenate, zip(*(each._columns() for each in (self, *others)), strict=True))
        )


@dataclass(frozen=True)
class Candidates(_Columns):
    """Detections that may be of a moving object.

    A streak's `span` is from one end to the other. `clutter` is the density of false detections that could
    stand in for each, and `prior` the evidence that it gives as a track's first.
    """

    places: Positions
    spans: Positions
    variances: Floats
    clutter: Floats
    priors: Floats
    times: Floats
    members: NDArray[np.object_]


@dataclass(frozen=True)
class Motions(_Columns):
    """The state of each object at its last detection, with the covariance along one axis.

    `gaps` are the frames between its last two detections, and each of `members` is a tuple of its latest.
    """

    places: Positions
    velocities: Positions
    place_variances: Floats
    covariances: Floats
    velocity_variances: Floats
    times: Floats
    gaps: Floats
    evidence: Floats
    members: NDArray[np.object_]

    @classmethod
    def none(cls) -> "Motions":
        places, zeros = np.zeros(0, complex), np.zeros(0)
        return cls(places, places, zeros, zeros, zeros, zeros, zeros, zeros, np.zeros(0, object))

    @classmethod
    def of_pairs(cls, earlier: Candidates, later: Candidates, most: int) -> "Motions":
        """Return the motions through one earlier and one later candidate, for the `most` likely pairs."""
        steps, gaps = later.places - earlier.places[:, None], later.times - earlier.times[:, None]
        areas = 2 * np.pi * _SPEED_RANGE * (steps.real**2 + steps.imag**2 + 4)
        evidence = earlier.priors[:, None] + gap_evidence(gaps) - np.log(areas * later.clutter)
        if earlier.spans.any() or later.spans.any():
            evidence += _direction_evidence(earlier.spans[:, None], steps) + _direction_evidence(
                later.spans, steps
            )
        chosen = best(evidence.ravel(), most)
        first, second = (
            some[rows] for some, rows in zip((earlier, later), np.divmod(chosen, len(later)), strict=True)
        )
        gaps = second.times - first.times
        return cls(
            second.places,
            (second.places - first.places) / gaps,
            second.variances,
            second.variances / gaps,
            (first.variances + second.variances) / gaps**2,
            second.times,
            gaps,
            evidence.ravel()[chosen],
            objects(list(zip(first.members, second.members, strict=True))),
        )

    def places_at(self, time: float | Floats) -> Positions:
        return self.places + self.velocities * (time - self.times)

    def at(self, time: float | Floats) -> "Motions":
        """Return the states as predicted for another time. `times` stay those of the last detections."""
        gaps = time - self.times
        noise = (_CURVING * np.abs(self.velocities) ** 3 + _WANDERING) * np.abs(gaps)
        spread = self.velocity_variances * gaps
        return replace(
            self,
            places=self.places_at(time),
            place_variances=self.place_variances + (2 * self.covariances + spread + noise * gaps / 3) * gaps,
            covariances=self.covariances + spread + noise * gaps / 2,
            velocity_variances=self.velocity_variances + noise,
        )

    def gains(self, seen: Candidates) -> Floats:
        """Return the evidence that each candidate would add to the predicted motion in its row."""
        variances = self.place_variances + seen.variances
        fit = -(np.abs(seen.places - self.places) ** 2) / (2 * variances)
        gaps = seen.times - self.times
        is_periodic = np.abs(gaps - self.gaps) < 1.5
        timing = np.maximum(gap_evidence(gaps), np.where(is_periodic, _SAME_GAP, -np.inf))
        evidence = fit - np.log(2 * np.pi * variances * seen.clutter) + timing
        return np.asarray(evidence + _direction_evidence(seen.spans, self.velocities))

    def updated(self, seen: Candidates, most_members: int) -> "Motions":
        """Return the predicted motions, each corrected by the candidate in its row."""
        variances, misses = self.place_variances + seen.variances, seen.places - self.places
        kept = seen.variances / variances
        members = [
            (*old[1 - most_members :], new) for old, new in zip(self.members, seen.members, strict=True)
        ]
        return Motions(
            self.places + (1 - kept) * misses,
            self.velocities + self.covariances / variances * misses,
            self.place_variances * kept,
            self.covariances * kept,
            self.velocity_variances - self.covariances**2 / variances,
            seen.times,
            seen.times - self.times,
            self.evidence + self.gains(seen),
            objects(members),
        )


def gap_evidence(gaps: Floats) -> Floats:
    """Return the logarithm of the chance that an object's next detection comes so many frames later.

    Its tail is long, as a tumbling satellite may be dark for seconds.
    """
    return np.asarray(-0.4 - 1.7 * np.log(np.maximum(gaps, 1)))


def _direction_evidence(spans: Positions, motions: Positions) -> Floats:
    directed, spans, motions = np.broadcast_arrays(np.abs(spans) > _DIRECTED, spans, motions)
    turns = np.abs(turns_between(spans[directed], motions[directed]))
    evidence = np.zeros(directed.shape)
    evidence[directed] = np.where(turns < _MOST_TURN, np.log(np.pi / 4 / (turns + _TURN_ERROR)), -np.inf)
    return evidence


def best(values: Floats, most: int) -> Indices:
    """Return the indices of at most so many of the greatest values, in order, but for any that is -inf."""
    least = np.partition(values, -most)[-most] if len(values) > most else -np.inf
    return np.flatnonzero((values >= least) & (values > -np.inf))[:most]


def objects(items: list[Any]) -> NDArray[np.object_]:
    """Return the items as an array with one axis, even if they are tuples."""
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array
