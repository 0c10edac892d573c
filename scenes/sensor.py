"""What a sensor does to the light: noise, defects, saturation and digitising."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .draws import log_uniform
from .optics import draw_trails, gaussian_psf

Image = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A simulated sensor. Charge is in electrons, and the defaults are the paper's ideal 16-bit sensor."""

    dark_current: float
    band_variance: float
    row_share: float  # of the band variance; columns have the rest
    hot_pixels: NDArray[np.float64]  # the charge of each
    read_variance: float = 0.0
    dead_pixels: int = 0
    bad_columns: int = 0
    cosmic_rays: int = 0
    noise_blur: float = 0.0  # the share of a pixel's noise that each neighbour gets
    blooms: bool = False
    electrons_per_count: float = 1.0
    offset_counts: float = 200.0
    bits: int = 16
    padding_bits: int = 0  # zeros below the data, as where 12 bits are saved in 16
    blank_border: int = 0  # rows or columns of one value along one edge

    @property
    def full_well(self) -> float:
        return (2**self.bits - 1 - self.offset_counts) * self.electrons_per_count

    def variance(self, light: NDArray[np.floating] | float) -> NDArray[np.floating]:
        """Return the variance of a pixel that gets `light`, in electrons squared."""
        fixed = self.dark_current + self.read_variance + self.band_variance + self.electrons_per_count**2 / 12
        return np.asarray(light) + fixed

    def read_out(self, light: Image, rng: np.random.Generator) -> NDArray[np.uint16]:
        height, width = light.shape
        charge = light + np.float32(self.dark_current)
        noise = rng.standard_normal(light.shape, np.float32)
        if self.noise_blur:
            noise = _correlate(noise, self.noise_blur)
        # A Gaussian with Poisson's skew (Cornish-Fisher) is as good from ten electrons up, and faster.
        variance = charge + np.float32(self.read_variance)
        charge += noise * np.sqrt(variance) + (noise**2 - 1) * charge / (6 * variance)
        self._add_defects(charge, rng)
        if self.blooms:
            _bloom(charge, self.full_well)
        for share, shape in ((self.row_share, (height, 1)), (1 - self.row_share, (1, width))):
            charge += np.asarray(rng.normal(0, np.sqrt(self.band_variance * share), shape), np.float32)
        counts = charge / np.float32(self.electrons_per_count) + np.float32(self.offset_counts + 0.5)
        pixels = counts.clip(0, 2**self.bits - 1).astype(np.uint16)
        pixels <<= np.uint16(self.padding_bits)
        np.rot90(pixels, int(rng.integers(4)))[: self.blank_border] = 0
        return pixels

    def _add_defects(self, charge: Image, rng: np.random.Generator) -> None:
        height, width = charge.shape
        noise = float(np.sqrt(self.variance(float(np.median(charge[::16, ::16])) - self.dark_current)))
        charge.flat[rng.integers(charge.size, size=len(self.hot_pixels))] += self.hot_pixels
        charge.flat[rng.integers(charge.size, size=self.dead_pixels)] *= rng.random(self.dead_pixels)
        for column in rng.integers(width, size=self.bad_columns):
            charge[max(rng.integers(-height, height), 0) :, column] += noise * rng.normal(0, 6)
        # A cosmic ray never passes the optics: it is sharper than any source, and uneven along its track.
        starts = rng.uniform((0, 0), (width, height), (self.cosmic_rays, 2))
        tracks = rng.normal(0, 1, starts.shape) * log_uniform(rng, 0.5, 10, (self.cosmic_rays, 1))
        deposits = noise * log_uniform(rng, 20, 1000, self.cosmic_rays) * (1 + np.hypot(*tracks.T))
        draw_trails(charge, np.hstack([starts, starts + tracks]), deposits, gaussian_psf(0.12),
                    faintest=noise / 10, flicker=rng.exponential(1, 509))  # fmt: skip


def _correlate(noise: Image, share: float) -> Image:
    """Spread white noise to its neighbours, as demosaicing and resampling do, keeping its variance."""
    for axis in (0, 1):
        neighbours = np.roll(noise, 1, axis) + np.roll(noise, -1, axis)
        noise = (noise + np.float32(share) * neighbours) / np.float32(np.sqrt(1 + 2 * share**2))
    return noise


def _bloom(charge: Image, full_well: float) -> None:
    """Spill each saturated run's excess up and down its column, to at most 60 pixels each way."""
    for column in np.flatnonzero((charge > full_well).any(axis=0)):
        pixels = charge[:, column]
        edges = np.flatnonzero(np.diff(pixels > full_well, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            spill = min(int((pixels[start:stop] - full_well).sum() / full_well / 2), 60)
            pixels[max(start - spill, 0) : stop + spill] = full_well
