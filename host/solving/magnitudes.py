"""Turns fluxes into magnitudes, by the catalogue stars in the same frame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..imaging.geometry import Floats, Mask, Positions, values_at
from ..imaging.photometry import measure
from ..imaging.sky import MAD_SIGMAS
from .matching import Match
from .plate import from_middle

_LEAST_STARS, _MOST_STARS, _LEAST_SNR = 3, 100, 5
#: From this many stars up, the zero point slopes and curves over the frame, as haze and vignetting make it.
_MANY_STARS, _ROUNDS = 20, 3
#: One over the square of the magnitudes by which it is expected to.
_FLATNESS = 4
#: A star over this share of the way from the sky to the frame's highest value may be saturated.
_LINEAR_SHARE = 0.8
#: Stars that disagree by more magnitudes than this give no zero point.
_MOST_SCATTER = 0.7
_MAGNITUDES_A_SHARE = 2.5 / math.log(10)
#: The frame's highest value is a ceiling if this many pixels have it.
_CLIPPED_PIXELS = 3


@dataclass(frozen=True)
class ZeroPoint:
    """The magnitude of a flux of 1, as `coefficients` of the place, and the stars' `scatter` about it."""

    coefficients: Floats
    scatter: float
    shape: tuple[int, ...]

    def magnitude(self, place: complex, flux: float, snr: float) -> tuple[float, float]:
        """Return the magnitude of an object with a positive flux and SNR, and its standard error."""
        zero = float(_terms(np.array([place]), self.shape)[0] @ self.coefficients)
        return zero - 2.5 * math.log10(flux), math.hypot(self.scatter, _MAGNITUDES_A_SHARE / snr)


def zero_point(match: Match, grey: NDArray[Any]) -> ZeroPoint | None:
    """Return the zero point of the matched stars that are not saturated, if enough of them agree."""
    segments, known = match.stars.segments[match.seen], match.catalogue.magnitudes[match.known]
    sky = float(np.median(grey[:: len(grey) // 32 + 1]))
    is_linear = _peaks(grey, segments) < sky + _LINEAR_SHARE * (float(grey.max()) - sky)
    chosen = np.flatnonzero(is_linear & np.isfinite(known))[:_MOST_STARS]
    light = measure(grey, segments[chosen])
    is_plain = (light.snr > _LEAST_SNR) & (light.flux > 0)
    if np.count_nonzero(is_plain) < _LEAST_STARS:
        return None
    zeros = known[chosen][is_plain] + 2.5 * np.log10(light.flux[is_plain])
    terms, coefficients = _terms(segments[chosen][is_plain].mean(axis=1), grey.shape), np.zeros(4)
    coefficients[0] = np.median(zeros)
    for _ in range(_ROUNDS if len(zeros) >= _MANY_STARS else 0):
        misses = np.abs(zeros - terms @ coefficients)
        kept = misses <= 3 * MAD_SIGMAS * np.median(misses)
        # A mild pull towards flat keeps a corner with no stars from running away.
        normal = terms[kept].T @ terms[kept] + np.diag([0, 1, 1, 1]) * _FLATNESS * np.mean(misses[kept] ** 2)
        coefficients = np.linalg.lstsq(normal, terms[kept].T @ zeros[kept], rcond=None)[0]
    scatter = MAD_SIGMAS * float(np.median(np.abs(zeros - terms @ coefficients)))
    return ZeroPoint(coefficients, scatter, grey.shape) if scatter < _MOST_SCATTER else None


def _terms(places: Positions, shape: tuple[int, ...]) -> Floats:
    scaled = from_middle(places, shape)
    return np.column_stack([np.ones(len(places)), scaled.real, scaled.imag, np.abs(scaled) ** 2])


def are_saturated(grey: NDArray[Any], segments: Positions) -> Mask:
    top = grey.max()
    at_top = _peaks(grey, segments) == top
    return np.asarray(at_top & (at_top.any() and np.count_nonzero(grey == top) >= _CLIPPED_PIXELS))


def _peaks(grey: NDArray[Any], segments: Positions) -> Floats:
    """Return the highest pixel along each segment."""
    steps = np.linspace(0, 1, int(np.abs(np.diff(segments)).max(initial=0)) + 1)
    return np.asarray(values_at(grey, segments[:, :1] + np.diff(segments) * steps).max(axis=1))
