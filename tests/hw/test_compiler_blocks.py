"""The fixed RTL of our nodes."""

import subprocess

import pytest
from skysieve.hw.design import RTL
from skysieve.hw.tools import conda_tool
from skysieve.sim.bench import run_bench
from support.network_rtl import BENCHES

SOURCES = sorted((RTL / "nodes").glob("*.sv"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_lint(source):
    options = ["--lint-only", "-Wall", "-Wno-PINCONNECTEMPTY", "-y", RTL, "-y", source.parent]
    lint = subprocess.run([conda_tool("verilator"), *options, source], capture_output=True)
    assert lint.returncode == 0, lint.stderr.decode()


def test_blocks(tmp_path):
    sources = [*SOURCES, BENCHES / "node_blocks.sv"]
    run_bench("node_blocks", sources, BENCHES / "node_blocks_bench.py", build_dir=tmp_path)


def test_operators_equal_their_modules_at_every_limit(tmp_path):
    sources = [*SOURCES, RTL / "stream_fifo.sv", RTL / "stream_register.sv", BENCHES / "operators.sv"]
    run_bench("operators", sources, BENCHES / "operators_bench.py", build_dir=tmp_path)
