"""Writes a graph's RTL to a folder. A generated top module replaces the block design that FINN would use."""

from pathlib import Path
from typing import Any

from finn.util.settings import get_settings
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from ..rendering import render
from .nodes import ConstantMVAU

TOP = "sieve_network"
OUTPUT_BITS = 16
CLOCK_NS = 10.0
WEIGHT_STREAMER = ("memstream/hdl/memstream.sv", "memstream/hdl/memstream_axi.sv", "axi/hdl/axilite.sv")


def stitch(model: ModelWrapper, part: str, scratch: Path, folder: Path) -> list[str]:
    """Write the sources and memory files into `folder`, and return the sources' names, packages first."""
    nodes = [getCustomOp(node) for node in model.graph.node]
    files: dict[str, str] = {}
    for node in nodes:
        files |= _generate(node, model, part, scratch / node.onnx_node.name)
    streams = [model.graph.input[0].name, *(tensor for node in model.graph.node for tensor in node.output)]
    files[f"{TOP}.sv"] = render(
        f"nodes/{TOP}.sv",
        nodes=nodes,
        links={tensor: f"link{number}" for number, tensor in enumerate(streams)},
        credits=_credit_streams(model, nodes),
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
