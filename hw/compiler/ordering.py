"""An order of a graph's nodes that lowering does not change, as ONNX's own order of branches may."""

from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper


def in_stream_order(model: ModelWrapper, *op_types: str) -> list[NodeProto]:
    """The nodes of these types. Each follows all that feeds its first input, then its second, and so on."""
    producers = {tensor: node for node in model.graph.node for tensor in node.output}
    ordered: dict[str, NodeProto] = {}

    def visit(tensor: str) -> None:
        node = producers.get(tensor)
        if node is not None and node.output[0] not in ordered:
            for source in node.input:
                visit(source)
            ordered[node.output[0]] = node

    for output in model.graph.output:
        visit(output.name)
    return [node for node in ordered.values() if node.op_type in op_types]
