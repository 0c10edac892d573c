"""Tiles of a camera's own frames, to train on and to validate on."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from ..host.errors import SkySieveError
from ..host.inference.tiling import place_tiles
from ..host.io import read_headers
from .examples import SIDE, TILE
from .injection import OwnFiles
from .simulator import Scene

#: Tiles are drawn evenly from at most _MOST_FILES files, and from the first frames of each.
_MOST_TILES, _MOST_FILES = 256, 64
_HELD_BACK = 5  # 1 frame in this many is for validation


@dataclass(frozen=True)
class OwnTiles:
    """Tiles for training and for validation.

    No frame has tiles in both. A tile may be smaller than SIDE, if its frame is.
    """

    training: list[Scene]
    validation: list[Scene]

    @classmethod
    def read(cls, path: Path) -> "OwnTiles":
        """Return the tiles of the frames at `path`.

        Training asks for them 3 times, so the last result is cached while its files and labels are unchanged.
        """
        return cls._read(path, OwnFiles.at(path).versions())

    @classmethod
    @lru_cache(maxsize=1)
    def _read(cls, path: Path, versions: tuple[object, ...]) -> "OwnTiles":
        own, rng = OwnFiles.at(path), np.random.default_rng(0)
        files = list(own.targets)[:: -(-len(own.targets) // _MOST_FILES)]
        frames: list[list[Scene]] = []
        for file in files:
            share = _MOST_TILES // len(files)
            count = len(list(read_headers(file, 0, share)))
            frames += [_tiles(scene, rng, share // count) for scene in islice(own.scenes(file), count)]
        if len(frames) < 2:
            raise SkySieveError(f"{path}: training needs two frames or more, as some are kept to validate on")
        held = range(1, len(frames), _HELD_BACK)
        return cls(
            [tile for index, tiles in enumerate(frames) if index not in held for tile in tiles],
            [tile for index in held for tile in frames[index]],
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for tile in self.training + self.validation:
            digest.update(tile.pixels.tobytes() + tile.targets.tobytes())
        return digest.hexdigest()[:16]


def _tiles(scene: Scene, rng: np.random.Generator, most: int) -> list[Scene]:
    placements = place_tiles(scene.pixels.shape, TILE)
    corners = [(placement.across.start, placement.down.start) for placement in placements]
    return [
        Scene(
            scene.pixels[top : top + SIDE, left : left + SIDE].copy(),
            scene.targets - (left, top, left, top, 0),
        )
        for left, top in rng.permutation(corners)[:most]
    ]
