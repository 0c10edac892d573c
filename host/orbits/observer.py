"""The observer in TEME, the frame in which SGP4 gives positions. Lengths are in kilometres."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..astrometry.earth import TURN_RATE
from ..imaging.geometry import Floats
from ..io.headers.instants import DAY, J2000, JD_OF_MJD_ZERO
from ..io.headers.location import WGS84, Location
from ..io.quiet import quietly

_TT_AHEAD_OF_TAI = 32.184


@dataclass(frozen=True)
class Observer:
    """A site at some instants: their `days` of UTC from J2000, and its `places` then.

    `to_teme` has a matrix for each, which takes a direction there from ICRS.
    """

    days: Floats
    places: Floats
    to_teme: Floats

    @classmethod
    def at(cls, location: Location, instants: Floats) -> "Observer":
        from erfa import ufunc

        # ERFA's own dates stretch a day that has a leap second, and those of elements do not.
        date = ufunc.jd2cal(*ufunc.taiutc(J2000, instants / DAY)[:2])[:4]
        days = (instants - ufunc.dat(*date)[0]) / DAY
        terrestrial = J2000, (instants + _TT_AHEAD_OF_TAI) / DAY
        # TEME has the true equator and the mean equinox.
        to_teme = ufunc.rz(ufunc.eqeq94(*terrestrial), ufunc.pnm80(*terrestrial))
        sidereal = ufunc.gmst82(J2000, days + _ut1_ahead_of_utc(days) / DAY)
        fixed = ufunc.gd2gc(WGS84, *np.radians([location.longitude, location.latitude]), location.height)[0]
        return cls(days, ufunc.rz(-sidereal, np.eye(3)) @ fixed / 1000, to_teme)

    def sight_lines(self, directions: Floats) -> Floats:
        """Return a unit vector in TEME for the one in ICRS at each instant."""
        return np.asarray((self.to_teme @ directions[..., None])[..., 0])


def site_velocities(places: Floats) -> Floats:
    return np.asarray(np.cross([0, 0, TURN_RATE], places))


def directions_to(satrec: Any, location: Location, instants: Floats) -> Floats:
    """Return the geometric direction from a site to an object at each instant, as a unit vector in ICRS."""
    observer = Observer.at(location, instants)
    offsets = states(satrec, observer.days)[0] - observer.places
    return np.asarray((offsets[:, None] @ observer.to_teme)[:, 0] / np.linalg.norm(offsets, axis=1)[:, None])


def states(satrec: Any, days: Floats) -> tuple[Floats, Floats]:
    """Return an object's positions and velocities, which are NaN where it has decayed."""
    errors, places, velocities = satrec.sgp4_array(np.full(len(days), J2000), days)
    places[errors != 0] = np.nan
    return places, velocities


def _ut1_ahead_of_utc(days: Floats) -> Floats:
    """Return UT1 − UTC in seconds, or 0 outside astropy's table. A second moves a site by 0.4 km."""
    dates, offsets = _earth_rotation()
    index = np.searchsorted(dates, days + J2000 - JD_OF_MJD_ZERO, "right") - 1
    return np.where((index >= 0) & (index < len(dates) - 1), offsets[index], 0)


@cache
def _earth_rotation() -> tuple[Floats, Floats]:
    """Return each day's MJD and UT1 − UTC, from the table that is installed with astropy."""
    with quietly():
        from astropy.utils import iers

        try:
            table = iers.IERS_A.read(iers.IERS_A_FILE)
        except FileNotFoundError:  # before astropy 6, only the table with no forecast is installed
            table = iers.IERS_B.read()
    return np.array(table["MJD"].value), np.array(table["UT1_UTC"].value)
