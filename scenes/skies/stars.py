"""Fields of stars: points, straight trails, arcs about a pole, or the curls of a drifting mount."""

from dataclasses import dataclass

import numpy as np

from ...host.imaging.geometry import Floats, Positions
from ..draws import log_uniform, per_tile

#: Stars that trail less than this, in pixels, cannot be told from a satellite that is a point.
SHORTEST_TRAIL = 7.0
_LINK = 14  # pixels
_PLAIN_TRAILS = 45  # in 512² pixels


@dataclass(frozen=True)
class Stars:
    """Each star's path, as a row of x + iy, and its peak SNR. `shares` divides its light among the links."""

    paths: Positions
    snrs: Floats
    length: float
    shares: Floats


def point_stars(rng: np.random.Generator, shape: tuple[int, int]) -> Stars:
    """Draw the stars of a mount that follows them more or less well. Some are double, or in a cluster."""
    places = _scattered(rng, shape, per_tile(rng, log_uniform(rng, 8, 9000), shape) + 1, 5)
    if rng.random() < 0.12:
        members = int(log_uniform(rng, 50, 3000))
        radii = log_uniform(rng, 8, 80) * rng.exponential(1, members)
        places = np.append(places, places[0] + radii * _directions(rng, members))
    snrs = ((1 - rng.random(len(places))) ** -rng.uniform(0.8, 1.8) * log_uniform(rng, 0.8, 4)).clip(max=1e5)
    pairs = rng.integers(len(places), size=min(len(places) // 4, 40))
    # Bright pairs are those that pass for short streaks.
    snrs[pairs[::3]] = np.maximum(snrs[pairs[::3]], log_uniform(rng, 10, 300, len(pairs[::3])))
    companions = places[pairs] + rng.uniform(2, 11, len(pairs)) * _directions(rng, len(pairs))
    places = np.append(places, companions)
    snrs = np.append(snrs, snrs[pairs] * log_uniform(rng, 0.15, 1.2, len(pairs)))
    length = rng.uniform(0.5, SHORTEST_TRAIL - 1) if rng.random() < 0.25 else 0.01
    paths = places[:, None] + length * _directions(rng, 1) * np.array([-0.5, 0.5])
    return Stars(paths, snrs, length, np.ones(1))


def trailed_stars(rng: np.random.Generator, shape: tuple[int, int]) -> Stars:
    length = log_uniform(rng, SHORTEST_TRAIL, 45) if rng.random() < 0.66 else log_uniform(rng, 45, 350)
    span = (shape[0] + int(length), shape[1] + int(length))
    count = per_tile(rng, max(log_uniform(rng, 100, 5000) * min(1.5, 20 / length), 45), span) + 1
    places = _scattered(rng, shape, count, length / 2)
    faintest = log_uniform(rng, 0.2, 0.6) if count > 600 else log_uniform(rng, 0.5, 4)
    snrs = (faintest * (1 - rng.random(count)) ** -rng.uniform(0.7, 1.7)).clip(max=2e4)
    # If few trails were plain to see, the network would learn that a lone streak may be a star.
    plain = min(per_tile(rng, _PLAIN_TRAILS * min(1, 60 / length), span), count)
    snrs[:plain] = np.maximum(snrs[:plain], log_uniform(rng, 3, 30, plain))
    kind, heading = rng.random(), _directions(rng, 1)
    if kind < 0.62:
        return Stars(places[:, None] + length * heading * np.array([-0.5, 0.5]), snrs, length, np.ones(1))
    links = int(length / _LINK) + 3
    if kind < 0.8:
        radius = max(shape) * log_uniform(rng, 0.8, 8)
        pole = complex(*shape[::-1]) / 2 + radius * heading
        turns = np.exp(1j * np.linspace(-0.5, 0.5, links + 1) * length / radius)
        return Stars(pole + (places[:, None] - pole) * turns, snrs, length, np.full(links, 1 / links))
    # A drifting mount draws one curl with every star, brighter where it lingers.
    bends = np.cumsum(rng.normal(rng.normal(0, 1), rng.uniform(0, 3), links)) / links
    path = np.append(0, np.cumsum(heading * np.exp(1j * bends) * length / links))
    shares = np.exp(np.cumsum(rng.normal(0, rng.uniform(0, 1.2) / np.sqrt(links), links)))
    return Stars(places[:, None] + path - path.mean(), snrs, length, shares / shares.sum())


def _scattered(rng: np.random.Generator, shape: tuple[int, int], count: int, overhang: float) -> Positions:
    x, y = (rng.uniform(-overhang, side + overhang, count) for side in shape[::-1])
    return np.asarray(x + 1j * y)


def _directions(rng: np.random.Generator, count: int) -> Positions:
    return np.exp(2j * np.pi * rng.random(count))
