"""Cuts a frame of any size into overlapping tiles, each of which reports the objects in its own part."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .decode.points import MERGE_DISTANCE, Points
from .engine import Tile
from .settings import TileSettings

#: Two tiles place one object a little differently, so both report near a seam and merging keeps one.
_SHARED = MERGE_DISTANCE


@dataclass(frozen=True)
class Span:
    """A tile's extent along one axis: `size` pixels from `start`. It reports those from `low` to `high`."""

    start: int
    size: int
    low: float
    high: float

    @property
    def own(self) -> slice:
        """Return the tile's pixels on its side of each seam."""
        low, high = np.clip(
            (self.low + _SHARED + 1, self.high - _SHARED + 1), self.start, self.start + self.size
        )
        return slice(int(low) - self.start, int(high) - self.start)


@dataclass(frozen=True)
class Placement:
    across: Span
    down: Span

    @property
    def middle(self) -> complex:
        return complex(*(span.start + span.size / 2 for span in (self.across, self.down)))

    def window(self, frame: NDArray[Any]) -> NDArray[Any]:
        """Return a view of this tile's part of an array of the frame's shape."""
        return frame[self.down.start :, self.across.start :][: self.down.size, : self.across.size]

    def paste(self, values: NDArray[Any], frame: NDArray[Any]) -> None:
        """Copy a tile's values into an array of the frame's shape, where this tile reports."""
        own = self.down.own, self.across.own
        self.window(frame)[own] = values[own]

    def cut(self, frame: NDArray[np.uint16], tile: TileSettings) -> Tile:
        left, top = self.across.start, self.down.start
        pixels = frame[top : top + tile.height, left : left + tile.width]
        height, width = pixels.shape
        if pixels.shape != tile.shape:
            # The mirror image keeps the conditioner's statistics true; the network never sees it.
            pixels = np.pad(pixels, ((0, tile.height - height), (0, tile.width - width)), "symmetric")
        return Tile(pixels, self.across.size, self.down.size)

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
    rows, columns = (_spans(*sides, tile) for sides in zip(shape, tile.shape, strict=True))
    return tuple(Placement(across, down) for down in rows for across in columns)


def _spans(frame: int, side: int, tile: TileSettings) -> list[Span]:
    overlap = min(2 * (tile.margin + int(_SHARED) + 1), side * 3 // 4)
    count = max(-(-(frame - overlap) // (side - overlap)), 1)
    size = min(side, frame)
    if tile.cropped:  # its tiles are no larger than they need be, and all alike, so a board need not pause
        needed = -(-(frame + (count - 1) * overlap) // count)
        size = min(needed + -needed % tile.stride, size)
    starts = np.linspace(0, frame - size, count).round().astype(int).tolist()
    # An object centred just outside the frame still shows in it; anything further out is in the padding.
    seams = [-np.inf, *((start + after + size - 1) / 2 for start, after in pairwise(starts)), frame - 1]
    return [
        Span(start, size, low - _SHARED, high + _SHARED)
        for start, (low, high) in zip(starts, pairwise(seams), strict=True)
    ]
