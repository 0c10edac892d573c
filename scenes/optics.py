"""Draws moving point sources through a point-spread function (PSF), integrated over each pixel."""

import math
from statistics import NormalDist

import numba
import numpy as np
from numpy.typing import NDArray

#: A PSF is a sum of Gaussians, one row each: share of the light, σx, σy, x offset, y offset.
Psf = NDArray[np.float64]

FWHM_SIGMAS = 2.355
_PHASES = 32  # positions tabulated within a pixel


def sigma_for_ensquared_energy(energy: float) -> float:
    """Return the σ, in pixels, of a centred Gaussian that puts this share of its light in 1 pixel."""
    return 0.5 / NormalDist().inv_cdf((1 + math.sqrt(energy)) / 2)


def gaussian_psf(sigma: float) -> Psf:
    return np.array([[1.0, sigma, sigma, 0.0, 0.0]])


def draw_trails(
    image: NDArray[np.float32],
    segments: NDArray[np.float64],
    fluxes: NDArray[np.float64],
    psf: Psf,
    *,
    faintest: float,
    flicker: NDArray[np.float64] | None = None,
) -> None:
    """Add a trail for each x1, y1, x2, y2 row. Wings dimmer than `faintest` a pixel are left out.

    `flicker` is a long series of relative brightnesses, a pixel apart, of which each trail takes a part.
    """
    flicker = np.ones(1) if flicker is None else flicker
    for share, sigma_x, sigma_y, dx, dy in psf:
        shifted = segments + np.array([dx, dy, dx, dy])
        _draw(image, shifted, fluxes * share, _profiles(sigma_x), _profiles(sigma_y), min(sigma_x, sigma_y),
              max(sigma_x, sigma_y), faintest, flicker)  # fmt: skip


def peak_pixels(segments: NDArray[np.float64], psf: Psf) -> NDArray[np.float64]:
    """Return the brightest pixel of each trail, drawn alone with unit flux."""
    if not len(segments):
        return np.zeros(0)
    # Each trail gets a square of its own in one tall image, at its own phase within the pixel.
    corner = np.floor(np.minimum(segments[:, :2], segments[:, 2:]))
    side = int(np.abs(segments[:, :2] - segments[:, 2:]).max() + 4 * psf[:, 1:3].min(axis=1)[0]) + 12
    placed = segments - np.tile(corner, 2) + 5
    placed[:, 1::2] += side * np.arange(len(segments))[:, None]
    image = np.zeros((side * len(segments), side), np.float32)
    draw_trails(image, placed, np.ones(len(segments)), psf, faintest=1e-4)
    return image.reshape(len(segments), -1).max(axis=1).astype(np.float64)


@numba.njit(cache=True, nogil=True)
def _profiles(sigma: float) -> NDArray[np.float32]:
    """Return a table whose row p is the share in each pixel of a Gaussian centred at p / _PHASES."""
    reach = int(6 * sigma) + 2
    table = np.empty((_PHASES, 2 * reach + 1), np.float32)
    scale = 1 / (sigma * math.sqrt(2))
    for phase in range(_PHASES):
        for pixel in range(-reach, reach + 1):
            distance = pixel - phase / _PHASES
            table[phase, pixel + reach] = (
                math.erf((distance + 0.5) * scale) - math.erf((distance - 0.5) * scale)
            ) / 2
    return table


@numba.njit(cache=True, nogil=True, fastmath=True)
def _draw(
    image: NDArray[np.float32],
    segments: NDArray[np.float64],
    fluxes: NDArray[np.float64],
    across: NDArray[np.float32],
    down: NDArray[np.float32],
    narrow: float,
    wide: float,
    faintest: float,
    flicker: NDArray[np.float64],
) -> None:
    height, width = image.shape
    reach_x, reach_y = across.shape[1] // 2, down.shape[1] // 2
    for index in range(len(segments)):
        x1, y1, x2, y2 = segments[index]
        length = math.hypot(x2 - x1, y2 - y1)
        ridge = fluxes[index] / (2.5 * narrow * max(length, 2.5 * narrow))
        if ridge < faintest:
            continue
        reach = int(wide * math.sqrt(2 * math.log(ridge / faintest))) + 2
        span_x, span_y = min(reach, reach_x), min(reach, reach_y)
        # Gaussians one σ apart sum to a flat ridge within 1e-8.
        samples = int(length / narrow) + 3
        for sample in range(samples):
            along = (sample + 0.5) / samples
            x, phase_x = divmod(round((x1 + (x2 - x1) * along) * _PHASES), _PHASES)
            y, phase_y = divmod(round((y1 + (y2 - y1) * along) * _PHASES), _PHASES)
            left, right = max(x - span_x, 0), min(x + span_x + 1, width)
            if left >= right:
                continue
            flux = fluxes[index] / samples * flicker[(index * 61 + int(along * length)) % len(flicker)]
            profile = across[phase_x, left - x + reach_x : right - x + reach_x]
            for row in range(max(y - span_y, 0), min(y + span_y + 1, height)):
                weight = np.float32(flux * down[phase_y, row - y + reach_y])
                pixels = image[row, left:right]
                for column in range(right - left):
                    pixels[column] += weight * profile[column]
