"""Runs a compiled network in Verilator against the qonnx executor."""

import json
from pathlib import Path

import numpy as np
from qonnx.core.onnx_exec import execute_onnx
from skysieve.hw.compiler.lowering import load_network
from skysieve.hw.stream_widths import network_outputs, outputs_per_beat
from skysieve.sim.bench import run_bench
from support.beats import to_beats

BENCHES = Path(__file__).parents[1] / "hw" / "compiler_benches"


def beats(tensor, lanes, bits):
    """Of a (channels, rows, columns) array."""
    return to_beats(tensor.transpose(1, 2, 0).astype(int), lanes, bits)


def assert_rtl_equals_executor(bundle, network, folder, *, sink_stall=0.6):
    """Returns each FIFO's depth, and the most that it held while tiles ran back to back."""
    model = load_network(bundle)
    (source,) = model.graph.input
    rng = np.random.default_rng(0)
    shape = model.get_tensor_shape(source.name)
    # Quiet sky keeps the activations off their limits; loud noise drives the sums to theirs.
    tiles = [rng.normal(0, spread, shape).round().clip(-64, 63).astype(np.float32) for spread in (8, 80)]
    executed = [execute_onnx(model, {source.name: tile}) for tile in tiles]
    heads = []
    for port, picker, lanes in zip(model.graph.output, bundle.pickers, outputs_per_beat(bundle), strict=True):
        outputs = [results[port.name][0] for results in executed]
        assert all(
            np.array_equal(output, output.round()) and len(np.unique(output)) > 10 for output in outputs
        )
        padding = ((0, network_outputs(picker) - picker.channels), (0, 0), (0, 0))
        heads.append([beats(np.pad(output, padding), lanes, 16) for output in outputs])
    case = {
        "inputs": [beats(tile[0], shape[1], 7) for tile in tiles],
        "outputs": list(zip(*heads, strict=True)),
        "cycles_per_tile": network.cycles_per_tile,
        # A pooled tile has so few rows that the wait between tiles is much of the estimate.
        "least_share": 0.85 if bundle.tile.pooling == 1 else 0.6,
        "sink_stall": sink_stall,
    }
    (folder / "case.json").write_text(json.dumps(case))
    run_bench(
        "sieve_network",
        [folder / name for name in network.sources],
        BENCHES / "network_bench.py",
        build_dir=folder / "build",
        run_dir=folder,
        env={"CASE": str(folder / "case.json")},
    )
    return json.loads((folder / "fifos.json").read_text())
