"""The images of a point that real optics give, from undersampled to defocused."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...host.imaging.geometry import Floats, Positions, to_columns
from ..draws import log_uniform
from ..mixes import camera_psf
from ..optics import FWHM_SIGMAS, Psf, draw_trails, gaussian_psf
from .exposure import Image

_STAMP = 41
_RING_LOBES = 7


@dataclass(frozen=True)
class Lens:
    """A PSF, with the measures that turn a source's peak into its flux."""

    psf: Psf

    @cached_property
    def _stamp(self) -> Image:
        stamp = np.zeros((_STAMP, _STAMP), np.float32)
        # A quarter of a pixel is the mean distance from a pixel's centre.
        draw_trails(stamp, np.full((1, 4), _STAMP // 2 + 0.25), np.ones(1), self.psf, faintest=1e-5)
        return stamp

    @cached_property
    def fwhm(self) -> float:
        return float(2 * np.sqrt(np.count_nonzero(self._stamp > self._stamp.max() / 2) / np.pi))

    def fluxes(self, peaks: Floats | float, lengths: Floats | float) -> Floats:
        """Return the light that gives trails of these lengths these peaks."""
        return np.asarray(peaks * np.hypot(1 / self._stamp.max(), lengths / self._stamp.sum(axis=0).max()))

    def widened(self, factor: float) -> "Lens":
        return Lens(self.psf * (1, factor, factor, factor, factor))

    def draw(
        self, light: Image, paths: Positions, fluxes: Floats, noise: float, flicker: Floats | None = None
    ) -> None:
        """Add a trail through each row of positions. `fluxes` has the light of each link."""
        links = np.stack([paths[:, :-1].ravel(), paths[:, 1:].ravel()], axis=1)
        shares = np.broadcast_to(fluxes, paths[:, 1:].shape).ravel()
        draw_trails(light, to_columns(links), shares, self.psf, faintest=noise / 25, flicker=flicker)


def random_lens(rng: np.random.Generator) -> Lens:
    kind = rng.random()
    if kind < 0.2:
        return Lens(gaussian_psf(log_uniform(rng, 1.1, 5) / FWHM_SIGMAS))
    if kind < 0.28:
        return Lens(gaussian_psf(rng.uniform(4.5, 7.5) / FWHM_SIGMAS))
    if kind < 0.32:  # a defocused mirror gives a ring
        radius = rng.uniform(1.2, 3)
        lobes = radius * np.exp(2j * np.pi * np.arange(_RING_LOBES) / _RING_LOBES)
        sigmas = np.full(_RING_LOBES, radius * rng.uniform(0.45, 0.7))
        return Lens(
            np.column_stack([rng.dirichlet([30] * _RING_LOBES), sigmas, sigmas, lobes.real, lobes.imag])
        )
    return Lens(camera_psf(rng))
