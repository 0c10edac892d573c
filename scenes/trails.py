"""Trails that are not plain segments: satellites as real cameras see them, and stars that wheel."""

import numpy as np
from numpy.typing import NDArray

from ..host.imaging.geometry import clip_segments, from_columns, to_columns
from .draws import log_uniform, segments
from .optics import FWHM_SIGMAS, Psf, draw_trails

Floats = NDArray[np.float64]

_WIDEST = 12.0  # pixels, at half the peak
_LINK = 2.0  # the length of the straight links that a wobbling trail is drawn as


def add_satellite_trails(
    light: NDArray[np.float32], rng: np.random.Generator, count: int, noise: float, psf: Psf
) -> Floats:
    """Draw trails from 10 pixels long to the whole frame, and return each one's visible ends and peak."""
    lengths = _mostly_under(rng, 10, 150, 2 * max(150, *light.shape), count)
    angles = rng.uniform(0, np.pi, count)
    # A trail along a row looks like a band, and one down a column like blooming too, so those need practice.
    aligned = (rng.random(count) < 0.65) * np.pi / 2 + rng.normal(0, 0.012, count)
    angles = np.where(rng.random(count) < 0.2, aligned, angles)
    trails = to_columns(clip_segments(from_columns(segments(rng, light.shape, lengths, angles)), light.shape))
    peaks = noise * _mostly_under(rng, 1, 12, 1500, count)
    for trail, peak in zip(trails, peaks, strict=True):
        _draw_satellite(light, rng, trail, peak, noise, psf)
    return np.column_stack([trails, peaks])


def _mostly_under(rng: np.random.Generator, low: float, usual: float, high: float, count: int) -> Floats:
    lesser, greater = log_uniform(rng, low, usual, count), log_uniform(rng, usual, high, count)
    return np.where(rng.random(count) < 0.6, lesser, greater)


def _draw_satellite(
    light: NDArray[np.float32], rng: np.random.Generator, trail: Floats, peak: float, noise: float, psf: Psf
) -> None:
    span = trail[2:] - trail[:2]
    length = max(float(np.hypot(*span)), 1e-6)
    if length > 50 and rng.random() < 0.3:  # a low satellite is out of focus
        blur = rng.uniform(0.8, min(_WIDEST, length / 10) / FWHM_SIGMAS)
        psf = np.column_stack([psf[:, 0], np.hypot(psf[:, 1:3], blur), psf[:, 3:]])
    along = np.linspace(0, length, int(length / _LINK) + 2)
    aside, brightness = np.zeros(len(along)), np.ones(len(along) - 1)
    if rng.random() < 0.35:
        for period in log_uniform(rng, 6, 200, 3):
            aside += rng.uniform(0, 0.7) * np.sin(2 * np.pi * (along / period + rng.random()))
        brightness *= np.exp(rng.normal(0, rng.uniform(0, 0.25), len(brightness)))
    if length > 40 and rng.random() < 0.25:  # it tumbles
        wave = np.sin(np.pi * (along[1:] / log_uniform(rng, 8, min(length / 3, 120)) + rng.random())) ** 2
        floor = max(rng.uniform(-0.3, 0.6), 0)
        brightness *= floor + (1 - floor) * wave ** log_uniform(rng, 0.4, 2)
    knots = trail[:2] + (along[:, None] * span + aside[:, None] * (-span[1], span[0])) / length
    ridge_share = (psf[:, 0] / (2.5 * np.hypot(psf[:, 1:3].mean(axis=1), 0.29))).sum()
    fluxes = brightness * peak / ridge_share * along[1]
    draw_trails(light, np.hstack([knots[:-1], knots[1:]]), fluxes, psf, faintest=noise / 50)


def wheel(stars: Floats, rng: np.random.Generator, shape: tuple[int, int], links: int) -> Floats:
    """Bend parallel trails into arcs about a pole outside the frame, each of `links` segments."""
    span = stars[0, 2:] - stars[0, :2]
    radius = max(shape) * log_uniform(rng, 0.9, 8)
    pole = np.array(shape[::-1]) / 2 + rng.choice([-1, 1]) * radius * span[::-1] * (1, -1) / np.hypot(*span)
    middles = ((stars[:, :2] + stars[:, 2:]) / 2 - pole) @ (1, 1j)
    knots = middles[:, None] * np.exp(1j * np.linspace(-0.5, 0.5, links + 1) * np.hypot(*span) / radius)
    points = np.stack([knots.real, knots.imag], axis=2) + pole
    return np.concatenate([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 4)
