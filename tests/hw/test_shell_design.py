"""A small whole design in cocotb, with random stalls on every channel."""

from pathlib import Path

import pytest
from skysieve.host.board.selftest import write_reference
from skysieve.host.inference.cpu import CpuEngine
from skysieve.host.inference.engine import Tile
from skysieve.hw.design import TOP
from skysieve.scenes.simulator import simulate
from skysieve.sim.bench import run_bench
from skysieve.sim.engine import cached_design
from support.bundles import tiny_bundle, tiny_joint


@pytest.mark.parametrize("block", [1, 2, pytest.param(None, id="two heads", marks=pytest.mark.full)])
def test_whole_design(tmp_path, block):
    bundle = tiny_bundle(block) if block else tiny_joint()
    lowest = [-(2**15)] * len(bundle.pickers)
    height, width = bundle.tile.shape
    tiles = [
        Tile(simulate(seed, width=width, height=height).pixels, width - 5, height - 3) for seed in range(2)
    ]
    write_reference(tmp_path, tiles, lowest, list(CpuEngine(bundle).run(tiles, *lowest)))
    design = cached_design(bundle)
    run_bench(
        TOP,
        design.sources,
        Path(__file__).with_name("design_bench.py"),
        env={"REFERENCE": str(tmp_path)},
        build_dir=tmp_path / "build",
        run_dir=design.folder,
    )
