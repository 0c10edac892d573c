"""Tells an edge-on galaxy from a trail. Both may fade towards their ends, but only a galaxy widens there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Mask, Positions, values_at

_SHORTEST = 20.0  # pixels
#: The middle of a streak and the two parts beside it, as shares of its length from its centre.
_PARTS = np.array([[0], [-0.27], [0.27]]) + np.linspace(-0.07, 0.07, 15)
#: Light is summed across the streak over the first of these distances, in pixels, and the rest are the sky.
_ACROSS, _SKY = np.arange(-7, 8), np.array([-15, -14, -13, 13, 14, 15])
#: Each outer part of a galaxy is under this share as bright as its middle, and this many times as wide.
_FADING, _WIDENING = 0.5, 1.2
#: Its parts peak within this many pixels of its line, and the outer two within this factor of each other.
_OFF_CENTRE, _UNEVEN = 2, 2.0
#: A width is only measured from a profile whose peak has this SNR.
_LEAST_SNR = 8


def are_galaxies(image: NDArray[Any], segments: Positions) -> Mask:
    """Return which segments fade and widen on both sides of their middle."""
    spans = segments[:, 1] - segments[:, 0]
    galaxies = np.abs(spans) >= _SHORTEST
    if not galaxies.any():
        return galaxies
    middles, spans = (each[galaxies, None, None, None] for each in (segments.mean(axis=1), spans))
    steps = np.append(_ACROSS, _SKY)[:, None] * 1j * spans / np.abs(spans)
    # The axes are the streak, its part, the distance across and the place along. A median passes over stars.
    light = values_at(image, middles + spans * _PARTS[:, None] + steps).astype(float)
    profiles, sky = np.split(np.median(light, axis=-1), [len(_ACROSS)], axis=-1)
    profiles = profiles - np.median(sky, axis=-1, keepdims=True)
    errors = np.median(np.abs(np.diff(light[:, :, len(_ACROSS) :])), axis=(2, 3)) / np.sqrt(_PARTS.shape[1])
    peaks = profiles.max(axis=-1)
    widths = profiles.sum(axis=-1) / np.where(peaks > 0, peaks, np.inf)
    outer = (
        (peaks < _FADING * peaks[:, :1])
        & (widths > _WIDENING * widths[:, :1])
        & (peaks > _LEAST_SNR * errors)
    )
    # Stars' trails that cross a streak also brighten and widen parts of it, but not evenly.
    is_centred = np.abs(_ACROSS[profiles.argmax(axis=-1)]).max(axis=1) <= _OFF_CENTRE
    is_even = peaks[:, 1:].max(axis=1) < _UNEVEN * peaks[:, 1:].min(axis=1)
    galaxies[galaxies] = outer[:, 1:].all(axis=1) & is_centred & is_even
    return galaxies
