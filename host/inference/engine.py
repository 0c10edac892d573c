"""What every engine does, and how one is found by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import SkySieveError, check_name
from .events import TileEvents


@dataclass(frozen=True)
class Tile:
    """Raw pixels in the bundle's tile shape. Only the top-left `width` by `height` are the frame's own."""

    pixels: NDArray[np.uint16]
    width: int
    height: int

    @classmethod
    def whole(cls, pixels: NDArray[np.uint16]) -> "Tile":
        return cls(pixels, pixels.shape[1], pixels.shape[0])


class Engine(Protocol):
    """Made from a bundle. All engines return identical events."""

    def run(self, tiles: Iterable[Tile], threshold: int) -> Iterator[TileEvents]:
        """Yield each tile's events with a logit of `threshold` or more, in order. May read tiles ahead."""

    def close(self) -> None: ...


def open_engine(name: str, *model: Any, **options: Any) -> Any:
    """An Engine, from a bundle. Only `torch` differs: it makes a whole Finder, from a checkpoint."""
    engines = entry_points(group="skysieve.engines")
    check_name("engine", name, sorted(engines.names))
    try:
        return engines[name].load()(*model, **options)
    except ModuleNotFoundError as error:
        raise SkySieveError(f"the {name} engine needs {error.name}, which is not installed") from error
