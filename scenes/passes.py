"""Seeded passes of made-up satellites among the catalogue's real stars, in frames that have no WCS."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..host.astrometry.earth import earth_turn
from ..host.errors import SkySieveError, check_name
from ..host.imaging.geometry import Floats, Positions, clip_segments, clip_to_frame, to_columns
from ..host.io.headers.instants import Reading, to_instant
from ..host.io.headers.location import Location
from ..host.orbits.observer import Observer, directions_to
from ..host.solving.star_catalogue import gaia
from .optics import draw_trails, gaussian_psf, peak_pixels
from .orbits import as_tle, orbit, orbit_through, random_orbits, unit
from .sequences import START, Exposure
from .simulator import check_sides

#: For each mount: the field's width in degrees, the orbit's height in kilometres, and the seconds of an
#: exposure and between two.
MOUNTS = {"fixed": (14, 900, 0.8, 2.0), "sidereal": (14, 900, 0.8, 2.0), "tracking": (5, 2000, 1.0, 3.0)}
SITE = Location(52.8, 6.4, 10)
#: The target's catalogue number, and how many objects the catalogue has.
FIRST_NUMBER, _DECOYS = 80001, 300
_MOST_FRAMES = 10_000
#: The sky and its noise in counts, the magnitude that gives one count in an exposure, and a satellite's.
_SKY, _NOISE, _ZERO_POINT, MAGNITUDE = 500, 12, 16.2, 6.5
_BARREL, _PSF = 0.01, gaussian_psf(1.0)
#: The elements are this many days old, and put each satellite this many seconds behind its true place.
_AGE, LAG = 0.5, 0.4


@dataclass(frozen=True)
class Pass:
    """A pass's frames, with `cards` for each header, and a catalogue of `elements` as TLE.

    `orbits` are the true ones, by each target's identity. Only the first is in the catalogue.
    """

    frames: Iterator[Exposure]
    cards: dict[str, float]
    elements: str
    orbits: list[Any]


def simulate_pass(
    seed: int, *, mount: str = "fixed", frames: int = 8, width: int = 800, height: int = 600
) -> Pass:
    """Return a pass as a camera sees it that is fixed, follows the stars, or tracks the satellite.

    Unless it tracks, an object that is in no catalogue crosses too. There is no aberration or refraction.
    """
    check_name("mount", mount, MOUNTS)
    check_sides(width, height)
    if not 1 <= frames <= _MOST_FRAMES:
        raise SkySieveError(f"a pass must have from 1 to {_MOST_FRAMES:,} frames, not {frames:,}")
    rng, (field, altitude, exposure, interval) = np.random.default_rng(seed), MOUNTS[mount]
    middle = to_instant(Reading.of(START), "UTC") + interval * (frames - 1) / 2
    observer = Observer.at(SITE, np.array([middle]))
    sight = unit(unit(observer.places[0]) + rng.normal(0, 0.3, 3))
    orbits = [orbit_through(observer, sight, altitude, rng, FIRST_NUMBER)]
    if mount != "tracking":
        aside = unit(sight + unit(np.cross(sight, rng.normal(size=3))) * math.radians(field) / 6)
        orbits.append(orbit_through(observer, aside, 1.4 * altitude, rng, 0))
    camera = _Camera(mount, orbits[0], middle, unit(rng.normal(size=3)), math.radians(field), (height, width))
    cards = {
        "EXPTIME": exposure,
        "SITELAT": SITE.latitude,
        "SITELONG": SITE.longitude,
        "SITEELEV": SITE.height,
    }
    times = interval * np.arange(frames)
    drawn = (camera.expose(middle + time - times[-1] / 2, exposure, time, orbits, rng) for time in times)
    return Pass(drawn, cards, _catalogue(orbits[0], observer.days[0], rng), orbits)


@dataclass(frozen=True)
class _Camera:
    """A camera whose lens has some barrel distortion. It points at the `target` at the instant `middle`."""

    mount: str
    target: Any
    middle: float
    roll: Floats
    field: float
    shape: tuple[int, int]

    def axes(self, instant: float) -> Floats:
        aim = directions_to(
            self.target, SITE, np.array([instant if self.mount == "tracking" else self.middle])
        )[0]
        x = unit(np.cross(self.roll, aim))
        axes = np.array([x, np.cross(aim, x), aim])
        return axes @ earth_turn(self.middle, instant).T if self.mount == "fixed" else axes

    def place(self, vectors: Floats, instant: float) -> Positions:
        x, y, z = self.axes(instant) @ vectors.T
        flat = (x + 1j * y) / np.maximum(z, 0.01) / (self.field / 2)
        flat /= 1 + _BARREL * np.minimum(np.abs(flat), 3) ** 2
        return np.asarray(flat * self.shape[1] / 2 + complex(*self.shape[::-1]) / 2 - (3.3 + 2.6j))

    def expose(
        self, instant: float, exposure: float, time: float, orbits: list[Any], rng: np.random.Generator
    ) -> Exposure:
        ends = instant + np.array([-0.5, 0.5]) * exposure
        stars = gaia().near(
            self.axes(instant)[2], self.field * math.hypot(*self.shape) / self.shape[1], 20_000
        )
        light = np.zeros(self.shape, np.float32)
        trails = np.column_stack([self.place(stars.vectors, each) for each in ends])
        draw_trails(light, to_columns(trails), _flux(stars.magnitudes), _PSF, faintest=_NOISE / 20)
        paths = np.array([directions_to(each, SITE, ends) for each in orbits])
        trails = np.column_stack([self.place(paths[:, end], ends[end]) for end in (0, 1)])
        seen = np.flatnonzero((clip_to_frame(trails, self.shape) == trails).any(axis=1))
        fluxes, segments = np.full(len(seen), _flux(MAGNITUDE)), to_columns(trails[seen])
        draw_trails(light, segments, fluxes, _PSF, faintest=_NOISE / 20)
        pixels = (rng.poisson(light) + rng.normal(_SKY, _NOISE, self.shape)).clip(0, 65535)
        shown = to_columns(clip_segments(trails[seen], self.shape))
        targets = np.column_stack([shown, fluxes * peak_pixels(segments, _PSF) / _NOISE])
        return Exposure(np.rint(pixels).astype(np.uint16), targets, seen, time, 0)


def _flux(magnitude: Any) -> Any:
    return 10 ** (0.4 * (_ZERO_POINT - magnitude))


def _catalogue(true: Any, day: float, rng: np.random.Generator) -> str:
    """Return TLEs of the target, as earlier and slightly wrong elements give it, and of many others."""
    minutes = _AGE * 1440
    node = true.nodeo - true.nodedot * minutes
    anomaly = true.mo - (true.mdot + true.argpdot) * (minutes + LAG / 60)
    target = orbit(FIRST_NUMBER, day - _AGE, true.no_kozai, true.inclo, node, anomaly)
    return as_tle([target, *random_orbits(range(FIRST_NUMBER + 1, FIRST_NUMBER + _DECOYS), day - _AGE, rng)])
