"""Our operators in a QONNX graph. Each runs as its PyTorch module does; importing this registers them."""

from typing import Any

import torch
from onnx import NodeProto, helper
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.base import CustomOp
from torch import Tensor, nn

from ..models import blocks

#: qonnx finds an operator by importing its domain, and asking that module for `custom_op`.
DOMAIN = __name__


class _Operator(CustomOp):
    """A custom QONNX operator. It takes and returns integers in float tensors, channels first."""

    module: type[blocks.Operation]
    attributes: tuple[str, ...] = ()
    highest = blocks.ACTIVATION_LEVELS

    def get_nodeattr_types(self) -> dict[str, Any]:
        return dict.fromkeys(self.attributes, ("i", True, 0))

    def make_shape_compatible_op(self, model: ModelWrapper) -> NodeProto:
        node = self.onnx_node
        return helper.make_node("Identity", node.input[:1], node.output)

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        model.set_tensor_datatype(self.onnx_node.output[0], DataType[f"UINT{self.highest.bit_length()}"])

    def execute_node(self, context: dict[str, Any], graph: Any) -> None:
        module = self.module(*map(self.get_nodeattr, self.attributes))
        module.in_levels = True
        inputs = (torch.tensor(context[name]) for name in self.onnx_node.input)
        context[self.onnx_node.output[0]] = module(*inputs).contiguous().numpy()

    def verify_node(self) -> list[str]:
        return []


class ResidualAdd(_Operator):
    module = blocks.ResidualAdd


class Gate(_Operator):
    module, attributes = blocks.Gate, ("rows",)


class StripMean(_Operator):
    module, attributes, highest = blocks.StripMean, ("rows",), blocks.MEAN_LEVELS

    def make_shape_compatible_op(self, model: ModelWrapper) -> NodeProto:
        node, rows = self.onnx_node, self.get_nodeattr("rows")
        # One stride wider than any tile leaves one column.
        return helper.make_node(
            "MaxPool", node.input, node.output, kernel_shape=[1, 1], strides=[rows, 2**16]
        )


custom_op = {operator.__name__: operator for operator in (ResidualAdd, Gate, StripMean)}


class Exported(nn.Module):
    """Stands in for a module while the network is traced, so that it becomes one node."""

    def __init__(self, module: blocks.Operation) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Any:
        return _OneNode.apply(self.module, *inputs)


class _OneNode(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, module: blocks.Operation, *inputs: Tensor) -> Any:
        return module(*inputs)

    @staticmethod
    def symbolic(graph: Any, module: blocks.Operation, *inputs: Any) -> Any:
        name = type(module).__name__
        attributes = {f"{key}_i": getattr(module, key) for key in custom_op[name].attributes}
        output = graph.op(f"{DOMAIN}::{name}", *inputs, **attributes)
        return output.setType(inputs[0].type().with_sizes([None] * 4))
