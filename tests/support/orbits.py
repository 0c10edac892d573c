"""Made-up orbits over one site, and what skyfield says of them."""

import numpy as np
from skyfield.api import EarthSatellite, load, wgs84
from skysieve.host.astrometry.earth import to_places
from skysieve.host.io.headers.instants import DAY, J2000, Reading, to_instant
from skysieve.host.orbits.catalogue import Catalogue
from skysieve.host.orbits.elements import Elements, Satellite
from skysieve.host.orbits.observer import Observer
from skysieve.host.orbits.sightings import Seen
from skysieve.scenes.orbits import orbit, orbit_through, unit
from skysieve.scenes.passes import SITE
from skysieve.scenes.sequences import START

NOW = to_instant(Reading.of(START), "UTC") + 3600
_TIMES = load.timescale(builtin=True)


def by_skyfield(satrec, instants, site=SITE):
    """Unit vectors in ICRS."""
    offset = EarthSatellite.from_satrec(satrec, _TIMES) - wgs84.latlon(*site)
    vectors = offset.at(_TIMES.tai_jd(J2000, np.asarray(instants) / DAY)).position.km.T
    return vectors / np.linalg.norm(vectors, axis=1)[:, None]


def overhead(number=1, altitude=800, seed=0):
    """An orbit that passes high over the site at NOW, which is also its epoch."""
    observer, rng = Observer.at(SITE, np.array([NOW])), np.random.default_rng(seed)
    return orbit_through(
        observer, unit(unit(observer.places[0]) + rng.normal(0, 0.2, 3)), altitude, rng, number
    )


def shifted(satrec, number, seconds=0, *, age=0):
    """The same orbit, with its object so many seconds ahead, and its epoch so many days earlier."""
    minutes, day = age * 1440, satrec.jdsatepoch - J2000 + satrec.jdsatepochF - age
    anomaly = satrec.mo + (satrec.mdot + satrec.argpdot) * (seconds / 60 - minutes)
    return orbit(number, day, satrec.no_kozai, satrec.inclo, satrec.nodeo - satrec.nodedot * minutes, anomaly)


def catalogue_of(*satrecs):
    return Catalogue([Elements(Satellite(each.satnum), each) for each in satrecs])


def track_of(satrec, *, start=NOW, step=2.0, rows=5, clock=0.0, error=3.0):
    """The rows of a camera whose clock is so many seconds fast."""
    instants = start + step * np.arange(rows)
    places = to_places(by_skyfield(satrec, instants))
    return [
        Seen(instant + clock, tuple(place), error) for instant, place in zip(instants, places, strict=True)
    ]
