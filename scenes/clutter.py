"""Light that is neither a star's image nor a target, and that a streak detector must pass over."""

import numpy as np
from numpy.typing import NDArray

from .draws import log_uniform
from .optics import Psf, draw_trails

Image = NDArray[np.float32]


def add_galaxies(
    light: Image,
    rng: np.random.Generator,
    count: int,
    noise: float,
    psf: Psf,
    *,
    radii: tuple[float, float] = (1, 16),
    ratios: tuple[float, float] = (0.13, 1),
    bulges: float = 1,
) -> None:
    """Add galaxies to `light`: exponential discs at any tilt. About a share `bulges` of them have a bulge.

    `radii` is the range of their scale lengths, in pixels, and `ratios` that of the ratio of their axes.
    """
    blur = psf[0, 1]
    for _ in range(count):
        radius = log_uniform(rng, *radii)
        long, short = np.hypot(radius, blur), np.hypot(radius * rng.uniform(*ratios), blur)
        angle, bulge = rng.uniform(0, np.pi), max(rng.uniform(3 - 3 / bulges, 3), 0)
        window, x, y = _around(light, rng.uniform(0, light.shape[::-1]), 8 * long)
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        disc = np.exp(0.5 - np.sqrt((along / long) ** 2 + (across / short) ** 2 + 0.25))
        window += noise * log_uniform(rng, 1, 60) * (disc + bulge * np.exp(-(x**2 + y**2) / short**2))


def add_bright_stars(
    light: Image, rng: np.random.Generator, count: int, noise: float, psf: Psf, *, overhang: float = 10
) -> None:
    """Add bright stars to `light`, with halos and, if there is a spider, diffraction spikes that fade out.

    A star may lie up to `overhang` pixels outside the frame.
    """
    # Real spiders favour some angles, but a network taught that goes blind to trails at those angles.
    vanes, first_angle = int(rng.choice([0, 1, 2, 2, 2, 3])), rng.uniform(0, np.pi)
    angles = first_angle + np.pi * np.arange(2 * vanes) / max(vanes, 1)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    blur = psf[0, 1]
    for _ in range(count):
        centre = rng.uniform(-overhang, np.add(light.shape[::-1], overhang))
        brightness = log_uniform(rng, 300, 3e5)
        core = blur * rng.uniform(1.5, 4)
        window, x, y = _around(light, centre, min(core * brightness**0.4, 200))
        window += noise * brightness / 10 * (1 + (x**2 + y**2) / core**2) ** -rng.uniform(1.3, 2)
        draw_trails(light, np.tile(centre, (1, 2)), np.array([noise * brightness * 6 * blur**2]), psf,
                    faintest=noise / 20)  # fmt: skip
        radii = np.geomspace(2 * core, 2 * core * np.sqrt(brightness) / rng.uniform(3, 12), 14)
        ridges = noise * 0.5 * (radii[-1] / radii[:-1]) ** 2
        knots = centre + directions[:, None] * radii[:, None]
        spikes = np.concatenate([knots[:, :-1], knots[:, 1:]], axis=2).reshape(-1, 4)
        fluxes = np.tile(ridges * np.diff(radii) * 2.5 * blur, len(angles))
        draw_trails(light, spikes, fluxes, psf, faintest=noise / 20)


def add_edge_glow(light: Image, rng: np.random.Generator, noise: float) -> None:
    """Add a bright or dark band along one edge, as amplifiers, overscan and mosaics leave."""
    turned = np.rot90(light, int(rng.integers(4)))
    depth = np.arange(len(turned), dtype=np.float32)[:, None] / log_uniform(rng, 1, 25)
    profile = np.exp(-depth) if rng.random() < 0.6 else depth < 1
    turned += noise * log_uniform(rng, 2, 500) * rng.choice([1, 1, -1]) * profile
    if rng.random() < 0.5:  # the band lies behind some rows that got no light
        dark = rng.integers(1, min(30, len(turned)))
        turned[dark:] += (turned[:-dark] - turned[dark:]).mean(axis=1, keepdims=True)
        turned[:dark] = 0
    light.clip(0, out=light)


def _around(light: Image, centre: NDArray[np.float64], reach: float) -> tuple[Image, Image, Image]:
    """Return a view of the pixels within `reach` of the centre, and their offsets from it in x and y."""
    left, top = np.maximum(centre - reach, 0).astype(int)
    right, bottom = np.maximum(centre + reach + 1, 0).astype(int)
    window = light[top:bottom, left:right]
    x = np.arange(window.shape[1], dtype=np.float32) + np.float32(left - centre[0])
    y = np.arange(window.shape[0], dtype=np.float32) + np.float32(top - centre[1])
    return window, x, y[:, None]
