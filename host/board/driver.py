"""The shell's driver, for the real and the simulated board alike. It follows docs/registers.md."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..errors import SkySieveError
from ..inference.bundle import Bundle
from ..inference.engine import Tile
from ..inference.events import EVENT, TileEvents
from . import registers
from .frame_pool import FramePool
from .port import Buffer, Port
from .registers import Register, Status

MAX_SLOTS = 8
#: The ring's size limit, a quarter of a PYNQ-Z2's contiguous memory. Only the smallest ring, of 2 slots, may
#: exceed it.
RING_BYTES = 32 << 20
#: A tile may take this many times what the compiler expects of it, plus SLACK_CYCLES.
PATIENCE = 8
SLACK_CYCLES = 200_000


@dataclass(frozen=True)
class _Slot:
    pixels: Buffer
    #: A buffer for each head.
    events: tuple[Buffer, ...]
    #: This reference keeps a pooled frame from being lent again while the fabric reads it.
    frame: object = None


class Driver:
    """An engine that keeps several tiles in flight in a ring of buffers. It closes `port` with itself.

    A tile costs three register accesses, or five with two heads. One run may be under way at a time: starting
    another ends it.
    """

    def __init__(self, port: Port, bundle: Bundle) -> None:
        self._port, self._bundle = port, bundle
        self._capacities = [picker.max_events for picker in bundle.pickers]
        self._in_flight: deque[_Slot] = deque()
        self._slots: list[_Slot] = []
        self._pool: FramePool | None = None
        self._loaded = 0
        self._settings: tuple[int, ...] | None = None
        self._needs_reset = True
        self._closed = False
        self._turn: object = None
        try:
            self._check_design()
            height, width = bundle.tile.shape
            self._tile_cycles = PATIENCE * port.read(Register.PACE) * width * height + SLACK_CYCLES
            self._allocate_ring(
                2 * width * height, [EVENT.itemsize * max(1, most) for most in self._capacities]
            )
        except BaseException:
            port.close()
            raise

    def run(self, tiles: Iterable[Tile], *thresholds: int) -> Iterator[TileEvents]:
        with self._exclusive() as turn:
            for events in self._stream(iter(tiles), thresholds):
                yield events
                if self._turn is not turn:
                    raise SkySieveError("this run cannot go on: its engine was closed or began another")

    def frame_pool(self) -> FramePool:
        """Return the pool of frames in DMA memory. A tile that is one of those frames is not copied."""
        self._pool = self._pool or FramePool(self._port, self._bundle.tile.shape)
        return self._pool

    def cycles_per_tile(self, tiles: Sequence[Tile], *thresholds: int) -> float:
        return self.timed_run(tiles, *thresholds)[1]

    def timed_run(self, tiles: Sequence[Tile], *thresholds: int) -> tuple[list[TileEvents], float]:
        """Run whole tiles back to back, and return their events and the mean clock cycles per tile.

        It runs as many of `tiles` as the ring holds, copied beforehand so that the processor sets no limit.
        """
        if len(tiles) < 2:
            raise ValueError("it takes two tiles or more to measure the time between them")
        with self._exclusive():
            self._configure(self._settings_for(Tile.whole(tiles[0].pixels), thresholds))
            for slot in [self._load(tile) for tile in tiles[: len(self._slots)]]:
                self._submit(slot)
            results, ends = [], []
            while self._in_flight:
                results.append(self._collect())
                ends.append(self._port.read(Register.RESULT_CYCLE))
        return results, float(np.mean([(end - start) % 2**32 for start, end in pairwise(ends)]))

    def close(self) -> None:
        if not self._closed:
            self._closed, self._turn = True, None
            self._abandon()
            self._slots.clear()
            self._pool = None
            self._port.close()

    def _check_design(self) -> None:
        identity = self._port.read(Register.IDENTITY)
        if identity != registers.IDENTITY:
            raise SkySieveError(
                f"the fabric holds no design that this SkySieve can drive: IDENTITY reads {identity:#010x}, "
                f"not {registers.IDENTITY:#010x}"
            )
        words = [self._port.read(Register.HASH + 4 * word) for word in range(registers.HASH_WORDS)]
        built = "".join(f"{word:08x}" for word in reversed(words))
        if built != self._bundle.hash:
            height, width = divmod(self._port.read(Register.TILE_SIZE), 1 << 16)
            raise SkySieveError(
                f"the design was built from bundle {built[:16]} ({width}x{height}), not from "
                f"{self._bundle.name} {self._bundle.hash[:16]}: build it again from this model"
            )

    def _allocate_ring(self, pixel_bytes: int, event_bytes: list[int]) -> None:
        for _ in range(min(max(RING_BYTES // (pixel_bytes + sum(event_bytes)), 2), MAX_SLOTS)):
            slot = _Slot(self._port.allocate(pixel_bytes), tuple(map(self._port.allocate, event_bytes)))
            # A dirty cache line left by the allocator could be written back over the fabric's events.
            for buffer in slot.events:
                buffer.flush()
            self._slots.append(slot)

    @contextmanager
    def _exclusive(self) -> Iterator[object]:
        """Take the shell from any earlier run, and leave it idle however this one ends."""
        if self._closed:
            raise SkySieveError("the engine is closed")
        turn = self._turn = object()
        try:
            if self._needs_reset or self._in_flight:
                self._reset()
            yield turn
        finally:
            if self._turn is turn:
                self._abandon()

    def _stream(self, tiles: Iterator[Tile], thresholds: Sequence[int]) -> Iterator[TileEvents]:
        while True:
            try:
                tile = next(tiles, None)
            except Exception:
                yield from self._drain()
                raise
            if tile is None:
                break
            settings = self._settings_for(tile, thresholds)
            if settings != self._settings:
                yield from self._drain()
                self._configure(settings)
            self._submit(self._load(tile))
            if len(self._in_flight) == len(self._slots):
                yield self._collect()
        yield from self._drain()

    def _settings_for(self, tile: Tile, thresholds: Sequence[int]) -> tuple[int, ...]:
        """Return the values of VALID_SIZE and of each head's threshold register."""
        if len(thresholds) != len(self._capacities):
            raise ValueError(
                f"each of {len(self._capacities)} heads needs one threshold, but there are {len(thresholds)}"
            )
        height, width = self._bundle.tile.shape
        if not (0 < tile.width <= width and 0 < tile.height <= height):
            raise ValueError(f"a {width}x{height} tile cannot hold {tile.width}x{tile.height} pixels")
        logits = (min(max(int(threshold), -(2**15)), 2**15 - 1) & 0xFFFF for threshold in thresholds)
        return registers.pack_size(tile.width, tile.height), *logits

    def _configure(self, settings: tuple[int, ...]) -> None:
        if settings != self._settings:
            self._settings = None
            for register, value in zip((Register.VALID_SIZE, *registers.THRESHOLDS), settings, strict=False):
                self._port.write(register, value)
            self._settings = settings

    def _load(self, tile: Tile) -> _Slot:
        shape = self._bundle.tile.shape
        if tile.pixels.shape != shape:
            raise ValueError(f"a tile's pixels must have the shape {shape}, not {tile.pixels.shape}")
        if tile.reference is not None:
            raise SkySieveError(
                "the fabric cannot yet read a reference plane: use the cpu engine, or no reference"
            )
        slot = self._slots[self._loaded % len(self._slots)]
        self._loaded += 1
        if self._pool and (buffer := self._pool.buffer_of(tile.pixels)):
            slot = _Slot(buffer, slot.events, tile.pixels)
        else:
            np.copyto(slot.pixels.data.view("<u2").reshape(shape), tile.pixels, casting="safe")
        slot.pixels.flush()
        return slot

    def _submit(self, slot: _Slot) -> None:
        self._in_flight.append(slot)
        self._port.write(Register.PIXEL_ADDRESS, slot.pixels.address)
        if self._bundle.streak_picker:
            self._port.write(Register.STREAK_ADDRESS, slot.events[1].address)
        self._port.write(Register.EVENT_ADDRESS, slot.events[0].address)

    def _collect(self) -> TileEvents:
        ended = registers.RESULT_VALID | registers.RESULT_FAULT
        result = self._port.poll(Register.RESULT, ended, self._tile_cycles)
        if result & registers.RESULT_FAULT:
            raise self._failure("the FPGA reported a fault")
        if not result & registers.RESULT_VALID:
            raise self._failure(f"the FPGA did not finish a tile in {self._tile_cycles:,} cycles")
        slot = self._in_flight.popleft()
        events = self._read_head(slot, 0, result & registers.RESULT_FOUND)
        if self._bundle.streak_picker:
            return replace(events, streaks=self._read_head(slot, 1, self._port.read(Register.STREAK_FOUND)))
        return events

    def _read_head(self, slot: _Slot, head: int, found: int) -> TileEvents:
        buffer, size = slot.events[head], EVENT.itemsize * min(found, self._capacities[head])
        if size:
            buffer.invalidate(size)
        return TileEvents(buffer.data[:size].view(EVENT).copy(), found)

    def _drain(self) -> Iterator[TileEvents]:
        while self._in_flight:
            yield self._collect()

    def _abandon(self) -> None:
        """Stop the DMA at once, as its buffers may be freed next. If that fails, the next run tries again."""
        if self._in_flight:
            with suppress(SkySieveError):
                self._reset()

    def _reset(self) -> None:
        self._needs_reset, self._settings = True, None
        self._port.write(Register.RESET, 1)
        if not self._port.poll(Register.STATUS, Status.READY, SLACK_CYCLES) & Status.READY:
            raise self._failure("the FPGA cannot reset, as memory does not answer it")
        self._in_flight.clear()
        for register, capacity in zip(registers.CAPACITIES, self._capacities, strict=False):
            self._port.write(register, capacity)
        self._needs_reset = False

    def _failure(self, problem: str) -> SkySieveError:
        status, cycles = self._port.read(Register.STATUS), self._port.read(Register.CYCLES)
        return SkySieveError(f"{problem}: {registers.describe_status(status)}, CYCLES {cycles}")
