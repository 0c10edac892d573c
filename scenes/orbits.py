"""Made-up orbits, their TLEs, and the tracks that an observer would see of them."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..host.astrometry.earth import to_places
from ..host.imaging.geometry import Floats
from ..host.io.headers.instants import J2000
from ..host.io.headers.location import Location
from ..host.orbits.catalogue import EARTH_GM, EARTH_RADIUS
from ..host.orbits.observer import Observer, directions_to

#: Each kind's share of a catalogue, and its ranges of revolutions a day, eccentricity and inclination in
#: degrees: low, navigation, geosynchronous and Molniya-like orbits.
_KINDS = (
    (0.86, (12.5, 15.2), (0, 0.01), (30, 100)),
    (0.02, (1.7, 2.2), (0, 0.02), (54, 65)),
    (0.06, (0.99, 1.01), (0, 0.002), (0, 15)),
    (0.06, (2.0, 2.4), (0.6, 0.7), (5, 65)),
)
_SGP4_EPOCH, _TURN = 2433281.5, 2 * math.pi
_LOWEST = math.sin(math.radians(15))


def orbit(
    number: int,
    day: float,
    motion: float,
    inclination: float,
    node: float,
    anomaly: float,
    eccentricity: float = 1e-4,
    perigee: float = 0,
) -> Any:
    """Return a `Satrec` for this day of UTC from J2000. Angles are in radians, and `motion` a minute's."""
    from sgp4.api import WGS72, Satrec

    satrec, angles = Satrec(), (perigee % _TURN, inclination, anomaly % _TURN)
    satrec.sgp4init(
        WGS72, "i", number, day + J2000 - _SGP4_EPOCH, 0, 0, 0, eccentricity, *angles, motion, node % _TURN
    )
    satrec.intldesg = f"25{500 + number % 500}A"
    return satrec


def orbit_through(
    observer: Observer, sight: Floats, altitude: float, rng: np.random.Generator, number: int
) -> Any:
    """Return a circular orbit that crosses near this line of sight in TEME at the observer's instant."""
    site, radius = observer.places[0], EARTH_RADIUS + altitude
    up = unit(site + sight * (math.sqrt(radius**2 - site @ site + (site @ sight) ** 2) - site @ sight))
    normal = unit(np.cross(up, rng.normal(size=3)))
    node = unit(np.cross([0, 0, 1], normal))
    anomaly, motion = math.atan2(np.cross(node, up) @ normal, node @ up), math.sqrt(EARTH_GM / radius**3) * 60
    return orbit(
        number, observer.days[0], motion, math.acos(normal[2]), math.atan2(node[1], node[0]), anomaly
    )


def random_orbits(numbers: range, day: float, rng: np.random.Generator) -> list[Any]:
    """Return orbits of every usual kind, all for this day of UTC from J2000."""
    kinds = rng.choice(len(_KINDS), len(numbers), p=[kind[0] for kind in _KINDS])
    ranges = np.array([kind[1:] for kind in _KINDS])[kinds]
    turns, eccentricities, tilts = rng.uniform(ranges[..., 0], ranges[..., 1]).T
    nodes, anomalies, perigees = rng.uniform(0, _TURN, (3, len(numbers)))
    columns = turns * _TURN / 1440, np.radians(tilts), nodes, anomalies, eccentricities, perigees
    return [orbit(number, day, *values) for number, *values in zip(numbers, *columns, strict=True)]


def as_tle(orbits: Iterable[Any]) -> str:
    from sgp4.exporter import export_tle

    return "".join(f"{line}\n" for each in orbits for line in (f"MADE-UP {each.satnum}", *export_tle(each)))


def random_tracks(
    orbits: list[Any], site: Location, start: float, seconds: float, rng: np.random.Generator
) -> Iterator[tuple[Any, Floats, Floats]]:
    """Yield without end an orbit that is up within these seconds, five instants, and its places then."""
    while True:
        seen, instants = (
            orbits[rng.integers(len(orbits))],
            start + rng.uniform(0, seconds) + 2.0 * np.arange(5),
        )
        observer, directions = Observer.at(site, instants[:1]), directions_to(seen, site, instants)
        if observer.sight_lines(directions[:1])[0] @ unit(observer.places[0]) > _LOWEST:
            yield seen, instants, to_places(directions)


def unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))
