"""Scenes as a network learns from them: conditioned codes, and what each cell should answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..host.blocks import pack_blocks
from ..host.conditioner import condition
from ..host.engine import Tile
from ..host.settings import ConditionerSettings
from .labels import label_points, label_streaks
from .simulator import Scene, simulate

SIDE = 512
# The first word of a seed keeps training, validation and users' own scenes apart.
_TRAINING, _VALIDATION = 0x7A11, 0x7A12


@dataclass(frozen=True, kw_only=True)
class TrainingScenes:
    """A map-style data set of packed codes and their labels. The mix is `paper` but for the two shares."""

    count: int
    seed: int
    task: str
    block: int
    stride: int
    camera_share: float
    sidereal_share: float
    crowding: float
    conditioner: ConditionerSettings

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        rng = np.random.default_rng((_TRAINING, self.seed, index, 1))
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
        codes = condition(Tile(scene.pixels, width, height), self.conditioner)
        cells, targets = SIDE // self.stride, scene.targets
        if self.task == "streaks":
            labels = label_streaks(targets, cells, self.stride)
            labels[:, -(-height // self.stride) :] = labels[:, :, -(-width // self.stride) :] = 0
        else:
            inside = (targets[:, :2] + targets[:, 2:4] < (2 * width - 1, 2 * height - 1)).all(axis=1)
            labels = label_points(targets[inside], cells, self.stride)
        return pack_blocks(codes, self.block), labels


def validation_scenes(mix: str, count: int, task: str = "points") -> list[Scene]:
    return [simulate((_VALIDATION, index), mix=mix, task=task) for index in range(count)]
