"""Turns exposures into a network's inputs and each head's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...host.imaging.geometry import Floats
from ...host.inference.reference.conditioner import condition
from ...host.inference.reference.sky_memory import Plane, cells_against, updated
from ...host.inference.settings import ConditionerSettings
from ...host.inference.tiling import place_tiles
from ..examples import SIDE, TILE
from ..labels import IGNORED, label_points, label_streaks
from .exposure import Exposure, Pixels
from .real import RealSet, real_exposure
from .simulated import camera_exposure, paper_exposure

BLOCK, STRIDE = 2, 8
_TRAINING = 0x7A13  # the first word of a seed keeps these scenes apart from all others
#: A labelled trail's light may stop this share of its length, and at most so many pixels, short of an end.
_LOOSE_SHARE, _LOOSEST = 0.15, 24.0
#: Among point stars, trails that lie in under this share of the cells are each worth a crop.
_FEW_CELLS = 0.07
_EARLIER_FRAMES = (2, 4, 7, 7)


class Example(NamedTuple):
    """A tile's input cells, and the labels of its two heads. `notable` marks streak cells worth a crop."""

    cells: NDArray[np.int8]
    points: NDArray[np.int8]
    streaks: NDArray[np.int8]
    notable: NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Shares:
    """The shares of the simulated scenes from real cameras. The rest are of the `paper` mix.

    The `referenced` scenes have a reference plane, and point stars.
    """

    trailed: float
    sidereal: float
    referenced: float


@dataclass(frozen=True, kw_only=True)
class SkyExamples:
    """A map-style data set of Examples. A `real_share` of them come from the `real` sets."""

    count: int
    seed: int
    shares: Shares
    conditioner: ConditionerSettings
    real: Sequence[RealSet] = ()
    real_share: float = 0.0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Example:
        return example_of(self.exposure(index), self.conditioner)

    def exposure(self, index: int) -> Exposure:
        rng, shape = np.random.default_rng((_TRAINING, self.seed, index)), (SIDE, SIDE)
        if self.real and rng.random() < self.real_share:
            # A small set is drawn more often than its size alone would have it, as it shows another camera.
            weights = np.array([len(each.training) for each in self.real]) ** 0.4
            frames = self.real[rng.choice(len(weights), p=weights / weights.sum())].training
            return real_exposure(frames[rng.integers(len(frames))], rng, SIDE)
        shares = self.shares
        kind = np.searchsorted(np.cumsum([shares.trailed, shares.sidereal, shares.referenced]), rng.random())
        if kind == 2:
            frames_before = int(rng.choice(_EARLIER_FRAMES))
            return camera_exposure(rng, shape, trailed=False, earlier_frames=frames_before)
        return camera_exposure(rng, shape, trailed=kind == 0) if kind < 2 else paper_exposure(rng, shape)


def example_of(exposure: Exposure, conditioner: ConditionerSettings) -> Example:
    plane: Plane | None = None
    for pixels in exposure.earlier:
        codes = _codes(pixels, conditioner)
        plane = updated(np.zeros(codes.shape, np.int16) if plane is None else plane, codes)
    cells = cells_against(plane, _codes(exposure.pixels, conditioner), BLOCK)
    points = label_points(exposure.targets.points, SIDE // BLOCK, BLOCK)
    if not exposure.teach_points:
        points[0] = IGNORED
    streaks = label_streaks(exposure.targets.streaks, SIDE // STRIDE, STRIDE)
    loose = np.column_stack([exposure.loose_trails, np.full(len(exposure.loose_trails), np.inf)])
    notable = label_streaks(loose, SIDE // STRIDE, STRIDE)[0] > 0
    if np.mean(streaks[0] > 0) < _FEW_CELLS and not exposure.teach_points:
        notable |= streaks[0] > 0
    streaks[0, _near_ends(exposure.loose_trails, exposure.pixels.shape)] = IGNORED
    height, width = exposure.pixels.shape
    for labels, side in ((points, BLOCK), (streaks, STRIDE)):
        labels[0, -(-height // side) :] = labels[0, :, -(-width // side) :] = IGNORED
    return Example(cells, points, streaks, notable)


def _codes(pixels: Pixels, conditioner: ConditionerSettings) -> NDArray[np.int8]:
    (placement,) = place_tiles(pixels.shape, TILE)
    return condition(placement.cut(pixels, TILE), conditioner)


def _near_ends(trails: Floats, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return a mask of the streak cells around those ends of the trails that lie inside the frame."""
    centres = np.arange(SIDE // STRIDE) * STRIDE + (STRIDE - 1) / 2
    near = np.zeros((len(centres), len(centres)), bool)
    for ends in trails.reshape(-1, 2, 2):
        reach = min(_LOOSE_SHARE * np.hypot(*(ends[0] - ends[1])), _LOOSEST) + STRIDE / 2
        for x, y in ends[((ends > STRIDE) & (ends < np.array(shape[::-1]) - STRIDE)).all(axis=1)]:
            near |= np.hypot(centres - x, centres[:, None] - y) < reach
    return near
