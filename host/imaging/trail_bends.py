"""Fits a parabola to a long trail that a wide lens has bent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Positions, clip_to_frame
from .trail_fit import fit_trails

#: A trail is sampled in this many blocks, each this many pixels long.
_BLOCKS, _BLOCK_PIXELS = 32, 12
#: The middle of a trail strays from its chord by at most this share of its length.
MOST_BEND = 0.065
#: A bend counts from this many pixels, if it gathers this many times the light of the best straight line, ...
_LEAST_BEND, _LEAST_GAIN = 2.0, 1.08
#: ... and if the gain stands this many sigmas over the noise.
_GAIN_SIGMAS = 4
#: Each quarter of a bent trail stands this many sigmas high, and has this share of the brightest's light.
_LIT_SIGMAS, _EVEN = 3, 0.4
#: Each end is measured on a straight piece of this many pixels.
_END_PIXELS = 40
_LEAST_ERROR = 0.3


@dataclass(frozen=True)
class Arc:
    """A bent trail: its two `ends`, the `middle` of its path, and that middle's errors in pixels."""

    ends: Positions
    middle: complex
    cut: bool
    along_error: float
    across_error: float


def fit_arc(image: NDArray[Any], pieces: Positions, chord: Positions) -> Arc | None:
    """Return the bent trail through these segments, between the ends of `chord`, if there is one."""
    half, lengths = (chord[1] - chord[0]) / 2, np.abs(pieces[:, 1] - pieces[:, 0])
    length, way = 2 * abs(half), half / abs(half)
    offsets = ((pieces.mean(axis=1) - chord.mean()) / way).imag
    centre = chord.mean() + 1j * way * np.average(offsets, weights=lengths)
    stations, slack = (
        np.linspace(-1, 1, _BLOCKS) * (1 - _BLOCK_PIXELS / length),
        4 + length / (150 if len(pieces) == 1 else 80),
    )
    most_bend = MOST_BEND * length if len(pieces) > 1 else 4 + MOST_BEND * length / 2
    reach = int(most_bend * 2 / 3 + 2 * slack) + 8
    profiles = _profiles(image, centre + stations * half, way, reach)
    terms = _best_parabola(profiles, stations, slack, most_bend)
    if terms is None:
        return None
    terms, error = _refined(profiles, stations, terms)

    def path(at: NDArray[Any]) -> Positions:
        return np.asarray(centre + at * half + 1j * way * (terms @ _shapes(at)))

    def station(places: Positions) -> Floats:
        return np.asarray(((places - centre) / half).real)

    middles = pieces.mean(axis=1)
    if (np.abs(path(station(middles)) - middles) > 4 + abs(terms[2]) * (lengths / length) ** 2).any():
        return None
    signs = np.array([-1.0, 1.0])
    tips = np.column_stack([path(signs * (1 - 2 * _END_PIXELS / length)), path(signs)])
    fitted = fit_trails(image, tips, np.zeros(2, bool))
    reached = station(fitted.ends[:, 1])
    # A straight piece that has run far on has left the curve.
    reached = np.where(np.abs(reached - signs) * abs(half) < _END_PIXELS, reached, signs)
    ends = clip_to_frame(path(reached), image.shape)
    cut = bool((clip_to_frame(ends + 4 * signs * way, image.shape) != ends + 4 * signs * way).any())
    middle = complex(path(reached.mean(keepdims=True))[0])
    return Arc(ends, middle, cut, max(float(np.minimum(fitted.along_error, 6).mean()), 1), error)


def _shapes(stations: NDArray[Any]) -> Floats:
    """Return a shift, a tilt and a bend of one pixel, at stations from -1 to 1. They are orthogonal."""
    return np.stack([np.ones_like(stations), stations, 1 / 3 - stations**2])


def _profiles(image: NDArray[Any], middles: Positions, way: complex, reach: int) -> Floats:
    """Return each block's light across the trail, in sigmas, with stars clipped to the trail's level."""
    along, across = np.arange(_BLOCK_PIXELS) - (_BLOCK_PIXELS - 1) / 2, np.arange(-reach - 1, reach + 2)
    grid = (way * (along[:, None] + 1j * across)).astype(np.complex64) + middles.astype(np.complex64)[
        :, None, None
    ]
    rows, columns = (
        np.rint(part).astype(np.intp).clip(0, side - 1)
        for part, side in zip((grid.imag, grid.real), image.shape, strict=True)
    )
    light = image[rows, columns].mean(axis=1)
    light = light[:, :-2] + 2 * light[:, 1:-1] + light[:, 2:]
    light -= np.median(light, axis=1, keepdims=True)
    light /= max(1.48 * float(np.median(np.abs(light))), 0.1)
    level = max(float(np.median(light.max(axis=1))), 4)
    return np.asarray(light.clip(-3, level))


def _best_parabola(profiles: Floats, stations: Floats, slack: float, most_bend: float) -> Floats | None:
    """Return the shift, tilt and bend that gather the most light, or None if a straight line does as well."""
    step, reach = max(1.5, slack / 5), profiles.shape[1] // 2
    sideways, bends = (step * np.arange(-(most // step), most // step + 1) for most in (slack, most_bend))
    shift, tilt, bend = _shapes(stations).astype(np.float32)
    firsts = np.arange(_BLOCKS) * profiles.shape[1] + reach + 0.5
    lines = (firsts + sideways[:, None, None] * shift + sideways[:, None] * tilt).astype(np.float32)
    paths = lines + (bends[:, None] * bend).astype(np.float32)[:, None, None]
    light = profiles.ravel()[paths.astype(np.intp)]
    sums = light.sum(axis=3)
    best = np.unravel_index(sums.argmax(), sums.shape)
    nearly_straight = np.abs(bends) < _LEAST_BEND
    straight = sums[nearly_straight].max()
    if sums.max() < max(_LEAST_GAIN * straight, straight + _GAIN_SIGMAS * np.sqrt(_BLOCKS)):
        return None
    # A curve can always gather more stars, or a part of another trail, but then it is not lit all along.
    quarters = np.median(light[best].reshape(4, -1), axis=1)
    if quarters.min() < max(_LIT_SIGMAS, _EVEN * quarters.max()):
        return None
    return np.array([sideways[best[1]], sideways[best[2]], bends[best[0]]])


def _refined(profiles: Floats, stations: Floats, terms: Floats) -> tuple[Floats, float]:
    """Return the parabola through the blocks' centroids, by least squares, and the error of its middle."""
    across, shapes = np.arange(profiles.shape[1]) - profiles.shape[1] // 2, _shapes(stations)
    for _ in range(3):
        offsets = across - (terms @ shapes)[:, None]
        light = profiles.clip(0) * np.exp(-(offsets**2) / 12)
        totals = light.sum(axis=1) + 1e-9
        misses, weights = (light * offsets).sum(axis=1) / totals, np.sqrt(totals / totals.sum())
        terms = terms + np.linalg.lstsq((shapes * weights).T, misses * weights, rcond=None)[0]
    return terms, float(np.hypot(np.linalg.norm(misses * weights) / 2, _LEAST_ERROR))
