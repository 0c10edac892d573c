"""Training examples made from scenes: conditioned codes, and the label of each cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..host.inference.engine import Tile
from ..host.inference.reference.blocks import pack_blocks
from ..host.inference.reference.conditioner import condition
from ..host.inference.settings import ConditionerSettings, TileSettings
from ..host.inference.tiling import place_tiles
from .injection import inject
from .labels import label_points, label_streaks
from .simulator import Scene, simulate

SIDE = 512
TILE = TileSettings(SIDE, SIDE, block=1, margin=0)
# The first word of a seed keeps training, validation and users' own scenes apart.
_TRAINING, _VALIDATION = 0x7A11, 0x7A12


@dataclass(frozen=True, kw_only=True)
class TrainingScenes:
    """A map-style data set of packed codes and their labels.

    An `own_share` of them are `own` tiles with targets added. The rest are simulated: from the `camera` and
    `sidereal` mixes by their shares, and otherwise from `paper`.
    """

    count: int
    seed: int
    task: str
    block: int
    stride: int
    camera_share: float
    sidereal_share: float
    crowding: float
    conditioner: ConditionerSettings
    own: Sequence[Scene] = ()
    own_share: float = 0.0
    fwhm: float = 0.0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        rng = np.random.default_rng((_TRAINING, self.seed, index, 1))
        is_own = self.own and rng.random() < self.own_share
        scene, tile = self._own(rng) if is_own else self._simulated(rng, index)
        codes, width, height = condition(tile, self.conditioner), tile.width, tile.height
        cells, targets = SIDE // self.stride, scene.targets
        if self.task == "streaks":
            labels = label_streaks(targets, cells, self.stride)
            labels[:, -(-height // self.stride) :] = labels[:, :, -(-width // self.stride) :] = 0
        else:
            inside = (targets[:, :2] + targets[:, 2:4] < (2 * width - 1, 2 * height - 1)).all(axis=1)
            labels = label_points(targets[inside], cells, self.stride)
        return pack_blocks(codes, self.block), labels

    def _own(self, rng: np.random.Generator) -> tuple[Scene, Tile]:
        plain = self.own[int(rng.integers(len(self.own)))]
        scene = inject(plain, rng, task=self.task, fwhm=self.fwhm, crowding=self.crowding)
        (placement,) = place_tiles(scene.pixels.shape, TILE)
        return scene, placement.cut(scene.pixels, TILE)

    def _simulated(self, rng: np.random.Generator, index: int) -> tuple[Scene, Tile]:
        draw = rng.random()
        mix = (
            "camera"
            if draw < self.camera_share
            else "sidereal"
            if draw > 1 - self.sidereal_share
            else "paper"
        )
        scene = simulate((_TRAINING, self.seed, index), mix=mix, task=self.task, crowding=self.crowding)
        # A frame smaller than a tile leaves part of it masked.
        width, height = rng.integers(SIDE * 3 // 4, SIDE, 2) if rng.random() < 0.1 else (SIDE, SIDE)
        return scene, Tile(scene.pixels, width, height)


def validation_scenes(mix: str, count: int, task: str = "points") -> list[Scene]:
    return [simulate((_VALIDATION, index), mix=mix, task=task) for index in range(count)]


def own_validation_scenes(tiles: Sequence[Scene], count: int, task: str, fwhm: float) -> list[Scene]:
    return [
        inject(tiles[index % len(tiles)], np.random.default_rng((_VALIDATION, index)), task=task, fwhm=fwhm)
        for index in range(count)
    ]
