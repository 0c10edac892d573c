"""Simulated training frames: the paper's scenes, and cameras with all that real skies add."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from ...host.imaging.geometry import Floats, from_columns, values_at
from ..clutter import add_bright_stars, add_edge_glow, add_galaxies
from ..draws import log_uniform, per_tile
from ..mixes import camera_sensor, camera_sky, paper
from ..simulator import render
from . import scenery
from .blemishes import add_cosmic_rays, add_hot_clusters, add_readout_tails
from .exposure import UNTAUGHT_SNR, Exposure, Image, Pixels, Targets
from .lenses import random_lens
from .processing import Processing, as_video
from .satellites import add_points, add_short_streaks, add_streaks_along, add_trails, short_streak_count
from .stars import Stars, point_stars, trailed_stars

#: Processing takes away much of what is fainter than this peak SNR.
_FAINTEST_PROCESSED = 3.2
#: A video codec takes away more, so its satellites are this many times as bright.
_VIDEO_GAIN = 2.5
#: One is taught only if it outshines this share of the places where there is none.
_ARTEFACT_QUANTILE = 0.99
#: In counts of the smoothed frame, it must also be over the first. One under the second is an artefact.
_PLAIN_COUNTS, _ARTEFACT_COUNTS = 3.0, 2.0
_LONG_STAR_TRAIL = 60  # pixels


def paper_exposure(rng: np.random.Generator, shape: tuple[int, int]) -> Exposure:
    """Draw a scene of the `paper` mix that has both its points and its streaks."""
    points = paper(rng, shape, "points", log_uniform(rng, 2, 7) if rng.random() < 0.8 else 0.2)
    streaks = paper(rng, shape, "streaks", rng.uniform(0.5, 1.2) if rng.random() < 0.65 else 0.05)
    # The paper has no streak under 20 pixels, which would teach that every short one is a star.
    short = rng.uniform(8, 20, per_tile(rng, 25 * (rng.random() < 0.5), shape))
    both = replace(
        points,
        target_fluxes=np.hstack(
            [points.target_fluxes, streaks.target_fluxes, log_uniform(rng, 3e3, 1e6, len(short))]
        ),
        target_lengths=np.hstack([points.target_lengths, streaks.target_lengths, short]),
    )
    scene = render(both, rng)
    found_as_points, found_as_streaks = np.split(scene.targets, [len(points.target_lengths)])
    return Exposure(scene.pixels, Targets(found_as_points, np.pad(found_as_streaks, ((0, 0), (0, 2)))))


def camera_exposure(
    rng: np.random.Generator, shape: tuple[int, int], *, trailed: bool, earlier_frames: int = 0
) -> Exposure:
    """Draw a real camera's frame, and so many earlier frames of the same sky."""
    is_video = earlier_frames > 0 and rng.random() < 0.45
    camera = _Camera(rng, shape, trailed, is_video=is_video)
    teach_points, stars = trailed or earlier_frames > 0, camera.stars
    # A satellite is nearer than the stars and moves, so its image may differ from theirs.
    lens = camera.lens if rng.random() < 0.65 else camera.lens.widened(log_uniform(rng, 0.7, 1.3))
    if is_video and rng.random() < 0.4:  # a codec smears what moves
        lens = lens.widened(rng.uniform(1, max(7 / lens.fwhm, 1)))
    satellites = np.zeros(shape, np.float32)
    noise = np.broadcast_to(np.float32(camera.noise * (_VIDEO_GAIN if is_video else 1)), shape)
    # A few long trails and nothing else is what real frames show, and what a few trailed stars look like.
    is_quiet = not teach_points and rng.random() < 0.4
    trails = per_tile(rng, log_uniform(rng, 2, 6 if is_quiet else 16), shape)
    targets = add_trails(satellites, rng, trails, noise, lens, train=is_quiet)
    short = 0 if is_quiet else short_streak_count(rng, shape, 50 if trailed or is_video else 90)
    like_stars = 0 if teach_points else 1.6 * stars.length + 2
    targets += add_short_streaks(satellites, rng, short, noise, lens, shortest=like_stars)
    if abs(trail := complex(np.diff(stars.paths[0, [0, -1]])[0])) > _LONG_STAR_TRAIL:
        targets += add_streaks_along(satellites, rng, short_streak_count(rng, shape, 25), noise, lens, trail)
    if teach_points:
        # Many points beside a few long trails would be a train of satellites among point stars.
        count = per_tile(rng, log_uniform(rng, 80, 600) / (6 if abs(trail) > _LONG_STAR_TRAIL else 1), shape)
        faintest = _FAINTEST_PROCESSED if camera.processing and not is_video else 2
        targets += add_points(satellites, rng, count, noise, lens, faintest=faintest)

    step = log_uniform(rng, 1, 6 if is_video else 20) * np.exp(2j * np.pi * rng.random())
    # A running mean keeps the satellites' ghosts, and lags behind drifting stars. A stack does neither.
    is_running = is_video or rng.random() < 0.25
    drift = is_running * rng.exponential(0.1) * np.exp(2j * np.pi * rng.random())
    frames = []
    for age in range(earlier_frames, -1, -1):
        moved = np.roll(satellites, (round(age * step.imag), round(age * step.real)), (0, 1))
        frames.append(camera.expose(moved * (is_running or not age), age * drift))
    *earlier, pixels = as_video(frames, rng) if is_video else frames
    seen = [camera.as_seen(rows, pixels) for rows in (targets.points, targets.streaks)]
    if is_video:
        is_empty = gaussian_filter(satellites, 2) < camera.noise / 20
        change = gaussian_filter(pixels - np.mean(earlier, axis=0, dtype=np.float32), 1.2)
        artefacts = float(np.quantile(change[is_empty], _ARTEFACT_QUANTILE)) if is_empty.any() else 0
        seen = [_as_decoded(rows, change, max(artefacts, _PLAIN_COUNTS)) for rows in seen]
    return Exposure(pixels, Targets(*seen), teach_points, tuple(earlier))


def _as_decoded(targets: Floats, change: Image, plain: float) -> Floats:
    """Return the targets that a codec has left brighter than earlier frames. Only `plain` ones are taught.

    What is left of the others is just like a real video's artefacts, so it is taught as no satellite.
    """
    middles = from_columns(targets[:, :4]).mean(axis=1)
    targets[~values_at(change > plain, middles), 4] = UNTAUGHT_SNR
    return targets[values_at(change > _ARTEFACT_COUNTS, middles)]


class _Camera:
    """One camera under one sky. Each of its exposures has its own seeing, pointing, noise and cosmic rays."""

    def __init__(
        self, rng: np.random.Generator, shape: tuple[int, int], trailed: bool, *, is_video: bool
    ) -> None:
        self._rng, level = rng, log_uniform(rng, 20, 2e4)
        self._sensor = camera_sensor(rng, shape, level)
        self.processing = Processing.draw(rng) if is_video or rng.random() < 0.38 else None
        if self.processing and is_video:
            self.processing = replace(self.processing, noise=log_uniform(rng, 0.7, 5), quality=0, denoising=0)
            # The sensor draws these anew for each frame, as only a moving mount would have them.
            self._sensor = replace(self._sensor, hot_pixels=np.zeros(0), dead_pixels=0, bad_columns=0)
        if self.processing:  # it makes 8 bits of its own
            gain = float(np.sqrt(level)) / 8
            self._sensor = replace(
                self._sensor, bits=16, padding_bits=0, electrons_per_count=gain, offset_counts=1000
            )
        self.noise = noise = float(np.sqrt(self._sensor.variance(level)))
        self.lens = random_lens(rng)
        if is_video:  # video cameras have short lenses
            self.lens = min(self.lens, random_lens(rng), key=lambda lens: lens.fwhm)
        self.stars: Stars = (trailed_stars if trailed else point_stars)(rng, shape)
        self._restlessness = log_uniform(rng, 0.2, 1.5 if is_video else 1)
        self._rays = per_tile(rng, log_uniform(rng, 3, 60), shape) if rng.random() < 0.2 else 0
        self._tail_seed = int(rng.integers(2**32)) if rng.random() < 0.08 else None
        self._mottling = rng.uniform(0.8, 2.5) if rng.random() < 0.1 and not is_video else 0

        sky, self._clear = camera_sky(rng, shape, level, noise), np.ones(shape, np.float32)
        if not trailed:
            galaxies, bright = (per_tile(rng, log_uniform(rng, 0.7, most), shape) for most in (30, 7))
            add_galaxies(sky, rng, galaxies, noise, self.lens.psf, radii=(1, 20), bulges=0.6)
            edge_on = per_tile(rng, rng.exponential(4), shape)
            add_galaxies(
                sky, rng, edge_on, noise, self.lens.psf, radii=(5, 30), ratios=(0.09, 0.25), bulges=0.3
            )
            add_bright_stars(sky, rng, bright, noise, self.lens.psf, overhang=40)
        if rng.random() < 0.15:
            cover = scenery.clouds(rng, shape)
            sky += noise * log_uniform(rng, 2, 50) * cover
            self._clear -= rng.random() * cover
        if rng.random() < 0.05:
            sky += scenery.moon(rng, shape, noise)
        if rng.random() < 0.15:
            hidden = scenery.foreground(rng, shape)
            ground = level * log_uniform(rng, 0.05, 1.5) * (1 + 0.1 * scenery.texture(rng, shape, 1)).clip(0)
            sky += (ground - sky) * hidden
            self._clear *= 1 - hidden
        if rng.random() < 0.25:
            add_edge_glow(sky, rng, noise)
        if rng.random() < 0.2:
            add_hot_clusters(sky, rng, per_tile(rng, log_uniform(rng, 5, 100), shape), noise)
        self._sky = sky
        if self._mottling:
            self.noise *= log_uniform(rng, 3, 10)
            if self.processing:
                self.processing = replace(self.processing, denoising=0)

    def expose(self, satellites: Image, shift: complex) -> Pixels:
        """Return a frame, with the stars moved by `shift` pixels."""
        rng, stars, change = self._rng, self.stars, self._restlessness
        light, lens = satellites.copy(), self.lens.widened(np.exp(rng.normal(0, 0.1 * change)))
        twinkling = np.exp(rng.normal(rng.normal(0, 0.15 * change), 0.15 * change, len(stars.snrs)))
        fluxes = self.lens.fluxes(stars.snrs * twinkling * self.noise, stars.length)[:, None] * stars.shares
        flicker = np.exp(
            rng.choice([0, 0.05, 0.1, 0.25]) * np.convolve(rng.normal(0, 1, 999), np.hanning(7) / 1.5)
        )
        paths = stars.paths + shift + complex(*rng.normal(0, 0.4 * change, 2))
        lens.draw(light, paths, fluxes, self.noise, flicker)
        light = light * self._clear + self._sky
        if self._mottling:  # the noise of a stack of resampled or denoised frames is smooth
            mottles = gaussian_filter(rng.standard_normal(light.shape, np.float32), self._mottling)
            light = (light + mottles * (0.94 * self.noise / mottles.std())).clip(0)
        add_cosmic_rays(light, rng, self._rays, self.noise)
        if self._tail_seed is not None:
            add_readout_tails(light, np.random.default_rng(self._tail_seed), self.noise)
        pixels = self._sensor.read_out(light, rng)
        return self.processing.apply(pixels) if self.processing else pixels

    def as_seen(self, targets: Floats, pixels: Pixels) -> Floats:
        """Return targets with the SNR that clouds, the ground, glare and a blank border leave them."""
        middles = (targets[:, :2] + targets[:, 2:4]) / 2
        x, y = middles.round().clip(0, np.array(pixels.shape[::-1]) - 1).astype(int).T
        glare = np.sqrt(self._sensor.variance(self._sky[y, x].astype(float))) / self.noise
        lit = (self._sky[y, x] < self._sensor.full_well) & (pixels[y, x] > 0)
        seen = targets.copy()
        seen[:, 4] = (targets[:, 4] * self._clear[y, x] * lit / glare.clip(1)).clip(UNTAUGHT_SNR)
        return seen
