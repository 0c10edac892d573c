"""Adds simulated targets to a camera's own frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..host.errors import SkySieveError, check_name
from ..host.imaging.cutouts import cut_out
from ..host.imaging.sky import estimate_sky
from ..host.io import read_frames
from ..host.io.folders import image_files
from .draws import segments
from .frames import only_frame
from .labelled import has_labels, read_set
from .mixes import TARGET_LENGTHS, camera_psf, camera_targets
from .optics import FWHM_SIGMAS, draw_trails, gaussian_psf, peak_pixels
from .simulator import MIN_SIDE, Scene

LEAST_FWHM, MOST_FWHM = 0.7, 12.0
#: The SNR given to targets already in a frame, so that it is neither right nor wrong to find them.
_UNCOUNTED_SNR = 1
_NOISE_REACH = 12  # pixels around a target
#: The least noise of whole counts, unless they are blank or saturated.
_LEAST_NOISE = 0.25
_TOP = np.iinfo(np.uint16).max


@dataclass(frozen=True)
class OwnFiles:
    """A user's files, each with the targets known to be in it. A folder with no labels has none."""

    targets: dict[Path, NDArray[np.float64] | None]

    @classmethod
    def at(cls, path: Path) -> "OwnFiles":
        if has_labels(path):
            return cls({frame.path: frame.targets for frame in read_set(path)})
        return cls(dict.fromkeys(image_files(path)))

    def versions(self) -> tuple[object, ...]:
        """Return a value that changes whenever a file or its labels do."""
        return tuple(
            (file, file.stat().st_mtime_ns, np.asarray(known, float).tobytes())
            for file, known in self.targets.items()
        )

    def scenes(self, file: Path) -> Iterator[Scene]:
        """Yield a file's frames, with its known targets marked as too faint to count."""
        for scene in self.labelled_scenes(file):
            yield Scene(scene.pixels, np.insert(scene.targets[:, :4], 4, _UNCOUNTED_SNR, axis=1))

    def labelled_scenes(self, file: Path) -> Iterator[Scene]:
        known = self.targets[file]
        targets = np.zeros((0, 5)) if known is None else known
        for frame in read_frames(file) if known is None else [only_frame(file)]:
            if min(frame.header.shape) < MIN_SIDE:
                raise SkySieveError(f"{file}: a frame's sides must be {MIN_SIDE} or more to take targets")
            yield Scene(frame.pixels, targets)


def check_fwhm(fwhm: float) -> None:
    if fwhm and not LEAST_FWHM <= fwhm <= MOST_FWHM:
        raise SkySieveError(f"the FWHM must be from {LEAST_FWHM:g} to {MOST_FWHM:g} pixels, not {fwhm:g}")


def inject(
    scene: Scene, rng: np.random.Generator, *, task: str, fwhm: float = 0, crowding: float = 1
) -> Scene:
    """Return the scene with the `camera` mix's targets added. With no `fwhm`, the PSF is that mix's too.

    The gain is not known, so a target brings no shot noise of its own.
    """
    check_name("task", task, TARGET_LENGTHS)
    check_fwhm(fwhm)
    pixels, shape = scene.pixels, (scene.pixels.shape[0], scene.pixels.shape[1])
    psf = gaussian_psf(fwhm / FWHM_SIGMAS * rng.uniform(0.85, 1.15)) if fwhm else camera_psf(rng)
    lengths, snrs = camera_targets(rng, shape, task, crowding)
    targets = segments(rng, shape, lengths, rng.uniform(0, np.pi, len(lengths)))
    middles = targets.view(np.complex128).mean(axis=1)
    sky, noise = estimate_sky(cut_out(pixels, middles, _NOISE_REACH).reshape(-1, (2 * _NOISE_REACH + 1) ** 2))
    lit = noise >= _LEAST_NOISE
    targets, sky, noise, peaks = targets[lit], sky[lit], noise[lit], (snrs * noise)[lit]

    light = np.zeros(shape, np.float32)
    draw_trails(light, targets, peaks / peak_pixels(targets, psf), psf, faintest=0.02 * _LEAST_NOISE)
    injected = np.column_stack([targets, np.minimum(peaks, _TOP - sky) / noise])
    return Scene(with_light(pixels, light, rng), np.vstack([scene.targets, injected]))


def with_light(
    pixels: NDArray[np.uint16], light: NDArray[np.float32], rng: np.random.Generator
) -> NDArray[np.uint16]:
    """Return the pixels with `light` added, which is overwritten."""
    # Rounding at random keeps the light of a faint target in a frame of few bits.
    light += rng.random(light.shape, np.float32)
    return pixels + np.minimum(np.floor(light, out=light), _TOP - pixels, out=light).astype(np.uint16)


def injected_scenes(path: Path, seed: int, *, task: str, fwhm: float) -> Iterator[Scene]:
    """Yield each whole frame at `path` as a scene with targets added."""
    own = OwnFiles.at(path)
    for index, scene in enumerate(scene for file in own.targets for scene in own.scenes(file)):
        yield inject(scene, np.random.default_rng((seed, index)), task=task, fwhm=fwhm)
