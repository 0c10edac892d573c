"""Seeded runs of frames from one camera, and the truth about the targets that move through them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ..host.errors import check_name
from .draws import log_uniform
from .mixes import MIXES, Conditions
from .optics import draw_trails, peak_pixels
from .simulator import Scene

Places = NDArray[np.complex128]

#: The time, in UTC, from which a written sequence counts.
START = datetime(2026, 1, 1)
#: How far each kind of mount strays from where it should point, as a σ in pixels, anew for each frame.
MOUNTS = {"steady": 0.0, "jittering": 3.0, "wandering": 30.0}
#: A point target trails by up to 4 px in an exposure, and this share of them keep still.
_POINT_LENGTH, _STILL_SHARE = 4.0, 0.3
_STREAK_LENGTHS = (15.0, 35.0)


@dataclass(frozen=True)
class Exposure(Scene):
    """One frame of a simulated sequence.

    `identities` number the targets in view. `time` is from any origin, and `pointing` is the mount's error in
    pixels.
    """

    identities: NDArray[np.intp]
    time: float
    pointing: complex


def simulate_sequence(
    seed: int | Sequence[int],
    *,
    frames: int = 5,
    mix: str = "camera",
    task: str = "points",
    mount: str = "steady",
    targets: int = 8,
    snrs: tuple[float, float] = (2, 10),
    width: int = 512,
    height: int = 512,
) -> Iterator[Exposure]:
    """Yield frames at uneven steps, with stars that drift as they trail, and hot pixels that stay in place.

    Times are in exposures. Each target has a steady velocity and a peak SNR from `snrs`, and is in view
    half way through.
    """
    check_name("mount", mount, MOUNTS)
    rng, shape = np.random.default_rng(seed), (height, width)
    conditions = MIXES[mix](rng, shape, "points", 1)
    times = np.cumsum(rng.uniform(1.1, 2) * rng.uniform(1, 1.6, frames))
    times -= times[frames // 2]
    pointings = rng.normal(0, MOUNTS[mount], (frames, 2)) @ (1, 1j)
    star_velocity = conditions.star_length * np.exp(2j * np.pi * rng.random())
    stars, star_fluxes = _star_field(rng, conditions, star_velocity, times, 4 * MOUNTS[mount])

    places = rng.uniform(0, (width - 1, height - 1), (targets, 2)) @ (1, 1j)
    speeds = rng.uniform(0, _POINT_LENGTH, targets) * (rng.random(targets) > _STILL_SHARE)
    speeds = speeds if task == "points" else rng.uniform(*_STREAK_LENGTHS, targets)
    velocities = speeds * np.exp(2j * np.pi * rng.random(targets))
    psf, sensor = conditions.psf, replace(conditions.sensor, hot_pixels=np.zeros(0), blank_border=0)
    fluxes = (
        log_uniform(rng, *snrs, targets) * conditions.noise / peak_pixels(_trails(places, velocities), psf)
    )

    background = conditions.sky.copy()
    hot = conditions.sensor.hot_pixels
    background.flat[rng.integers(background.size, size=len(hot))] += hot
    faintest = 0.02 * conditions.noise
    for time, pointing in zip(times.tolist(), pointings.tolist(), strict=True):
        light, now = background.copy(), stars + star_velocity * time + pointing
        near = _in_view(now, shape, margin=conditions.star_length / 2 + 10)
        trails = _trails(now[near], star_velocity)
        draw_trails(light, trails, star_fluxes[near], psf, faintest=faintest, flicker=conditions.flicker)
        now = places + velocities * time + pointing
        seen = np.flatnonzero(_in_view(now, shape, margin=0))
        trails = _trails(now[seen], velocities[seen])
        draw_trails(light, trails, fluxes[seen], psf, faintest=faintest)
        sky = conditions.sky[now[seen].imag.round().astype(int), now[seen].real.round().astype(int)]
        peak_snr = fluxes[seen] * peak_pixels(trails, psf) / np.sqrt(sensor.variance(sky))
        yield Exposure(sensor.read_out(light, rng), np.column_stack([trails, peak_snr]), seen, time, pointing)


def _star_field(
    rng: np.random.Generator,
    conditions: Conditions,
    velocity: complex,
    times: NDArray[np.float64],
    slack: float,
) -> tuple[Places, NDArray[np.float64]]:
    """Return star positions and fluxes for the strip of sky that drifts through, as dense as in one frame."""
    height, width = conditions.sky.shape
    half_width = np.hypot(width, height) / 2 + slack
    half_length = half_width + abs(velocity) * (np.abs(times).max() + 0.5)
    count = int(len(conditions.star_fluxes) * 4 * half_length * half_width / (width * height))
    strip = rng.uniform(-1, 1, (count, 2)) @ (half_length, 1j * half_width)
    return complex(width, height) / 2 + strip * velocity / abs(velocity), rng.choice(
        conditions.star_fluxes, count
    )


def _trails(
    middles: NDArray[np.complexfloating], velocities: NDArray[np.complexfloating] | complex
) -> NDArray[np.float64]:
    return np.column_stack([middles - velocities / 2, middles + velocities / 2]).view(np.float64)


def _in_view(places: Places, shape: tuple[int, int], margin: float) -> NDArray[np.bool_]:
    inside = [
        (part > -margin) & (part < side - 1 + margin)
        for part, side in zip((places.imag, places.real), shape, strict=True)
    ]
    return inside[0] & inside[1]
