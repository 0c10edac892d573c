"""What a wide camera sees besides the sky: clouds, the Moon, a skyline with trees, and its lens's rim."""

import numpy as np
from scipy.ndimage import gaussian_filter, zoom

from ..draws import log_uniform
from ..optics import draw_trails, gaussian_psf
from .exposure import Image

_COARSE = 4  # smooth patterns are made this many times too small, and then enlarged


def texture(rng: np.random.Generator, shape: tuple[int, ...], slope: float, stretch: float = 1) -> Image:
    """Return a fractal pattern of unit variance. A larger `slope` is smoother, and `stretch` makes wisps."""
    small = [side // _COARSE + 1 for side in shape]
    waves = np.fft.rfftfreq(small[1]) + 1j * np.fft.fftfreq(small[0])[:, None]
    waves = waves * np.exp(1j * rng.uniform(0, np.pi))
    spectrum = (np.hypot(waves.real * stretch, waves.imag) + 0.01) ** -slope
    pattern = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(small)) * spectrum, small)
    enlarged = zoom((pattern / pattern.std()).astype(np.float32), _COARSE, order=1)
    return np.asarray(enlarged[: shape[0], : shape[1]])


def clouds(rng: np.random.Generator, shape: tuple[int, int]) -> Image:
    """Return how much cloud, or nebula, covers each pixel, from 0 to 1."""
    pattern = texture(rng, shape, rng.uniform(1.3, 2.4), log_uniform(rng, 1, 8))
    return np.asarray(((pattern + rng.uniform(-1, 1)) * log_uniform(rng, 0.2, 1)).clip(0, 1), np.float32)


def moon(rng: np.random.Generator, shape: tuple[int, int], noise: float) -> Image:
    """Return the light of the Moon or of a lamp, with its glare and the ring of a reflection."""
    distance, radius = _distances(rng.uniform(-50, np.add(shape, 50)), shape), log_uniform(rng, 4, 60)
    glare = log_uniform(rng, 20, 500) / (1 + (distance / radius) ** 2)
    ghost = (radius * rng.uniform(1, 4) - _distances(rng.uniform(0, shape), shape)).clip(0, 2)
    return np.asarray(noise * (1e4 * (distance < radius) + glare + rng.uniform(0, 3) * ghost), np.float32)


def foreground(rng: np.random.Generator, shape: tuple[int, int]) -> Image:
    """Return how much of each pixel is hidden, from 0 to 1, by the ground or by an all-sky lens's rim."""
    if rng.random() < 0.2:
        radius = log_uniform(rng, 200, 900)
        turn = rng.uniform(0, 2 * np.pi)
        centre = np.divide(shape, 2) + (radius - rng.uniform(50, 250)) * np.array(
            [np.sin(turn), np.cos(turn)]
        )
        return np.asarray(((_distances(centre, shape) - radius) / log_uniform(rng, 1, 12)).clip(0, 1))
    height, width = shape
    corners = np.sort(rng.uniform(0, width, int(rng.integers(2, 14))))
    heights = height * rng.uniform(0.5, 0.95) + rng.normal(0, log_uniform(rng, 2, 50), len(corners))
    skyline = np.interp(np.arange(width), corners, heights) + rng.normal(0, 0.1) * np.arange(width)
    depth = np.arange(height)[:, None] - skyline
    if rng.random() < 0.5:  # trees
        depth = depth + log_uniform(rng, 5, 60) * texture(rng, shape, rng.uniform(0.4, 1.3))
    hidden = depth.clip(0, 1).astype(np.float32)
    poles = rng.uniform(0, (width, height, width, height), (int(rng.integers(4)), 4))
    sigma = log_uniform(rng, 0.5, 3)
    draw_trails(hidden, poles, np.hypot(*(poles[:, :2] - poles[:, 2:]).T) * 3 * sigma, gaussian_psf(sigma),
                faintest=0.02)  # fmt: skip
    hidden = gaussian_filter(hidden.clip(0, 1), log_uniform(rng, 0.5, 3))
    # An all-sky camera has the ground on any side.
    return np.ascontiguousarray(np.rot90(hidden, int(rng.integers(4)) if height == width else 0))


def _distances(centre: np.ndarray, shape: tuple[int, int]) -> Image:
    """Return each pixel's distance from a centre, which is a row and a column."""
    down, across = (
        (np.arange(side) - middle).astype(np.float32) for side, middle in zip(shape, centre, strict=True)
    )
    return np.asarray(np.hypot(down[:, None], across))
