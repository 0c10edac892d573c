"""What every engine does, and how one is found by name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import SkySieveError, check_name
from .events import TileEvents


@dataclass(frozen=True)
class Tile:
    """Raw pixels in the bundle's tile shape. Only the top-left `width` by `height` are the frame's own.

    `reference` is the reference plane of those pixels, `height` by `width`, or None for an empty one.
    Without `update`, the engine need not return it updated.
    """

    pixels: NDArray[np.uint16]
    width: int
    height: int
    reference: NDArray[np.int16] | None = None
    update: bool = True

    @classmethod
    def whole(cls, pixels: NDArray[np.uint16]) -> "Tile":
        return cls(pixels, pixels.shape[1], pixels.shape[0])


class Engine(Protocol):
    """Runs a bundle on tiles. All engines return identical events.

    One that can take a tile's reference plane has a true attribute `takes_reference`.
    """

    def run(self, tiles: Iterable[Tile], *thresholds: int) -> Iterator[TileEvents]:
        """Yield each tile's events, in order. Each head has a threshold, the least logit of its events.

        It may read tiles ahead.
        """

    def close(self) -> None: ...


@dataclass(frozen=True)
class EngineChoice:
    """An engine's name, and the function that makes it.

    `make` takes a bundle and returns an Engine, except that for `torch` it takes a checkpoint and returns a
    Finder. An engine named "fpga" is run as a board is, with one build at a time.
    """

    name: str
    make: Callable[..., Any]


def engine_named(name: str) -> EngineChoice:
    """Return an installed engine, which is not imported until it is made."""
    check_name("engine", name, sorted(_installed().names))
    return EngineChoice(name, partial(open_engine, name))


def open_engine(name: str, *model: Any, **options: Any) -> Any:
    try:
        return _installed()[name].load()(*model, **options)
    except ModuleNotFoundError as error:
        raise SkySieveError(f"the {name} engine needs {error.name}, which is not installed") from error


@cache
def _installed() -> Any:
    return entry_points(group="skysieve.engines")
