"""Made-up star fields, for what the simulator's mixes do not draw."""

import numpy as np
from skysieve.scenes.draws import segments
from skysieve.scenes.optics import draw_trails, gaussian_psf

SKY, NOISE = 1000, 10


class Field:
    """Each method adds light and returns the field. Brightness is the ridge's or the peak's, in sigmas."""

    def __init__(self, seed=0, shape=(512, 512), sigma=1.0):
        self.rng, self.shape, self.sigma = np.random.default_rng(seed), shape, sigma
        self.light = np.zeros(shape, np.float32)

    def lines(self, ends, snr, psf=None):
        ends = np.array(ends, float).reshape(-1, 4)
        width = np.sqrt(2 * np.pi * (self.sigma**2 + 1 / 12))
        fluxes = snr * NOISE * width * np.hypot(width, np.hypot(*(ends[:, 2:] - ends[:, :2]).T))
        draw_trails(self.light, ends, fluxes, gaussian_psf(self.sigma) if psf is None else psf, faintest=0.01)
        return self

    def points(self, places, snr=20):
        return self.lines(np.tile(np.array(places, float).reshape(-1, 2), 2), snr)

    def _brightness(self, count):
        return 4 * (1 - self.rng.random(count)) ** -1.3

    def stars(self, count, length=0.0, angle=0.5):
        ends = segments(self.rng, self.shape, np.full(count, float(length)), angle, length / 2)
        return self.lines(ends, self._brightness(count))

    def rings(self, count, radius):
        """Stars far out of focus, in a telescope with a secondary mirror."""
        centres = self.rng.uniform(0, self.shape[::-1], (count, 2)) @ [1, 1j]
        return self._paths(centres[:, None] + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 17)))

    def arcs(self, count, pole, turn):
        """Stars that wheel about the pole by `turn` radians."""
        starts = self.rng.uniform(0, self.shape[::-1], (count, 2)) @ [1, 1j] - pole
        return self._paths(pole + starts[:, None] * np.exp(1j * np.linspace(0, turn, 9)))

    def drifts(self, count, track):
        """Stars that all follow one track, given as offsets x + iy."""
        return self._paths((self.rng.uniform(0, self.shape[::-1], (count, 2)) @ [1, 1j])[:, None] + track)

    def cluster(self, count, radius):
        """A globular cluster in the middle of the frame."""
        places = self.rng.standard_t(3, (count, 2)) * radius + np.array(self.shape[::-1]) / 2
        return self.points(places, self._brightness(count))

    def comas(self, count, length):
        """Stars drawn out away from the middle, by `length` in the corners."""
        middle = complex(*self.shape[::-1]) / 2
        starts = self.rng.uniform(0, self.shape[::-1], (count, 2)) @ [1, 1j] - middle
        return self._paths(middle + starts[:, None] * [1, 1 + length / abs(middle)])

    def _paths(self, corners):
        ends = np.stack([corners[:, :-1], corners[:, 1:]], axis=2).view(float)
        return self.lines(ends, np.repeat(self._brightness(len(corners)), corners.shape[1] - 1))

    def train(self, count, length=2000, snr=30):
        """Satellites that fly side by side."""
        ends = segments(self.rng, self.shape, np.full(count, float(length)), 2.0)
        return self.lines(ends, snr)

    def spiked_star(self, x, y, angle=0.4, snr=2000):
        """A bright star with a halo, and four spikes that fall from `snr` as the square of the distance."""
        rows, columns = np.indices(self.shape)
        places = (columns - x + 1j * (rows - y)) * np.exp(-1j * angle)
        aside, radii = np.minimum(abs(places.real), abs(places.imag)), abs(places)
        spikes = np.exp(-0.5 * (aside / self.sigma) ** 2) / (1 + (radii / 6) ** 2)
        self.light += NOISE * snr * (spikes + 20 / (1 + (radii / 3) ** 2) ** 1.5)
        return self

    def hot_pixels(self, count):
        self.light.flat[self.rng.integers(self.light.size, size=count)] += NOISE * self._brightness(count) * 5
        return self

    def bands(self, sigmas):
        self.light += self.rng.normal(0, sigmas * NOISE, (self.shape[0], 1))
        return self

    def vignetting(self, sigmas):
        y, x = (np.linspace(-1, 1, side) for side in self.shape)
        self.light += sigmas * NOISE * (1 - (y[:, None] ** 2 + x**2) / 2)
        return self

    def pixels(self):
        return (self.light + self.rng.normal(SKY, NOISE, self.shape)).round().clip(0, 65535).astype(np.uint16)
