"""The effects of the Earth's motion on sky directions, computed with ERFA.

Instants are as defined in host/io/headers/instants.py.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..io.headers.instants import DAY, J2000

#: The Earth's rate of rotation against the stars, in radians a second.
TURN_RATE = 7.292115e-5


def to_vectors(places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a unit vector for each RA and Dec, in degrees, on the last axis."""
    from erfa import ufunc

    return np.asarray(ufunc.s2c(*np.radians(places).T))


def to_places(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row of RA and Dec, in degrees, for each vector."""
    from erfa import ufunc

    ra, dec = np.degrees(ufunc.c2s(vectors))
    return np.column_stack([ra % 360, dec])


def earth_turn(start: float, end: float) -> NDArray[np.float64]:
    """Return the matrix that turns a fixed camera's directions, in ICRS, from `start` to `end`."""
    from erfa import ufunc

    pole = ufunc.pnm80(J2000, start / DAY)[2]
    return np.asarray(ufunc.rv2m(-pole * TURN_RATE * (end - start)))


def annual_aberration(place: tuple[float, float], instant: float) -> float:
    """Return how far the Earth's orbital motion displaces a star at this RA and Dec, in degrees."""
    from erfa import DC, ufunc

    velocity = ufunc.epv00(J2000, instant / DAY)[1]["v"] / DC
    return math.degrees(np.linalg.norm(np.cross(to_vectors(np.array(place)), velocity)))
