"""Tells a bright star's diffraction spikes from trails, by how their light falls away from the star."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Mask, Positions, values_at

#: The star is sought at this many places on the streak's line, up to _BEYOND pixels past each end.
_PLACES, _BEYOND = 96, 30.0
#: The light beside a line is taken this far from it, in pixels.
_FLANK = 5.0
#: A spike reaches at least this far from its star, in pixels.
_SHORTEST = 16.0
#: The inner and the outer part of a spike, as shares of its reach.
_INNER, _OUTER = np.linspace(0.2, 0.4, 11), np.linspace(0.65, 0.95, 11)
#: A spike's light falls as the square of the distance, so its inner part is over this many times the outer.
_FADING = 2.0
#: A halo falls more steeply still. That of a flaring satellite, which is as wide all along, does not.
_HALO_FADING = 3.0


def are_spikes(image: NDArray[Any], segments: Positions) -> Mask:
    """Return which segments fade away from the halo of a star on their line, or just off the frame."""
    spikes, streaks = np.zeros(len(segments), bool), np.flatnonzero(segments[:, 0] != segments[:, 1])
    if not len(streaks):
        return spikes
    starts, spans = segments[streaks, :1], np.diff(segments[streaks])
    lengths, ways = np.abs(spans), spans / np.abs(spans)

    def flanks(along: Floats) -> Floats:
        """Return the light on the darker side, which a neighbouring star seldom raises."""
        return np.asarray(
            _light(image, starts + ways * (along + _FLANK * np.array([1j, -1j])[:, None, None])).min(0)
        )

    along = np.linspace(0, 1, _PLACES) * (lengths + 2 * _BEYOND) - _BEYOND
    halos = flanks(along)
    brightest = halos == halos.max(axis=1, keepdims=True)  # a saturated star has a flat top
    star = (along * brightest).sum(axis=1, keepdims=True) / brightest.sum(axis=1, keepdims=True)
    # A halo is lit all round, and a trail that crosses the line is not.
    halo = _light(image, starts + ways * (star + _FLANK * 1j ** np.arange(0, 4, 0.5))).min(axis=1)
    reach = np.where(star < lengths / 2, lengths - star, -star)
    inner, outer = (star + reach * shares for shares in (_INNER, _OUTER))
    beside_inner, beside_outer = flanks(inner), flanks(outer)
    # The line may be a pixel off the ridge.
    on_inner, on_outer = (
        np.sort(
            _light(image, starts + ways * (part + np.array([1j, 0, -1j])[:, None, None])).mean(0) - beside
        )
        for part, beside in ((inner, beside_inner), (outer, beside_outer))
    )
    ridge, sky = on_inner[:, 5], np.median(beside_outer, axis=1)
    # The outer part's upper quartile is used, or the gaps of a dashed trail would pass for fading.
    fades = (ridge > _FADING * on_outer[:, 7]) & (
        ridge > 2 * np.median(np.abs(beside_outer - sky[:, None]), axis=1)
    )
    has_halo = halo - sky > np.maximum(ridge, _HALO_FADING * (np.median(beside_inner, axis=1) - sky))
    spikes[streaks] = fades & has_halo & (np.abs(reach[:, 0]) > _SHORTEST)
    return spikes


def _light(image: NDArray[Any], places: Positions) -> Floats:
    return values_at(image, places).astype(float)
