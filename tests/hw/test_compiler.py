"""The compiler, from a bundle to RTL that equals the qonnx executor."""

import os
import re
import tempfile
from dataclasses import replace
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from finn.util.settings import get_settings
from qonnx.custom_op.registry import getCustomOp
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle, shipped_models
from skysieve.host.inference.settings import MAX_TILE_SIDE, ConditionerSettings
from skysieve.hw.board import load_board
from skysieve.hw.compiler import patching, thresholds
from skysieve.hw.compiler.finn_session import finn_session
from skysieve.hw.compiler.network import LUT_SHARE, compile_network, network_budget
from skysieve.hw.compiler.nodes import RTL_DOMAIN
from skysieve.hw.compiler.plans import Style
from skysieve.hw.design import Design
from skysieve.hw.flows.stages import Stages, digest
from skysieve.hw.flows.synthesis import synthesise
from skysieve.hw.tools import conda_tool
from skysieve.models.fullres import Shape
from skysieve.quant.export import export
from skysieve.quant.untrained import untrained_bundle, untrained_network
from support.bundles import tiny_bundle, tiny_s3od
from support.network_rtl import assert_rtl_equals_executor

Z2 = load_board("pynq-z2")
#: With DSPs to spare, even a tiny layer is cheaper on them than unrolled.
DSP_RICH = replace(Z2, dsp=100_000)


@cache
def foldable_bundle():
    return untrained_bundle(Shape(2, (6, 8, 10), (3, 3, 1), (1, 2, 1)), width=32, height=44)


def styles(network):
    return [layer.style for layer in network.layers]


def edited(bundle, edit):
    proto = onnx.load_from_string(bundle.network)
    edit(proto.graph)
    return replace(bundle, network=proto.SerializeToString())


def with_luts(count, bundle):
    """A board that leaves the network `count` LUT sites."""
    spare = network_budget(Z2, bundle).lut - count
    return replace(Z2, lut=Z2.lut - int(spare / LUT_SHARE))


def test_unrolled_rtl_equals_the_executor_and_dead_channels_cost_nothing(tmp_path):
    shape = Shape(2, (5, 4), (3, 3), (2, 1))
    network = untrained_network(shape)
    whole = compile_network(export(network, shape, ConditionerSettings(), "whole"), Z2, tmp_path / "whole")
    with torch.no_grad():
        network.conv0.bias[0] = -1e4  # never fires
        network.conv1.weight[:, 1] = 0  # is never read
        network.conv0.weight[2], network.conv0.bias[2] = 0, 3  # is constant, but not zero like the padding
    bundle = export(network, shape, ConditionerSettings(), "sparse").with_tile(64, 36)
    compiled = compile_network(bundle, Z2, tmp_path)
    assert styles(compiled) == [Style.UNROLLED] * 3
    assert compiled.cycles_per_tile == (32 + 4) * (18 + 4)
    assert compiled.layers[0].cost.lut < 0.62 * whole.layers[0].cost.lut
    assert_rtl_equals_executor(bundle, compiled, tmp_path)


def test_a_threshold_that_is_one_off_stops_the_build(tmp_path, monkeypatch):
    exact = thresholds.thresholds
    monkeypatch.setattr(thresholds, "thresholds", lambda *channel: exact(*channel) + (np.arange(15) == 2))
    with pytest.raises(SkySieveError, match="FINN's thresholds for Conv_0 differ"):
        compile_network(tiny_bundle(), Z2, tmp_path)


def test_lut_mvau_rtl_equals_the_executor(tmp_path):
    network = compile_network(foldable_bundle(), Z2, tmp_path, cycles_per_cell=21)
    assert styles(network)[:3] == [Style.LUT] * 3
    assert network.layers[0].cycles == 21, "three phases, which is no power of two"
    assert network.dsp == 0
    assert_rtl_equals_executor(foldable_bundle(), network, tmp_path, sink_stall=0.98)


def test_finns_mvau_rtl_equals_the_executor(tmp_path):
    bundle = untrained_bundle(Shape(2, (4, 2, 18), (3, 3, 1), (1, 2, 1)), width=32, height=36)
    network = compile_network(bundle, DSP_RICH, tmp_path, dsp=True, cycles_per_cell=18)
    assert styles(network)[:3] == [Style.DSP] * 3
    assert network.layers[2].simd == 2, "results on consecutive clocks, which overflow the unpatched queue"
    assert_rtl_equals_executor(bundle, network, tmp_path, sink_stall=0.98)


def test_only_the_lut_matrix_nodes_and_the_operators_are_ours(tmp_path):
    owners = {}
    for bundle, options in (
        (foldable_bundle(), {"cycles_per_cell": 18, "dsp": True}),
        (tiny_s3od(), {}),
    ):
        for op_type in compile_network(bundle, DSP_RICH, tmp_path, **options).nodes:
            node = getCustomOp(onnx.helper.make_node(op_type, [], [], domain=RTL_DOMAIN))
            owners[op_type] = type(node).__module__.partition(".")[0]
    assert owners == {
        "FMPadding_rtl": "finn",
        "ConvolutionInputGenerator_rtl": "finn",
        "MVAU_rtl": "finn",
        "Thresholding_rtl": "finn",
        "StreamingFIFO_rtl": "finn",
        "StreamingDataWidthConverter_rtl": "finn",
        "UnrolledMVAU_rtl": "skysieve",
        "LutMVAU_rtl": "skysieve",
        "Fork_rtl": "skysieve",
        "ResidualAdd_rtl": "skysieve",
        "Concat_rtl": "skysieve",
        "MaxPool_rtl": "skysieve",
        "StripMean_rtl": "skysieve",
        "Gate_rtl": "skysieve",
    }


def test_a_smaller_board_gets_a_slower_design_that_fits(tmp_path):
    bundle = foldable_bundle()
    fast = compile_network(bundle, Z2, tmp_path)
    slow = compile_network(bundle, with_luts(fast.lut - 10, bundle), tmp_path)
    slower = compile_network(bundle, with_luts(slow.lut - 10, bundle), tmp_path)
    assert set(styles(fast)) == {Style.UNROLLED}
    assert fast.lut > slow.lut > slower.lut
    assert fast.cycles_per_tile < slow.cycles_per_tile < slower.cycles_per_tile


@pytest.mark.parametrize(
    ("board", "width", "resource"),
    [
        (replace(Z2, lut=12_000), 64, "LUT sites"),
        (replace(Z2, bram18=100), MAX_TILE_SIDE, "18 Kb block RAMs"),
    ],
)
def test_a_network_that_cannot_fit_is_refused_naming_the_resource(tmp_path, board, width, resource):
    message = (
        rf"^untrained does not fit pynq-z2: however it is folded, the network needs [\d,]+ {resource} where"
    )
    with pytest.raises(SkySieveError, match=message + r" [\d,]+ are free; choose"):
        compile_network(tiny_bundle().with_tile(width, 32), board, tmp_path / "rtl")
    assert not (tmp_path / "rtl").exists()


@pytest.mark.parametrize("op_type", ["Sigmoid", "MaxPool", "Add"])
def test_a_layer_with_no_rtl_form_is_named(tmp_path, op_type):
    def insert_before_the_head(graph):
        head = graph.node[-1]
        skipped = [node for node in graph.node if node.op_type == "Conv"][1].input[0]
        inputs = [head.input[0], skipped] if op_type == "Add" else [head.input[0]]
        attributes = (
            {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [1, 1]} if op_type == "MaxPool" else {}
        )
        head.input[0] = "odd"
        graph.node.insert(
            len(graph.node) - 1, onnx.helper.make_node(op_type, inputs, ["odd"], "stranger", **attributes)
        )

    with pytest.raises(SkySieveError, match=rf"layer stranger \({op_type}\) has no RTL form"):
        compile_network(edited(tiny_bundle(), insert_before_the_head), Z2, tmp_path)


def test_a_network_that_changes_the_resolution_is_refused(tmp_path):
    def stride(graph):
        conv = next(node for node in graph.node if node.op_type == "Conv")
        next(attribute for attribute in conv.attribute if attribute.name == "strides").ints[:] = [2, 2]

    with pytest.raises(SkySieveError, match="must give one output for each cell"):
        compile_network(edited(tiny_bundle(), stride), Z2, tmp_path)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("mvu/mvu_vvu_axi.sv", "fifo/hdl/fifo.sv"),
        ("mvu/mvu_vvu_axi.sv", "mvu/absent.sv"),
        ("= CORE_PIPELINE_DEPTH;", "= ANOTHER_DEPTH;"),
    ],
)
def test_a_patch_that_does_not_apply_stops_the_build(tmp_path, monkeypatch, right, wrong):
    patch = min(patching.PATCHES.iterdir())
    (tmp_path / patch.name).write_text(patch.read_text().replace(right, wrong))
    monkeypatch.setattr(patching, "PATCHES", tmp_path)
    with pytest.raises(SkySieveError, match=rf"the patch {patch.name} does not apply to the installed FINN"):
        compile_network(tiny_bundle(), Z2, tmp_path / "rtl")
    assert not (tmp_path / "rtl").exists()


def test_each_patch_opens_with_its_reason():
    for patch in patching.PATCHES.iterdir():
        assert re.match(r"Description: .+\n( .+\n)+", patch.read_text()), patch.name


def test_the_installed_finn_is_not_patched():
    installed = Path(distribution("finn-plus").locate_file("finn/finn-rtllib"))
    before = digest([installed])
    with finn_session():
        assert digest([Path(get_settings().finn_rtllib)]) != before
    assert digest([installed]) == before


def test_compiling_is_repeatable_silent_and_leaves_nothing_behind(tmp_path, monkeypatch, capfd):
    bundle = foldable_bundle()
    conda_tool("patch")  # Its one-time installation is announced.
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    environment = dict(os.environ)
    capfd.readouterr()
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        compile_network(bundle, DSP_RICH, folder, dsp=True, cycles_per_cell=18)
    first, second = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in folders)
    assert first == second
    assert capfd.readouterr() == ("", "")
    assert dict(os.environ) == environment
    assert not list(scratch.iterdir())


@pytest.mark.full
@pytest.mark.parametrize("dsp", [False, True])
@pytest.mark.parametrize("model", shipped_models())
def test_shipped_networks_equal_the_executor(tmp_path, model, dsp):
    bundle = Bundle.load(model).with_tile(32, 32)
    assert_rtl_equals_executor(
        bundle, compile_network(bundle, Z2, tmp_path, dsp=dsp), tmp_path, sink_stall=0.9
    )


@pytest.mark.full
@pytest.mark.parametrize("model", shipped_models())
def test_estimates_are_near_what_yosys_makes(tmp_path, model):
    design = Design(tmp_path / "rtl")
    network = compile_network(Bundle.load(model), Z2, design.folder)
    (design.folder / "files.f").write_text("\n".join(network.sources))
    made = synthesise(design, "sieve_network", Stages(tmp_path, tmp_path)).resources
    assert np.allclose([network.lut, network.bram18], [made.lut, made.bram18], rtol=0.05)
