"""What the engines that run in software share: all that the fabric does around the network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .bundle import Bundle
from .engine import Tile
from .events import TileEvents
from .inputs import network_inputs
from .reference.picker import pick


class SoftwareEngine(ABC):
    takes_reference = True

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @abstractmethod
    def run_network(self, cells: NDArray[np.int8]) -> Sequence[NDArray[np.int32]]:
        """Return each head's integer outputs for a tile's cells. All are channels × rows × columns."""

    def run(self, tiles: Iterable[Tile], *thresholds: int) -> Iterator[TileEvents]:
        return (self._search(tile, thresholds) for tile in tiles)

    def _search(self, tile: Tile, thresholds: Sequence[int]) -> TileEvents:
        cells, reference = network_inputs(tile, self._bundle.tile, self._bundle.conditioner)
        heads = zip(self.run_network(cells), thresholds, self._bundle.pickers, strict=True)
        first, *second = (pick(*head) for head in heads)
        return TileEvents(first.events, first.found, second[0] if second else None, reference)
