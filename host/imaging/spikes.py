"""Tells a bright star's diffraction spikes from two satellites whose trails happen to cross."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cutouts import cut_out
from .geometry import Mask, Positions, clip_to_frame, close_pairs

#: Spikes cross this near their middles, in pixels, and the sine of their angle is over this.
SPIKE_DISTANCE, SPIKE_SINE = 16.0, float(np.sin(np.radians(55)))
#: Light is summed within this many pixels of the crossing and of each arm's outer part.
_REACH = 4
#: A star at the crossing makes it this many times as bright as two plain trails would.
_STAR_RATIO = 1.6
#: This share of the pairs whose middles are near are steep and alike enough to pass for spikes.
_ALIKE_SHARE = 0.18
_CHANCE_CROSSINGS = 0.02


def may_cross_by_chance(streaks: int, area: int) -> bool:
    """Return whether, of this many streaks in a frame of `area` pixels, two may well cross as spikes do."""
    return streaks * (streaks - 1) / 2 * np.pi * SPIKE_DISTANCE**2 / area * _ALIKE_SHARE > _CHANCE_CROSSINGS


def cross_on_stars(image: NDArray[Any], segments: Positions) -> Mask:
    """Return which segments cross another near their middles, at a place that is far brighter than both."""
    middles, spans = segments.mean(axis=1), segments[:, 1] - segments[:, 0]
    first, second = close_pairs(middles, 1.5 * SPIKE_DISTANCE)
    steep = np.abs(np.sin(np.angle(spans[first] * spans[second].conj()))) > SPIKE_SINE / 2
    first, second = first[steep], second[steep]
    if not len(first):
        return np.zeros(len(segments), bool)
    shares = ((middles[second] - middles[first]) / spans[second]).imag / (spans[first] / spans[second]).imag
    arms = middles[:, None] + spans[:, None] * np.array([-0.35, 0.35])
    beside = (middles[first] + np.outer([1, 1j, -1, -1j], (spans[first] * (0.35 + 0.35j)))).T
    crossings = middles[first] + shares.clip(-0.5, 0.5) * spans[first]
    places = np.column_stack([crossings, arms[first], arms[second], beside])
    light = _mean_light(image, places)
    light -= np.sort(light[:, 5:], axis=1)[:, 1:2]
    trails = light[:, 1:3].mean(axis=1).clip(0) + light[:, 3:5].mean(axis=1).clip(0)
    on_star = light[:, 0] > _STAR_RATIO * trails
    return np.isin(np.arange(len(segments)), [first[on_star], second[on_star]])


def _mean_light(image: NDArray[Any], places: Positions) -> NDArray[np.float64]:
    inside = clip_to_frame(places.ravel(), (image.shape[0] - 1, image.shape[1] - 1))
    return np.asarray(
        np.nanmean(cut_out(image, inside, _REACH), axis=(1, 2), dtype=float).reshape(places.shape)
    )
