"""The ranges that scenes are drawn from. Counts are for 512² pixels and grow with the frame's area."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .clutter import add_bright_stars, add_edge_glow, add_galaxies
from .draws import log_uniform, per_tile, smooth_field
from .optics import Psf, gaussian_psf, sigma_for_ensquared_energy
from .sensor import Sensor

TARGET_LENGTHS = {"points": (1.0, 5.0), "streaks": (20.0, 100.0)}
_TARGET_FLUXES = {"points": (10.0, 1e4), "streaks": (1e2, 1e5)}


def are_points(targets: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which rows of x1, y1, x2 and y2 are points. Truth files round their coordinates."""
    return np.asarray(np.hypot(*(targets[:, 2:4] - targets[:, :2]).T) <= TARGET_LENGTHS["points"][1] + 0.01)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """One exposure's sky, optics and sensor. Light is in electrons, lengths in pixels."""

    sky: NDArray[np.float32]
    psf: Psf
    sensor: Sensor
    star_fluxes: NDArray[np.float64]
    star_length: float
    target_fluxes: NDArray[np.float64]
    target_lengths: NDArray[np.float64]
    flicker: NDArray[np.float64] | None = None
    stars_wheel: bool = False
    #: The number of trails of varied length, width and brightness, besides the plain targets.
    satellite_trails: int = 0
    clutter: NDArray[np.float32] | float = 0.0

    @property
    def noise(self) -> float:
        return float(np.sqrt(self.sensor.variance(float(self.sky.mean()))))


def paper(rng: np.random.Generator, shape: tuple[int, int], task: str, crowding: float) -> Conditions:
    """Draw the conditions of a scene of Merry, Ossorgin and Mekus.

    docs/training.md lists what we chose where they are silent.
    """
    exposure = log_uniform(rng, 0.7, 1.4)
    seeing = rng.uniform(0, 0.2)
    stray_light = log_uniform(rng, 10, 1e4) * exposure
    hills = np.sqrt(stray_light) * smooth_field(rng, shape, log_uniform(rng, 100, 500))
    # The variance of stray light can be read as that of its shot noise or of its pattern, so draw both.
    is_pattern = rng.random() < 0.5
    sky = hills - hills.min() if is_pattern else stray_light + rng.random() * hills
    targets = per_tile(rng, rng.uniform(50, 200) * crowding, shape)
    return Conditions(
        sky=sky.clip(0).astype(np.float32),
        psf=gaussian_psf(np.hypot(sigma_for_ensquared_energy(rng.uniform(0.05, 0.6)), seeing)),
        sensor=Sensor(
            dark_current=log_uniform(rng, 10, 1e4) * exposure,
            band_variance=log_uniform(rng, 10, 1e3),
            row_share=rng.uniform(0.2, 0.8),
            hot_pixels=log_uniform(rng, 10, 1e6, per_tile(rng, log_uniform(rng, 10, 1e3), shape)),
        ),
        star_fluxes=log_uniform(rng, 10, 1e6, per_tile(rng, rng.uniform(100, 1000), shape)) * exposure,
        star_length=rng.uniform(10, 50),
        target_fluxes=log_uniform(rng, *_TARGET_FLUXES[task], targets) * exposure,
        target_lengths=rng.uniform(*TARGET_LENGTHS[task], targets),
    )


def _real_camera(rng: np.random.Generator, shape: tuple[int, int], task: str, crowding: float) -> Conditions:
    """Draw a real camera's conditions.

    Brightness is relative to the noise, so that every sensor gets targets worth finding.
    """
    level = log_uniform(rng, 20, 2e4)
    sensor = camera_sensor(rng, shape, level)
    noise = float(np.sqrt(sensor.variance(level)))
    psf = camera_psf(rng)
    width = _psf_width(psf)

    star_length = log_uniform(rng, 8, 45) if rng.random() < 0.85 else log_uniform(rng, 45, 250)
    stars = per_tile(rng, log_uniform(rng, 300, 6000) * min(1.5, 20 / star_length), shape)
    # Star counts rise as a power law towards the faint end, down into the noise.
    ridge_snr = (0.2 * (1 - rng.random(stars)) ** -rng.uniform(0.7, 1.7)).clip(max=2e4)

    lengths, peak_snr = camera_targets(rng, shape, task, crowding)
    scintillation = np.convolve(rng.normal(0, 1, 4099), np.hanning(7) / 1.5, "same")
    return Conditions(
        sky=camera_sky(rng, shape, level, noise),
        psf=psf,
        sensor=sensor,
        star_fluxes=ridge_snr * noise * width * star_length,
        star_length=star_length,
        target_fluxes=peak_snr * noise * width * np.hypot(width, lengths),
        target_lengths=lengths,
        flicker=np.exp(rng.choice([0, 0.05, 0.1, 0.2]) * scintillation),
    )


def camera_targets(
    rng: np.random.Generator, shape: tuple[int, int], task: str, crowding: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Draw the lengths, in pixels, and the peak SNRs of a scene's targets."""
    targets = per_tile(rng, rng.uniform(40, 120) * crowding, shape)
    lengths = rng.uniform(*TARGET_LENGTHS[task], targets)
    if task == "points":
        lengths *= np.where(rng.random(targets) < 0.6, rng.uniform(0, 0.3, targets), 1)
    return lengths, np.where(
        rng.random(targets) < 0.8, log_uniform(rng, 1.8, 15, targets), log_uniform(rng, 15, 500, targets)
    )


def camera(rng: np.random.Generator, shape: tuple[int, int], task: str, crowding: float) -> Conditions:
    """Draw the conditions of a real camera, on a mount that lets the stars trail."""
    conditions = _real_camera(rng, shape, task, crowding)
    if task == "points":
        return conditions
    if rng.random() < 0.3:  # a long exposure
        length = log_uniform(rng, 40, 350)
        stars = conditions.star_fluxes[: per_tile(rng, log_uniform(rng, 80, 1200), shape)]
        conditions = replace(
            conditions, star_length=length, star_fluxes=stars * length / conditions.star_length
        )
    conditions = replace(conditions, stars_wheel=rng.random() < 0.4)
    return _with_satellite_trails(conditions, rng, crowding)


def sidereal(rng: np.random.Generator, shape: tuple[int, int], task: str, crowding: float) -> Conditions:
    """Draw the conditions of a real camera, on a mount that follows the stars more or less well."""
    conditions = _real_camera(rng, shape, task, crowding)
    sky, psf = conditions.sky, conditions.psf
    noise = conditions.noise
    peak_snr = 1 - rng.random(per_tile(rng, log_uniform(rng, 20, 12000), shape))
    peak_snr = (peak_snr ** -rng.uniform(0.8, 1.8)).clip(max=3e4)
    drift = log_uniform(rng, 1, 8) if rng.random() < 0.4 else 0.01
    width = _psf_width(psf)
    clutter = sky.copy()
    add_galaxies(clutter, rng, per_tile(rng, log_uniform(rng, 1, 40), shape), noise, psf)
    add_bright_stars(clutter, rng, per_tile(rng, log_uniform(rng, 0.5, 10), shape), noise, psf)
    if rng.random() < 0.5:
        add_edge_glow(clutter, rng, noise)
    conditions = replace(
        conditions,
        star_length=drift,
        star_fluxes=peak_snr * noise * width * np.hypot(width, drift),
        flicker=None,
        clutter=clutter - sky,
    )
    if task == "streaks":
        return _with_satellite_trails(conditions, rng, crowding)
    # A point among point stars is a star.
    return replace(conditions, target_fluxes=np.zeros(0), target_lengths=np.zeros(0))


def _with_satellite_trails(conditions: Conditions, rng: np.random.Generator, crowding: float) -> Conditions:
    trails = per_tile(rng, log_uniform(rng, 3, 40) * crowding, conditions.sky.shape)
    return replace(conditions, target_fluxes=np.zeros(0), target_lengths=np.zeros(0), satellite_trails=trails)


def _psf_width(psf: Psf) -> float:
    """Return the PSF's effective width in pixels, whose square is about a source's flux over its peak."""
    return float(2.5 * np.hypot(psf[0, 1], 0.29) / np.sqrt(psf[0, 0]))


def camera_psf(rng: np.random.Generator) -> Psf:
    sigma = log_uniform(rng, 0.3, 0.7) if rng.random() < 0.5 else log_uniform(rng, 0.7, 2.0)
    stretch = np.exp(rng.normal(0, 0.1))
    halo = rng.uniform(0.05, 0.4)  # seeing and scatter, as in a Moffat profile
    coma = rng.uniform(0, 0.25)  # a lopsided lobe
    halo_sigma = sigma * rng.uniform(1.7, 3)
    return np.array([
        [1 - halo - coma, sigma * stretch, sigma / stretch, 0, 0],
        [halo, halo_sigma, halo_sigma, 0, 0],
        [coma, sigma, sigma, *rng.normal(0, 0.7 * sigma, 2)],
    ])  # fmt: skip


def camera_sky(
    rng: np.random.Generator, shape: tuple[int, int], level: float, noise: float
) -> NDArray[np.float32]:
    radius = log_uniform(rng, 300, 1500)
    y, x = ((np.arange(side) - side * rng.uniform(-0.3, 1.3)).astype(np.float32) / radius for side in shape)
    vignetting = 1 / (1 + np.float32(rng.uniform(0, 0.5)) * (y[:, None] ** 2 + x**2))
    cloud_size = log_uniform(rng, 40, 600)
    clouds = noise * log_uniform(rng, 0.05, 1.5) * cloud_size / 100 * smooth_field(rng, shape, cloud_size)
    return (level * vignetting + clouds).clip(0).astype(np.float32)


def camera_sensor(rng: np.random.Generator, shape: tuple[int, int], level: float) -> Sensor:
    read_variance = log_uniform(rng, 2, 200)
    noise = np.sqrt(level + 10 + read_variance)
    bits = int(rng.choice([8, 12, 14, 16], p=[0.4, 0.25, 0.1, 0.25]))
    electrons_per_count = noise / (log_uniform(rng, 0.5, 6) if bits == 8 else log_uniform(rng, 1.5, 60))
    hot_pixels = per_tile(rng, log_uniform(rng, 2, 200), shape)

    def sometimes(chance: float, value: Any) -> Any:
        return value if rng.random() < chance else 0

    return Sensor(
        dark_current=10,
        read_variance=read_variance,
        band_variance=(noise * log_uniform(rng, 0.02, 0.6)) ** 2,
        row_share=rng.random(),
        hot_pixels=noise * log_uniform(rng, 3, 1000, hot_pixels),
        dead_pixels=per_tile(rng, sometimes(0.3, log_uniform(rng, 1, 100)), shape),
        bad_columns=int(sometimes(0.15, rng.integers(1, 5))),
        cosmic_rays=per_tile(rng, sometimes(0.4, log_uniform(rng, 1, 20)), shape),
        noise_blur=sometimes(0.4, rng.uniform(0, 0.3)),
        blooms=bool(sometimes(0.25, 1)),
        electrons_per_count=electrons_per_count,
        # The black level is set so that the sky sits low in the range, wherever the gain would put it.
        offset_counts=2**bits * rng.uniform(0.08, 0.35) - level / electrons_per_count,
        bits=bits,
        padding_bits=int(sometimes(0.3, 16 - bits)),
        blank_border=int(sometimes(0.06, rng.integers(1, 60))),
    )


MIXES: dict[str, Callable[[np.random.Generator, tuple[int, int], str, float], Conditions]] = {
    "paper": paper,
    "camera": camera,
    "sidereal": sidereal,
}
