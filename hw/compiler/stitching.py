"""Writes a graph's RTL to a folder. A generated top module replaces the block design that FINN would use."""

from pathlib import Path
from typing import Any

from finn.util.settings import get_settings
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from ...host.inference.settings import TileSettings
from ..design import RTL
from ..rendering import render
from .nodes import ConstantMVAU
from .operators import Operator

TOP = "sieve_network"
OUTPUT_BITS = 16
CLOCK_NS = 10.0
WEIGHT_STREAMER = ("memstream/hdl/memstream.sv", "memstream/hdl/memstream_axi.sv", "axi/hdl/axilite.sv")
MASK_PARTS = ("crop_position.sv", "raster_position.sv", "nodes/lap_counter.sv")


def stitch(model: ModelWrapper, tile: TileSettings, part: str, scratch: Path, folder: Path) -> list[str]:
    """Write the sources and memory files into `folder`, and return the sources' names, packages first."""
    nodes = [getCustomOp(node) for node in model.graph.node]
    files: dict[str, str] = {}
    for node in nodes:
        files |= _generate(node, model, part, scratch / node.onnx_node.name)
    streams = [model.graph.input[0].name, *(tensor for node in model.graph.node for tensor in node.output)]
    masks = _masks(model, nodes, tile) if tile.cropped else {}
    if masks:
        files |= {Path(name).name: (RTL / name).read_text(encoding="utf-8") for name in MASK_PARTS}
    files[f"{TOP}.sv"] = render(
        f"nodes/{TOP}.sv",
        nodes=nodes,
        links={tensor: f"link{number}" for number, tensor in enumerate(streams)},
        credits=_credit_streams(model, nodes),
        masks=masks,
        heads=[getCustomOp(model.find_producer(output.name)) for output in model.graph.output],
        output_bits=OUTPUT_BITS,
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    sources = [name for name in files if not name.endswith(".dat")]
    return sorted(sources, key=lambda name: not name.endswith("_pkg.sv"))


def _credit_streams(model: ModelWrapper, nodes: list[Any]) -> dict[str, str]:
    """Map the output tensor of each of our matrix nodes to that of the FIFO that returns its credits."""
    credits = {}
    for matrix in (node.onnx_node for node in nodes if isinstance(node, ConstantMVAU)):
        fifo = matrix
        while fifo.op_type != "StreamingFIFO_rtl":
            fifo = model.find_consumer(fifo.output[0])
        credits[matrix.output[0]] = fifo.output[0]
    return credits


def _masks(model: ModelWrapper, nodes: list[Any], tile: TileSettings) -> dict[str, dict[str, int]]:
    """Map each tensor that must be zero outside the crop to the parameters of its `crop_position`."""
    masks = {}
    for node in nodes:
        if node.onnx_node.op_type == "FMPadding_rtl" or (isinstance(node, Operator) and node.takes_kept):
            before = model.find_producer(node.onnx_node.input[0])
            if before is None:
                continue  # The network's input is zero there already.
            # A window's cells are masked before they are widened, which takes fewer gates.
            widened = before.op_type == "StreamingDataWidthConverter_rtl" and not isinstance(node, Operator)
            reader = getCustomOp(before) if widened else node
            _, rows, columns, fold, _ = reader.get_folded_input_shape()
            parameters = {"COLUMNS": columns, "ROWS": rows, "FOLD": fold, "SCALE": rows // tile.answers[0]}
            masks[reader.onnx_node.input[0]] = parameters
    return masks


def _generate(node: Any, model: ModelWrapper, part: str, scratch: Path) -> dict[str, str]:
    name = node.onnx_node.name
    scratch.mkdir()
    node.set_nodeattr("code_gen_dir_ipgen", str(scratch))
    node.generate_hdl(model, part, CLOCK_NS)
    sources = [Path(source) for source in node.get_rtl_file_list(abspath=True)]
    if node.onnx_node.op_type == "MVAU_rtl":
        sources += [Path(get_settings().finn_rtllib) / source for source in WEIGHT_STREAMER]
        sources.append(scratch / f"{name}_memstream_wrapper.v")

    # FINN gives every node's weights the same file name, and refers to that by its absolute path.
    files = {
        f"{name}_{memory.name.removeprefix(f'{name}_')}": memory.read_text()
        for memory in sorted(scratch.glob("*.dat"))
    }
    for source in sources:
        files[source.name] = source.read_text(encoding="utf-8").replace(f"{scratch}/", f"{name}_")
    return files
