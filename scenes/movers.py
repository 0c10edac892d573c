"""Seeded sequences in which satellites move among point stars, as video and sidereal mounts see them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..host.errors import SkySieveError, check_name
from ..host.imaging.geometry import clip_to_frame, to_columns
from .draws import log_uniform, per_tile
from .mixes import sidereal
from .optics import draw_trails, peak_pixels
from .sequences import Exposure
from .simulator import check_sides

#: For each kind of camera: the seconds between frames; the stars' steady drift and their jitter, in pixels a
#: frame; and the range of the satellites' speeds, in pixels a frame.
CAMERAS = {
    "video": (0.04, 0.02, 0.05, (0.3, 8.0)),
    "sidereal": (10.0, 1.5, 2.0, (3.0, 20.0)),
}
_MOST_FRAMES = 100_000
_MOST_STARS = 3000  # in 512² pixels
#: A satellite trails by this share of its step, and crosses the frame in at most this many frames.
_DUTY, _LONGEST_PASS = 0.4, 2000
#: A path turns by up to this many radians for each pixel, and the stars by this many for each of their drift.
_CURVATURE, _FIELD_ROTATION = 2e-4, 1e-4
#: This share of a video's satellites are dark for part of a period, in this range of frames.
_BLINKING, _PERIODS = 0.25, (10, 50)


def simulate_movers(
    seed: int | Sequence[int],
    *,
    frames: int,
    camera: str = "video",
    targets: int | None = None,
    snrs: tuple[float, float] = (3, 30),
    width: int = 512,
    height: int = 512,
) -> Iterator[Exposure]:
    """Yield frames whose `time` is in seconds, with stars that drift and hot pixels that stay in place.

    Each target has a peak SNR from `snrs`. By default there are 6, and one more for each 100 frames.
    """
    check_name("camera", camera, CAMERAS)
    check_sides(width, height)
    if not 1 <= frames <= _MOST_FRAMES:
        raise SkySieveError(f"a sequence must have from 1 to {_MOST_FRAMES:,} frames, not {frames:,}")
    interval, drift, jitter, speeds = CAMERAS[camera]
    rng, shape, size = np.random.default_rng(seed), (height, width), np.array([width, height])
    conditions = sidereal(rng, shape, "points", 1)
    psf, noise, middle = conditions.psf, conditions.noise, complex(*size) / 2
    sensor = replace(conditions.sensor, hot_pixels=np.zeros(0), dead_pixels=0, bad_columns=0, blank_border=0)
    background, hot = conditions.sky.copy(), conditions.sensor.hot_pixels
    background.flat[rng.integers(background.size, size=len(hot))] += hot
    star_fluxes = conditions.star_fluxes[: per_tile(rng, _MOST_STARS, shape)]
    # The field repeats, so that no drift runs out of stars.
    period, heading = 1.2 * size, np.exp(2j * np.pi * rng.random())
    stars = rng.uniform(0, period, (len(star_fluxes), 2))

    count = 6 + frames // 100 if targets is None else targets
    places, crossings = (
        rng.uniform(0.15 * size, 0.85 * size, (count, 2)) @ (1, 1j),
        rng.uniform(0.3, 0.7, count),
    )
    crossings = frames * (rng.random(count) if frames > _LONGEST_PASS else crossings)
    velocities = log_uniform(rng, *speeds, count) * np.exp(2j * np.pi * rng.random(count))
    turns = rng.uniform(-_CURVATURE, _CURVATURE, count) * np.abs(velocities)
    halves = np.outer(velocities, [-_DUTY / 2, _DUTY / 2])
    peak_snrs = log_uniform(rng, *snrs, count)
    fluxes = peak_snrs * noise / peak_pixels(to_columns(places[:, None] + halves), psf)
    periods = np.where(
        (rng.random(count) < _BLINKING) & (camera == "video"), rng.uniform(*_PERIODS, count), np.inf
    )
    for index in range(frames):
        pointing = drift * index * heading + complex(*rng.normal(0, jitter, 2))
        rotation = np.exp(1j * _FIELD_ROTATION * drift * index)
        light = background.copy()
        now = ((stars + np.array([pointing.real, pointing.imag])) % period - 0.1 * size) @ (1, 1j)
        now = middle + rotation * (now - middle)
        twinkling = np.exp(rng.normal(0, 0.1, len(now)))
        draw_trails(
            light, to_columns(np.column_stack([now, now])), star_fluxes * twinkling, psf, faintest=noise / 20
        )
        ages = index - crossings
        now = (
            places + velocities * ages * np.exp(0.5j * turns * ages) + pointing - drift * crossings * heading
        )
        now = middle + np.exp(1j * _FIELD_ROTATION * drift * ages) * (now - middle)
        is_lit = (index % periods <= 0.6 * periods) & (np.abs(ages) < _LONGEST_PASS / 2)
        seen = np.flatnonzero(is_lit & (clip_to_frame(now, shape) == now))
        trails = to_columns(now[seen, None] + halves[seen])
        draw_trails(light, trails, fluxes[seen], psf, faintest=noise / 20)
        truth = np.column_stack([trails, peak_snrs[seen]])
        yield Exposure(sensor.read_out(light, rng), truth, seen, index * interval, pointing)
