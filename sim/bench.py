"""Runs cocotb benches on Verilator, and gives them a clock, a reset and streams that stall at random."""

import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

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
    # Python limits a bench's speed, so optimising the C++ would only lengthen the build.
    # Built as one file, the C++ needs no precompiled headers, which take longer than a small design.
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
    """Start `clk` and pulse `rst`. Create sources and sinks first, so that the inputs are driven."""
    dut.rst.value = 1
    Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)
    await reset(dut)


async def reset(dut: Any) -> None:
    dut.rst.value = 1
    await ClockCycles(dut.clk, RESET_CLOCKS)
    dut.rst.value = 0


def stalls(share: float, seed: int | str) -> Iterator[bool]:
    """Yield whether to stall on each clock. About `share` of the clocks stall, in short and long runs."""
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < share] * rng.choice((1, 1, 1, 1, 1, 2, 3, 20))


def stream_source(dut: Any, name: str, *, stall: float = 0.0, rst: Any = None) -> AxiStreamSource:
    """Return a source that drives the ports NAME_axis_t*, and pauses in a `stall` share of clocks.

    Each item of a frame is one whole beat, as an unsigned integer. The reset is `dut.rst` unless `rst` is
    given. It drops the frame that is being sent, and keeps those that are queued.
    """
    return _attach(AxiStreamSource, dut, name, stall, dut.rst if rst is None else rst)


def stream_sink(dut: Any, name: str, *, stall: float = 0.0, rst: Any = None) -> AxiStreamSink:
    """Return a sink for the ports NAME_axis_t*. The arguments are those of `stream_source`.

    The test fails if the design changes or withdraws a beat before the sink has taken it.
    """
    sink = _attach(AxiStreamSink, dut, name, stall, dut.rst if rst is None else rst)
    cocotb.start_soon(_check_beats_are_held(sink, name))
    return sink


async def receive(sink: AxiStreamSink, frames: int, *, patience: int = 100_000) -> list[int]:
    """Return the beats of the next `frames` frames. In a stream without TLAST, each beat is a frame.

    The test fails if a frame takes more than `patience` clocks.
    """
    beats: list[int] = []
    for received in range(frames):
        try:
            beats += await with_timeout(sink.recv(), patience * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(f"the stream stopped after {received} of {frames} frames") from None
    return beats


def _attach(kind: type, dut: Any, name: str, stall: float, rst: Any) -> Any:
    # cocotbext-axi logs every frame, and calls functions that cocotb 2 has deprecated.
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
    port = kind(AxiStreamBus.from_prefix(dut, f"{name}_axis"), dut.clk, rst, byte_lanes=1)
    if stall:
        port.set_pause_generator(stalls(stall, f"{name} 0"))
    return port


async def _check_beats_are_held(sink: AxiStreamSink, name: str) -> None:
    """Check AXI-Stream's rule that a beat holds until it is taken, which cocotbext-axi does not check."""
    bus, edge = sink.bus, RisingEdge(sink.clock)
    payload = [getattr(bus, signal) for signal in ("tdata", "tlast") if hasattr(bus, signal)]
    refused = None
    while True:
        await edge
        if sink.reset.value != 0:
            refused = None
            continue
        beat = [int(signal.value) for signal in payload] if bus.tvalid.value else None
        if refused not in (None, beat):
            raise AssertionError(f"{name}_axis offered {refused}, then {beat} before that was taken")
        refused = None if bus.tready.value else beat
