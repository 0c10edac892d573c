"""Seeded telescope frames and the truth about their targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..host.errors import SkySieveError, check_name
from .draws import segments
from .mixes import MIXES, TARGET_LENGTHS, Conditions
from .optics import draw_trails, peak_pixels
from .trails import add_satellite_trails, wheel

MIN_SIDE, MAX_SIDE = 16, 8192
_ARC_LINK = 25  # pixels


@dataclass(frozen=True)
class Scene:
    """A frame's pixels and its `targets`, with a row of x1, y1, x2, y2 and peak SNR for each."""

    pixels: NDArray[np.uint16]
    targets: NDArray[np.float64]


def simulate(
    seed: int | Sequence[int],
    *,
    mix: str = "paper",
    task: str = "points",
    width: int = 512,
    height: int = 512,
    crowding: float = 1.0,
    brightest_star_gain: float = 1.0,
) -> Scene:
    """Draw one scene. `crowding` multiplies the number of targets."""
    check_name("mix", mix, MIXES)
    check_name("task", task, TARGET_LENGTHS)
    check_sides(width, height)
    rng = np.random.default_rng(seed)
    return render(MIXES[mix](rng, (height, width), task, crowding), rng, brightest_star_gain)


def check_sides(width: int, height: int) -> None:
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise SkySieveError(f"a scene's sides must be from {MIN_SIDE} to {MAX_SIDE}, not {width}x{height}")


def render(conditions: Conditions, rng: np.random.Generator, brightest_star_gain: float = 1.0) -> Scene:
    """Place the stars and targets of these conditions, and read the frame out."""
    shape = (conditions.sky.shape[0], conditions.sky.shape[1])
    light, psf, sensor = conditions.sky + conditions.clutter, conditions.psf, conditions.sensor
    faintest = 0.02 * float(np.sqrt(sensor.variance(float(light.min()))))

    lengths = np.full(len(conditions.star_fluxes), conditions.star_length)
    stars = segments(rng, shape, lengths, rng.uniform(0, np.pi), overhang=conditions.star_length / 2)
    fluxes = conditions.star_fluxes
    fluxes = np.where(fluxes == fluxes.max(initial=0), fluxes * brightest_star_gain, fluxes)
    if conditions.stars_wheel and len(stars):
        links = int(conditions.star_length / _ARC_LINK) + 1
        stars, fluxes = wheel(stars, rng, shape, links), np.repeat(fluxes / links, links)
    draw_trails(light, stars, fluxes, psf, faintest=faintest, flicker=conditions.flicker)

    angles = rng.uniform(0, np.pi, len(conditions.target_lengths))
    targets = segments(rng, shape, conditions.target_lengths, angles)
    headroom = (sensor.full_well - sensor.dark_current - light).clip(0)
    peaks = conditions.target_fluxes * peak_pixels(targets, psf)
    draw_trails(light, targets, conditions.target_fluxes, psf, faintest=faintest)
    if conditions.satellite_trails:
        trails = add_satellite_trails(light, rng, conditions.satellite_trails, conditions.noise, psf)
        targets, peaks = np.vstack([targets, trails[:, :4]]), np.append(peaks, trails[:, 4])
    x, y = np.rint((targets[:, :2] + targets[:, 2:]) / 2).astype(int).T
    peaks = np.minimum(peaks, headroom[y, x])

    pixels = sensor.read_out(light, rng)
    blanked = (pixels[y, x] == 0) & (sensor.blank_border > 0)
    # The noise is the sky's: a target that crosses a star's trail is still one to find.
    peak_snr = np.where(blanked, 0, peaks / np.sqrt(sensor.variance(conditions.sky[y, x])))
    return Scene(pixels, np.column_stack([targets, peak_snr]))
