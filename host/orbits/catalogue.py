"""A catalogue of orbits: how far each may be trusted, and which pass near a line of sight."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..imaging.geometry import Floats, Indices
from ..io.headers.instants import DAY, J2000
from .element_files import read_elements
from .elements import Elements
from .observer import site_velocities

#: Elements that are over this many days from a frame get a message, and over the second name nothing.
STALE_DAYS, USELESS_DAYS = 10, 90
#: A match lies within this many standard errors of its elements.
GATE = 8.0
#: The standard error along the track, in seconds for each hour of the period: at the epoch, and for each day.
_FRESH_SECONDS, _DAILY_SECONDS = 0.3, 0.12
#: It grows by this factor of the eccentricity. Drag adds this share of its own effect, and these seconds a
#: day under this perigee, in kilometres.
_ECCENTRIC, _DRAG_SHARE, _LOW_DAILY_SECONDS, _LOW_PERIGEE = 4, 0.3, 0.7, 650
#: The standard error of the observer's clock, in seconds.
CLOCK_ERROR = 1.0
#: The standard error across the track is this share of the semi-major axis, and doubles in so many days.
_ACROSS_SHARE, _ACROSS_DAYS = 3.5e-4, 30
#: No object is sought further along its orbit than this share of it.
_FURTHEST = 0.1
#: The whole catalogue is propagated only to multiples of these seconds.
_GRID = 240
EARTH_RADIUS, EARTH_GM = 6378.135, 398600.8


@dataclass(frozen=True)
class Candidates:
    """Some of a catalogue's element sets, with their standard errors along the track and across it.

    `seconds` and `kilometres` are those errors, and `windows` the most seconds that each may be off.
    """

    elements: list[Elements]
    seconds: Floats
    kilometres: Floats
    windows: Floats


class Catalogue:
    """Element sets, of which an object may have several. `problems` name those that could not be read."""

    def __init__(self, elements: list[Elements], problems: Iterable[str] = ()) -> None:
        from sgp4.api import SatrecArray

        self.elements, self.problems = elements, list(problems)
        satrecs = [each.satrec for each in elements]
        self._array, self._numbers = (
            SatrecArray(satrecs),
            np.array([each.satellite.number for each in elements]),
        )
        self._known = frozenset(self._numbers.tolist())
        self._epochs, motions, decays, self._eccentricities, axes = np.array(
            [
                (each.jdsatepoch - J2000 + each.jdsatepochF, each.no_kozai, each.ndot, each.ecco, each.a)
                for each in satrecs
            ]
        ).T
        self._periods, self._axes = 2 * np.pi / motions * 60, axes * EARTH_RADIUS
        self._drag = np.abs(decays) / motions * 1440**2 * 60  # seconds, for each day squared
        self._snapshot: _Snapshot | None = None

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "Catalogue":
        files = list(map(read_elements, paths))
        return cls([each for found, _ in files for each in found], [each for _, bad in files for each in bad])

    def __contains__(self, number: int | None) -> bool:
        return number in self._known

    def usual_age(self, day: float) -> float:
        """Return the median days from the elements that would be used to this day of UTC from J2000."""
        return self._near(day).usual_age

    def candidates(
        self, day: float, site: Floats, sight: Floats, seconds: float, radians: float
    ) -> Candidates:
        """Return all that may lie on a line of sight in TEME, whose time and direction have these errors."""
        near = self._near(day)
        offsets = near.places - site
        along = offsets @ sight
        spans = near.windows + GATE * seconds + abs(day - near.day) * DAY
        room = GATE * (near.kilometres + radians * np.abs(along))
        aside = np.sqrt((np.einsum("ij,ij->i", offsets, offsets) - np.maximum(along, 0) ** 2).clip(0))
        close = np.flatnonzero(aside < near.top_speeds * spans + room)
        chosen = close[self._in_plane(near, close, site, sight, spans[close], room[close])]
        elements = [self.elements[index] for index in near.used[chosen].tolist()]
        return Candidates(elements, near.seconds[chosen], near.kilometres[chosen], near.windows[chosen])

    def motions_near(self, day: float, site: Floats, sight: Floats, radians: float) -> Floats:
        """Return the motion, in radians a second, of each object within these radians of a sight line."""
        near = self._near(day)
        offsets = near.places - site
        ranges = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        close = offsets @ sight > ranges * np.cos(radians)
        velocities = near.velocities[close] - site_velocities(site)
        return np.asarray((velocities - np.outer(velocities @ sight, sight)) / ranges[close, None])

    def _in_plane(
        self, near: "_Snapshot", some: Indices, site: Floats, sight: Floats, spans: Floats, room: Floats
    ) -> Indices:
        """Return which orbits' planes the line of sight crosses at a height that the object may then have."""
        places, velocities, used = near.places[some], near.velocities[some], near.used[some]
        radii, normals = np.linalg.norm(places, axis=1), np.cross(places, velocities)
        normals /= np.linalg.norm(normals, axis=1)[:, None]
        axes, eccentricities = self._axes[used], self._eccentricities[used]
        # The Earth's bulge and the Moon move an orbit by some kilometres, and turn its plane.
        room = room + 30 + 0.015 * spans
        climb = near.top_speeds[some] * eccentricities * spans + room
        lowest = np.maximum(radii - climb, axes * (1 - eccentricities) - room)
        highest = np.minimum(radii + climb, axes * (1 + eccentricities) + room)
        upward = site @ sight
        ranges = np.sqrt((np.stack([lowest, highest]) ** 2 - site @ site + upward**2).clip(0)) - upward
        ranges[0] *= lowest**2 > site @ site
        heights = normals @ site + ranges * (normals @ sight)
        return np.flatnonzero((heights.min(axis=0) < room) & (heights.max(axis=0) > -room))

    def _near(self, day: float) -> "_Snapshot":
        day = round(day * DAY / _GRID) * _GRID / DAY
        if not (self._snapshot and self._snapshot.day == day):
            self._snapshot = self._snap(day)
        return self._snapshot

    def _snap(self, day: float) -> "_Snapshot":
        ages = np.abs(day - self._epochs)
        used = np.arange(len(ages))
        if len(self._known) < len(ages):
            used = np.argsort(ages, kind="stable")
            used = used[np.unique(self._numbers[used], return_index=True)[1]]
        usual_age = float(np.median(day - self._epochs[used]))
        errors, places, velocities = (
            each[:, 0] for each in self._array.sgp4(np.array([J2000]), np.array([day]))
        )
        used = used[(ages[used] < USELESS_DAYS) & (errors[used] == 0)]
        ages, periods, axes, eccentricities = (
            each[used] for each in (ages, self._periods, self._axes, self._eccentricities)
        )
        perigees = axes * (1 - eccentricities)
        seconds = (
            periods / 3600 * (_FRESH_SECONDS + _DAILY_SECONDS * ages) * (1 + _ECCENTRIC * eccentricities)
        )
        seconds += _DRAG_SHARE * self._drag[used] * ages**2
        seconds += _LOW_DAILY_SECONDS * ages * (perigees < EARTH_RADIUS + _LOW_PERIGEE)
        return _Snapshot(
            day,
            usual_age,
            used,
            places[used],
            velocities[used],
            top_speeds=1.01 * np.sqrt(EARTH_GM * (1 + eccentricities) / perigees),
            seconds=seconds,
            kilometres=_ACROSS_SHARE * axes * (1 + ages / _ACROSS_DAYS),
            windows=np.minimum(GATE * np.hypot(seconds, CLOCK_ERROR), _FURTHEST * periods),
        )


@dataclass(frozen=True)
class _Snapshot:
    """The state on one `day` of the element sets that are `used`: for each object, the nearest in time."""

    day: float
    usual_age: float
    used: Indices
    places: Floats
    velocities: Floats
    top_speeds: Floats
    seconds: Floats
    kilometres: Floats
    windows: Floats
