"""Cuts a frame of any size into overlapping tiles, each of which reports the objects in its own part."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .decode.points import MERGE_DISTANCE, Points
from .engine import Tile
from .settings import TileSettings

#: Two tiles place one object a little differently, so both report near a seam and merging keeps one.
_SHARED = MERGE_DISTANCE


@dataclass(frozen=True)
class Span:
    """A tile's extent along one axis: it starts at `start`, and reports positions from `low` to `high`."""

    start: int
    low: float
    high: float


@dataclass(frozen=True)
class Placement:
    across: Span
    down: Span

    def cut(self, frame: NDArray[np.uint16], tile: TileSettings) -> Tile:
        left, top = self.across.start, self.down.start
        pixels = frame[top : top + tile.height, left : left + tile.width]
        height, width = pixels.shape
        if pixels.shape != tile.shape:
            # The mirror image keeps the conditioner's statistics true; the network never sees it.
            pixels = np.pad(pixels, ((0, tile.height - height), (0, tile.width - width)), "symmetric")
        return Tile(pixels, width, height)

    def claim(self, rows: Points) -> Points:
        """Move rows that start with x and y to the frame's coordinates, and keep this tile's own."""
        moved = rows.copy()
        moved[:, :2] += self.across.start, self.down.start
        x, y = moved[:, 0], moved[:, 1]
        return moved[
            (x >= self.across.low) & (x <= self.across.high) & (y >= self.down.low) & (y <= self.down.high)
        ]


@lru_cache(maxsize=16)
def place_tiles(shape: tuple[int, ...], tile: TileSettings) -> tuple[Placement, ...]:
    rows, columns = (_spans(*sides, tile.margin) for sides in zip(shape, tile.shape, strict=True))
    return tuple(Placement(across, down) for down in rows for across in columns)


def _spans(frame: int, tile: int, margin: int) -> list[Span]:
    overlap = min(2 * (margin + int(_SHARED) + 1), tile * 3 // 4)
    count = max(-(-(frame - overlap) // (tile - overlap)), 1)
    starts = np.linspace(0, max(frame - tile, 0), count).round().astype(int).tolist()
    # An object centred just outside the frame still shows in it; anything further out is in the padding.
    seams = [-np.inf, *((start + after + tile - 1) / 2 for start, after in pairwise(starts)), frame - 1]
    return [
        Span(start, low - _SHARED, high + _SHARED)
        for start, (low, high) in zip(starts, pairwise(seams), strict=True)
    ]
