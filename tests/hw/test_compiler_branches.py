"""The compiler on graphs that fork, join and pool."""

from dataclasses import replace

import pytest
from skysieve.host.errors import SkySieveError
from skysieve.hw.board import load_board
from skysieve.hw.compiler.network import compile_network
from skysieve.hw.compiler.plans import BEATS_IN_FLIGHT, Style
from support.bundles import TINY_BOXES, tiny_joint, tiny_s3od
from support.network_rtl import assert_rtl_equals_executor

Z2 = load_board("pynq-z2")


def test_skip_fifos_keep_the_rate_and_are_more_than_half_used(tmp_path):
    bundle = tiny_s3od().with_tile(160, 40)
    network = compile_network(bundle, Z2, tmp_path)
    most_held = dict(assert_rtl_equals_executor(bundle, network, tmp_path))
    print(most_held, network.operators)
    forks = [plan for plan in network.operators if plan.name.startswith("Fork")]
    skips = [depth for plan in forks for depth in plan.fifo_depths if depth]
    assert len(skips) == 4, "two residual blocks, the gate, and the way round the branches"
    for depth in skips:
        assert most_held[depth] > (depth - BEATS_IN_FLIGHT) / 2


def test_finns_mvau_takes_means_and_a_head_of_seven_bits(tmp_path):
    bundle = tiny_s3od(TINY_BOXES).with_tile(32, 32)
    network = compile_network(bundle, replace(Z2, dsp=100_000), tmp_path, dsp=True, cycles_per_cell=8)
    squeeze, head = network.layers[5], network.layers[-1]
    assert squeeze.style is head.style is Style.DSP
    assert_rtl_equals_executor(bundle, network, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("dsp", [False, True])
def test_two_folded_heads_equal_the_executor(tmp_path, dsp):
    bundle = tiny_joint()
    network = compile_network(bundle, replace(Z2, dsp=100_000), tmp_path, dsp=dsp, cycles_per_cell=8)
    assert (Style.DSP if dsp else Style.LUT) in {plan.style for plan in network.layers}
    assert_rtl_equals_executor(bundle, network, tmp_path)


def test_too_many_classes_are_refused(tmp_path):
    bundle = tiny_s3od(TINY_BOXES)
    picker = replace(bundle.picker, classes=tuple(map(str, range(125))), class_biases=(0,) * 125)
    with pytest.raises(SkySieveError, match="untrained has 125 classes, and the fabric takes at most 124"):
        compile_network(replace(bundle, picker=picker), Z2, tmp_path)
