"""The fabric's side: the simulator's speed, stock FINN, estimates for each board, and the build's stages."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...host.errors import SkySieveError
from ...host.inference.bundle import Bundle
from ...host.inference.cpu import CpuEngine
from ...host.inference.events import logit_threshold
from ...hw.board import load_board
from ...hw.compiler.network import compile_network
from ...sim.engine import RtlEngine, cached_design
from ..build import build
from ..small_tiles import quick_to_simulate
from ..verify import sample_tiles

_LARGER_BOARDS = ("kv260", "zcu104")


def simulator(models: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield the RTL simulator's rate for each model.

    It times 1 tile, as a larger frame is only more tiles.
    """
    for model in models:
        bundle = quick_to_simulate(Bundle.load(model))
        (tile,) = sample_tiles(bundle, 1)
        with closing(RtlEngine(bundle)) as engine:
            started = time.monotonic()
            list(engine.run([tile], *_default_levels(bundle)))
            seconds = time.monotonic() - started
        yield {
            "model": model,
            "side": tile.width,
            "seconds": seconds,
            "kpx_per_s": tile.pixels.size / 1e3 / seconds,
        }


def stock_finn(model: str) -> Iterator[dict[str, Any]]:
    """Yield the simulated cycles on a PYNQ-Z2 with our matrix nodes, and with FINN's at its best folding."""
    bundle = Bundle.load(model)
    tiles, levels = sample_tiles(bundle, 2), _default_levels(bundle)
    with closing(CpuEngine(bundle)) as cpu:
        expected = list(cpu.run(tiles, *levels))
    for name, stock in (("SkySieve", False), ("stock FINN", True)):
        with closing(RtlEngine(bundle, design=cached_design(bundle, dsp=stock, unroll=not stock))) as engine:
            results, cycles = engine.timed_run(tiles, *levels)
        if results != expected:
            raise SkySieveError(f"the events of {name}'s design differ from the CPU's")
        yield {"model": model, "nodes": name, "cycles_per_pixel": cycles / tiles[0].pixels.size}


def larger_boards(models: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield the compiler's estimates for the network alone. Nothing is simulated or synthesised."""
    for model, board in product(models, _LARGER_BOARDS):
        bundle = Bundle.load(model)
        with TemporaryDirectory() as scratch:
            network = compile_network(bundle, load_board(board), Path(scratch), dsp=True)
        cycles = network.cycles_per_tile / (bundle.tile.width * bundle.tile.height)
        resources = {"lut": network.lut, "dsp": network.dsp, "bram18": network.bram18}
        yield {"model": model, "board": board, "cycles_per_pixel": cycles, **resources}


def builds(models: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield the seconds of each model's build stages.

    A stage that `make bitstream` has already finished is not run again, and gives its time from then.
    """
    for model in models:
        yield {"model": model} | {
            f"{stage}_s": seconds for stage, seconds in build(model)["stage_seconds"].items()
        }


def _default_levels(bundle: Bundle) -> list[int]:
    return [logit_threshold(picker, picker.default_threshold) for picker in bundle.pickers]
