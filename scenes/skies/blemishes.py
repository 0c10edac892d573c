"""Charge that never passed the optics, and that looks like a point or a streak."""

import numpy as np

from ...host.imaging.geometry import to_columns
from ..draws import log_uniform
from ..optics import draw_trails, gaussian_psf
from .exposure import Image

_RAY_LINKS = 6
_TAIL = 80  # pixels


def add_cosmic_rays(light: Image, rng: np.random.Generator, count: int, noise: float) -> None:
    """Add the long tracks of particles: sharper than any star, uneven, and often bent."""
    starts = rng.uniform(0, light.shape[1], count) + 1j * rng.uniform(0, light.shape[0], count)
    lengths = log_uniform(rng, 3, 70, (count, 1))
    bends = rng.normal(0, 0.5, (count, _RAY_LINKS)) * (rng.random((count, 1)) < 0.4)
    steps = np.exp(1j * (rng.uniform(0, 2 * np.pi, (count, 1)) + bends.cumsum(axis=1))) * lengths / _RAY_LINKS
    ends = starts[:, None] + steps.cumsum(axis=1)
    links = to_columns(np.column_stack([(ends - steps).ravel(), ends.ravel()]))
    deposits = np.repeat(noise * log_uniform(rng, 5, 600, (count, 1)) * lengths / _RAY_LINKS, _RAY_LINKS)
    draw_trails(light, links, deposits, gaussian_psf(rng.uniform(0.1, 0.3)), faintest=noise / 10,
                flicker=rng.gamma(2, 0.5, 509))  # fmt: skip


def add_hot_clusters(light: Image, rng: np.random.Generator, count: int, noise: float) -> None:
    """Add pairs and squares of hot pixels, which have no wings."""
    for row, column in rng.integers(light.shape, size=(count, 2)):
        cluster = light[row : row + rng.integers(1, 3), column : column + rng.integers(1, 3)]
        cluster += noise * log_uniform(rng, 10, 500) * rng.uniform(0.3, 1, cluster.shape)


def add_readout_tails(light: Image, rng: np.random.Generator, noise: float) -> None:
    """Let the brightest pixels leave a fading tail along their column or row, as a worn CCD does."""
    turned = np.rot90(light, int(rng.integers(4)))
    excess = turned - np.median(light[::16, ::16])
    tail = log_uniform(rng, 0.003, 0.05) * np.exp(-np.arange(_TAIL) / log_uniform(rng, 3, 30))
    bright = np.argwhere(excess > 100 * noise)
    for row, column in rng.permutation(bright)[:300]:
        below = turned[row + 1 : row + 1 + _TAIL, column]
        below += min(excess[row, column], 3000 * noise) * tail[: len(below)]
