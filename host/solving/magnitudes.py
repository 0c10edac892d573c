"""Turns fluxes into magnitudes, by the catalogue stars in the same frame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..imaging.geometry import Floats, Mask, Positions, values_at
from ..imaging.photometry import measure
from .matching import Match

_LEAST_STARS, _MOST_STARS, _LEAST_SNR = 3, 60, 5
#: An object takes the zero point of this many stars near it, which follows vignetting and thin cloud.
_NEAR_STARS = 11
#: A star over this share of the way from the sky to the frame's highest value may be saturated.
_LINEAR_SHARE = 0.8
#: Stars that disagree by more magnitudes than this give no zero point.
_MOST_SCATTER = 0.7
_MAD_SIGMAS, _MAGNITUDES_A_SHARE = 1.483, 2.5 / math.log(10)
#: The frame's highest value is a ceiling if this many pixels have it.
_CLIPPED_PIXELS = 3


@dataclass(frozen=True)
class ZeroPoint:
    """The magnitude that a flux of 1 has at each star's place, and how much those scatter."""

    places: Positions
    magnitudes: Floats
    scatter: float

    def magnitude(self, place: complex, flux: float, snr: float) -> tuple[float, float]:
        """Return the magnitude of an object with a positive flux and SNR, and its standard error."""
        zero = float(np.median(self.magnitudes[np.argsort(np.abs(self.places - place))[:_NEAR_STARS]]))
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
    scatter = _MAD_SIGMAS * float(np.median(np.abs(zeros - np.median(zeros))))
    places = segments[chosen][is_plain].mean(axis=1)
    return ZeroPoint(places, zeros, scatter) if scatter < _MOST_SCATTER else None


def are_saturated(grey: NDArray[Any], segments: Positions) -> Mask:
    top = grey.max()
    at_top = _peaks(grey, segments) == top
    return np.asarray(at_top & (at_top.any() and np.count_nonzero(grey == top) >= _CLIPPED_PIXELS))


def _peaks(grey: NDArray[Any], segments: Positions) -> Floats:
    """Return the highest pixel along each segment."""
    steps = np.linspace(0, 1, int(np.abs(np.diff(segments)).max(initial=0)) + 1)
    return np.asarray(values_at(grey, segments[:, :1] + np.diff(segments) * steps).max(axis=1))
