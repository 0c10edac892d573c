"""Parts for cocotb benches on Verilator: a runner, clock and reset, and streams that stall at random."""

import os
import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from .verilator import VERILATOR_OPTIONS, build_environment

CLOCK_NS = 10
RESET_CLOCKS = 16


def run_bench(
    top: str,
    sources: Sequence[Path],
    test_module: str | Path,
    *,
    build_dir: Path,
    parameters: Mapping[str, object] | None = None,
    env: Mapping[str, str] | None = None,
    run_dir: Path | None = None,
) -> None:
    """Run the cocotb tests of `test_module`, a module's name or file, and raise unless all pass.

    The simulator finds memory files in `run_dir`, which is `build_dir` unless given.
    """
    search_path = sys.path
    if isinstance(test_module, Path):
        search_path, test_module = [*sys.path, str(test_module.parent)], test_module.stem
    runner = get_runner("verilator")
    # The runner takes its tools from os.environ and the simulator's module path from sys.path.
    # Python sets a bench's pace, so optimising the C++ would only add to the wait.
    # As one file it needs no precompiled headers, which take longer than a small design does.
    environment = build_environment("-O0", "VM_PARALLEL_BUILDS=0")
    with patch.dict(os.environ, environment), patch.object(sys, "path", search_path):
        runner.build(
            sources=sources,
            hdl_toplevel=top,
            parameters=parameters or {},
            build_args=VERILATOR_OPTIONS,
            build_dir=build_dir,
            timescale=("1ns", "1ps"),
        )
        results = runner.test(test_module, top, seed=0, extra_env=env or {}, test_dir=run_dir)
    tests, failures = get_results(results)
    if failures or not tests:
        raise AssertionError(f"{test_module}: {failures} of {tests} cocotb tests failed")


async def start(dut: Any) -> None:
    """Start `clk` and pulse `rst`. Make sources and sinks first, so that the inputs are driven."""
    dut.rst.value = 1
    Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)
    await reset(dut)


async def reset(dut: Any) -> None:
    dut.rst.value = 1
    await ClockCycles(dut.clk, RESET_CLOCKS)
    dut.rst.value = 0


def stalls(share: float, seed: int | str) -> Iterator[bool]:
    """For each clock, whether to stall: about `share` of them, in runs both short and long."""
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < share] * rng.choice((1, 1, 1, 1, 1, 2, 3, 20))


class _Stream:
    def __init__(self, dut: Any, name: str, fields: Sequence[str], stall: float, seed: int) -> None:
        self.name = name
        self._edge, self._rst = RisingEdge(dut.clk), dut.rst
        self._valid, self._ready = getattr(dut, f"{name}_valid"), getattr(dut, f"{name}_ready")
        self._fields = [getattr(dut, f"{name}_{field}") for field in fields]
        self._stalls = stalls(stall, f"{name} {seed}")


class StreamSource(_Stream):
    """Drives NAME_data and NAME_valid. With several `fields`, each beat is a tuple of their values."""

    def __init__(
        self, dut: Any, name: str, *, stall: float = 0.0, seed: int = 0, fields: Sequence[str] = ("data",)
    ) -> None:
        super().__init__(dut, name, fields, stall, seed)
        #: Queued, and not yet on offer.
        self.beats: deque[Any] = deque()
        self._valid.value = 0
        cocotb.start_soon(self._run())

    def send(self, beats: Iterable[Any]) -> None:
        """Queue beats and return at once. A reset drops the beat on offer and keeps those behind it."""
        self.beats.extend(beats)

    async def _run(self) -> None:
        offering = False
        for stalled in self._stalls:
            await self._edge
            running = self._rst.value == 0
            if offering and running and not self._ready.value:
                continue
            offering = running and bool(self.beats) and not stalled
            self._valid.value = offering
            if offering:
                beat = self.beats.popleft()
                for signal, value in zip(
                    self._fields, beat if len(self._fields) > 1 else [beat], strict=True
                ):
                    signal.value = int(value)


class StreamSink(_Stream):
    """Drives NAME_ready, and fails the test if a beat on offer changes or is withdrawn before it is taken."""

    def __init__(
        self, dut: Any, name: str, *, stall: float = 0.0, seed: int = 0, fields: Sequence[str] = ("data",)
    ) -> None:
        super().__init__(dut, name, fields, stall, seed)
        #: Taken from the design, and not yet returned by `receive`.
        self.beats: deque[Any] = deque()
        #: While set, nothing is taken.
        self.paused = False
        self._ready.value = 0
        cocotb.start_soon(self._run())

    async def receive(self, count: int, *, patience: int = 100_000) -> list[Any]:
        """The next `count` beats, as unsigned integers. Fails after `patience` clocks without a new one."""
        waited = 0
        while (held := len(self.beats)) < count:
            await self._edge
            waited = waited + 1 if len(self.beats) == held else 0
            if waited > patience:
                raise AssertionError(f"{self.name} stopped after {held} of {count} beats")
        return [self.beats.popleft() for _ in range(count)]

    async def _run(self) -> None:
        refused = None
        for stalled in self._stalls:
            await self._edge
            if self._rst.value != 0:
                refused = None
                continue
            beat = tuple(int(signal.value) for signal in self._fields) if self._valid.value else None
            if refused not in (None, beat):
                raise AssertionError(f"{self.name} offered {refused}, then {beat} before that was taken")
            refused = None if self._ready.value else beat
            if beat and self._ready.value:
                self.beats.append(beat if len(beat) > 1 else beat[0])
            self._ready.value = not (stalled or self.paused)
