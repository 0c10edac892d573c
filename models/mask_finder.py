"""Detects with a network that gives a mask: it runs on tiles as large as its training scenes."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn

from ..host.detections import Detections, Finds
from ..host.errors import SkySieveError
from ..host.imaging.pixels import to_counts
from ..host.inference.finder import Finder
from ..host.inference.settings import TileSettings
from ..host.inference.tiling import Span, place_tiles
from ..scenes.scalings import UNCENTRED, scaled
from .devices import mixed_precision
from .engine import EVEN_ODDS
from .mask_decoding import points_of, streaks_of
from .recipe import Recipe

_PIXELS_A_BATCH = {"cpu": 1 << 16, "cuda": 1 << 20}
_SIDES_A_MARGIN = 16


class MaskFinder(Finder):
    engine = "torch"

    def __init__(
        self, network: nn.Module, recipe: Recipe, finds: str, device: torch.device, scale: float | None
    ) -> None:
        if scale not in (None, 1):
            raise SkySieveError(f"{recipe.name} finds {finds}, so it takes no scale")
        self.name, self.thresholds = recipe.name, {Finds(finds): EVEN_ODDS}
        self._network = network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._device, self._scaling, side = device, recipe.data.scaling, recipe.data.side
        self._tile = TileSettings(side, side, block=1, margin=side // _SIDES_A_MARGIN)

    def find_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        decode = points_of if self.finds == "points" else streaks_of
        for image in images:
            found = decode(self.mask(to_counts(image)))
            yield Detections(detection for detection in found if detection.score >= self.threshold)

    @torch.inference_mode()
    def mask(self, pixels: NDArray[np.uint16]) -> NDArray[np.float32]:
        """Return the probability that each pixel is on a target."""
        tile, mask = self._tile, np.empty(pixels.shape, np.float32)
        placements = place_tiles(pixels.shape, tile)
        count = max(_PIXELS_A_BATCH[self._device.type] // tile.width**2, 1)
        for first in range(0, len(placements), count):
            batch = placements[first : first + count]
            tiles = np.stack(
                [scaled(placed.cut(pixels, tile).pixels, self._scaling)[None] for placed in batch]
            )
            with mixed_precision(self._device, self._scaling not in UNCENTRED):
                logits = self._network(
                    torch.from_numpy(tiles).to(self._device, memory_format=torch.channels_last)
                )
            for placed, chances in zip(batch, logits[:, 0].sigmoid().cpu().numpy(), strict=True):
                (rows, own_rows), (columns, own_columns) = map(
                    _own, (placed.down, placed.across), pixels.shape
                )
                mask[rows, columns] = chances[own_rows, own_columns]
        return mask

    def close(self) -> None:
        del self._network


def _own(span: Span, size: int) -> tuple[slice, slice]:
    """Return the pixels that a tile is responsible for, as a slice of the frame and a slice of the tile."""
    low, high = int(max(span.low + 1, 0)), int(min(span.high, size))
    return slice(low, high), slice(low - span.start, high - span.start)
