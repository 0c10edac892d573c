"""Real frames to train on: their labelled trails, and their backgrounds with targets added."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

from ...host.astrometry.tracking_mode import count_stars
from ...host.detections import TrackingMode
from ...host.errors import SkySieveError
from ...host.imaging.geometry import Floats
from ...host.imaging.sky import estimate_sky, sky_blocks
from ..draws import log_uniform, per_tile
from ..injection import OwnFiles, with_light
from ..mixes import are_points
from ..scoring import COUNTED_SNR
from .exposure import Exposure, Image, Pixels, Targets
from .lenses import random_lens
from .satellites import add_points, add_short_streaks, add_trails, short_streak_count

#: At most this many frames of a folder are read, and this many of a file.
_MOST_FRAMES, _MOST_OF_A_FILE = 2000, 8
#: A larger frame is cut to a window of this side, in pixels, which bounds the memory.
_WIDEST = 1536
#: Of each run of so many frames, the last few are held back to validate on. Neighbours are often alike.
_RUN, _HELD = 40, 5
_NOISE_BLOCK = 32
#: Among real stars a shorter streak may be a double star or a galaxy, so it is not taught.
_SHORTEST = 7.5


@dataclass(frozen=True)
class RealFrame:
    """A frame, its labelled targets as rows of x1, y1, x2, y2 and peak SNR, and whether its stars trail."""

    pixels: Pixels
    targets: Floats
    trailed: bool


@dataclass(frozen=True)
class RealSet:
    """The frames of one folder, and the SHA-256 of them all."""

    name: str
    training: list[RealFrame]
    validation: list[RealFrame]
    digest: str


def read_sets(paths: Sequence[Path]) -> list[RealSet]:
    """Return the frames at each path. A set is read again only if its files or labels have changed."""
    return [_read_set(path, OwnFiles.at(path).versions()) for path in paths]


@lru_cache(maxsize=8)
def _read_set(path: Path, versions: tuple[object, ...]) -> RealSet:
    own, digest, frames = OwnFiles.at(path), hashlib.sha256(), []
    files = list(own.targets)[:: -(-len(own.targets) // _MOST_FRAMES)]
    for file in files:
        for scene in islice(own.labelled_scenes(file), min(_MOST_OF_A_FILE, _MOST_FRAMES // len(files))):
            # The window is centred on the first labelled target, or else on the frame.
            size = np.array(scene.pixels.shape[::-1])
            middle = scene.targets[0, :4].reshape(2, 2).mean(axis=0) if len(scene.targets) else size / 2
            left, top = (middle - _WIDEST / 2).clip(0, (size - _WIDEST).clip(0)).astype(int)
            pixels = scene.pixels[top : top + _WIDEST, left : left + _WIDEST].copy()
            targets = scene.targets - (left, top, left, top, 0)
            frames.append(RealFrame(pixels, targets, count_stars(pixels).mode is TrackingMode.NON_SIDEREAL))
            digest.update(pixels.tobytes() + targets.tobytes())
    if len(frames) < 2:
        raise SkySieveError(f"{path}: training needs two frames or more, as some are kept to validate on")
    run = min(_RUN, len(frames))
    held = [index % run >= run - max(run * _HELD // _RUN, 1) for index in range(len(frames))]
    training = [frame for frame, is_held in zip(frames, held, strict=True) if not is_held]
    validation = [frame for frame, is_held in zip(frames, held, strict=True) if is_held]
    return RealSet(path.name, training, validation, digest.hexdigest())


def real_exposure(frame: RealFrame, rng: np.random.Generator, side: int) -> Exposure:
    """Return a part of the frame up to `side` pixels wide, turned at random, and most often with targets."""
    pixels, ends = _turned(frame.pixels, frame.targets[:, :4].reshape(-1, 2, 2), rng, side)
    rows = np.column_stack([ends.reshape(-1, 4), frame.targets[:, 4]])
    is_point = are_points(frame.targets)
    targets = Targets(rows[is_point], np.pad(rows[~is_point], ((0, 0), (0, 2))))
    loose = rows[~is_point & (rows[:, 4] == COUNTED_SNR), :4]
    if rng.random() < (0.6 if len(rows) else 0.9):
        light, noise, lens = np.zeros(pixels.shape, np.float32), _noise_map(pixels), random_lens(rng)
        trails = per_tile(rng, log_uniform(rng, 1, 6), pixels.shape)
        short = short_streak_count(rng, pixels.shape, 50)
        targets += add_trails(light, rng, trails, noise, lens)
        targets += add_short_streaks(light, rng, short, noise, lens, shortest=_SHORTEST)
        if frame.trailed:
            targets += add_points(light, rng, per_tile(rng, 40, pixels.shape), noise, lens, faintest=4)
        pixels = with_light(pixels, light, rng)
    return Exposure(pixels, targets, frame.trailed, loose_trails=loose)


def _turned(pixels: Pixels, ends: Floats, rng: np.random.Generator, side: int) -> tuple[Pixels, Floats]:
    """Return the pixels and the x and y of `ends` after a random zoom, flip, turn and cut."""
    if rng.random() < 0.25:
        before, pixels = np.array(pixels.shape), zoom(pixels, log_uniform(rng, 0.85, 1.5), order=1)
        ends = ends * ((np.array(pixels.shape) - 1) / (before - 1))[::-1]
    if rng.random() < 0.4:
        pixels, ends = pixels.T, ends[..., ::-1]
    ends = ends.copy()
    for axis in (0, 1):
        if rng.random() < 0.5:
            pixels, ends[..., 1 - axis] = np.flip(pixels, axis), pixels.shape[axis] - 1 - ends[..., 1 - axis]
    room = (np.array(pixels.shape) - side).clip(0)
    # A frame's edges have faults of their own, so they are chosen often.
    top, left = (room * rng.uniform(-0.3, 1.3, 2).clip(0, 1)).astype(int)
    return np.ascontiguousarray(pixels[top : top + side, left : left + side]), ends - (left, top)


def _noise_map(pixels: Pixels) -> Image:
    block = min(_NOISE_BLOCK, *pixels.shape)
    _, noise = estimate_sky(sky_blocks(pixels.astype(np.float32), block))
    rows, columns = (np.minimum(np.arange(side) // block, side // block - 1) for side in pixels.shape)
    return np.asarray(noise[rows][:, columns], np.float32)
