"""Stored tiles and their events, which a board must reproduce bit for bit."""

import io
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import SkySieveError
from ..files import write_atomically
from ..inference.engine import Engine, Tile
from ..inference.events import TileEvents

REFERENCE = "selftest.npz"


@dataclass(frozen=True)
class Reference:
    tiles: list[Tile]
    threshold: int
    results: list[TileEvents]


@dataclass(frozen=True)
class Replay:
    tiles: int
    events: int
    seconds: float


def write_reference(
    folder: Path, tiles: Sequence[Tile], threshold: int, results: Sequence[TileEvents]
) -> None:
    if len(tiles) != len(results) or not any(len(result.events) for result in results):
        raise ValueError("a self-test needs a result for each tile, and some events to compare")
    content = io.BytesIO()
    np.savez_compressed(
        content,
        pixels=np.stack([tile.pixels for tile in tiles]),
        sizes=np.array([(tile.width, tile.height) for tile in tiles]),
        threshold=np.array(threshold),
        counts=np.array([(len(result.events), result.found) for result in results]),
        events=np.concatenate([result.events for result in results]),
    )
    write_atomically(folder / REFERENCE, content.getvalue())


def read_reference(folder: Path) -> Reference:
    try:
        with np.load(folder / REFERENCE) as stored:
            sizes, (kept, found) = stored["sizes"].tolist(), stored["counts"].T.tolist()
            events = np.split(stored["events"], np.cumsum(kept)[:-1])
            return Reference(
                [Tile(pixels, *size) for pixels, size in zip(stored["pixels"], sizes, strict=True)],
                int(stored["threshold"]),
                list(map(TileEvents, events, found)),
            )
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise SkySieveError(f"{folder / REFERENCE}: cannot read the stored frames ({error})") from error


def replay(engine: Engine, reference: Reference, seconds: float) -> Replay:
    """Run the tiles once, and over again until `seconds` have passed. Raises at the first difference."""
    start = time.perf_counter()

    def tiles() -> Iterator[Tile]:
        yield from reference.tiles
        while time.perf_counter() - start < seconds:
            yield from reference.tiles

    count = events = 0
    for result in engine.run(tiles(), reference.threshold):
        rounds, index = divmod(count, len(reference.tiles))
        if difference := _difference(result, reference.results[index]):
            raise SkySieveError(f"self-test failed at frame {index} of round {rounds}: {difference}")
        count, events = count + 1, events + len(result.events)
    return Replay(count, events, time.perf_counter() - start)


def _difference(result: TileEvents, expected: TileEvents) -> str | None:
    # Comparing bytes is far quicker than comparing records, and the replay is timed.
    if result.events.tobytes() != expected.events.tobytes():
        for index, (got, wanted) in enumerate(zip(result.events, expected.events, strict=False)):
            if got.tobytes() != wanted.tobytes():
                return f"event {index} is {got}, not {wanted}"
        return f"it returned {len(result.events)} events, not {len(expected.events)}"
    if result.found != expected.found:
        return f"it counted {result.found} events, not {expected.found}"
    return None
