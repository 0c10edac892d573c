"""The network as standard integer ONNX operators, which ONNX Runtime runs with its 8-bit kernels."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import fx, nn

from ..host.inference.reference.codes import CODE_BITS
from ..models.blocks import (
    ACTIVATION_LEVELS,
    MEAN_LEVELS,
    MEAN_STEPS,
    NEUTRAL_LEVEL,
    Concatenate,
    Gate,
    ResidualAdd,
    StripMean,
)
from .network import IntegerConv, steps

#: The fast kernels want unsigned inputs. With 7 bits, their 16-bit pair sums cannot saturate on AVX2.
_CODE_ZERO = 2 ** (CODE_BITS - 1)


def kernel_graph(network: fx.GraphModule) -> bytes:
    """Return a serialised ONNX graph from int8 `codes` of any size to the head's int32 sums, `outputs`."""
    kernel, (*body, (head_node, head)) = _Kernel(), steps(network)
    (codes,) = body[0][0].args
    tensors = {codes: kernel.unsigned_codes()}
    for node, module in body:
        inputs = [tensors[argument] for argument in node.args]
        tensors[node] = kernel.add(module, inputs, takes_codes=codes in node.args)
    # As a matrix product over channels last, the head needs no change of layout from the layers before it.
    matrix = kernel.constant(head.integers()[0].flatten(1).T, np.int8)
    features = kernel.node("Transpose", tensors[head_node.args[0]], perm=[0, 2, 3, 1])
    sums = kernel.node("MatMulInteger", features, matrix)
    kernel.nodes.append(helper.make_node("Transpose", [sums], ["outputs"], perm=[0, 3, 1, 2]))

    def port(name: str, kind: int, channels: int) -> Any:
        return helper.make_tensor_value_info(name, kind, [1, channels, f"{name} down", f"{name} across"])

    graph = helper.make_graph(
        kernel.nodes,
        "kernel",
        [port("codes", TensorProto.INT8, body[0][1].in_channels)],
        [port("outputs", TensorProto.INT32, head.out_channels)],
        kernel.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return bytes(model.SerializeToString())


class _Kernel:
    """Builds the kernel's graph, node by node. Every tensor between two modules is uint8."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any, kind: type = np.uint8) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value).astype(kind), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"tensor{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def unsigned_codes(self) -> str:
        shifted = self.node("Add", "codes", self.constant(_CODE_ZERO, np.int8))
        return self.node("Cast", shifted, to=TensorProto.UINT8)

    def add(self, module: nn.Module, inputs: list[str], *, takes_codes: bool) -> str:
        match module:
            case IntegerConv():
                return self._convolve(module, inputs[0], _CODE_ZERO if takes_codes else 0)
            case nn.MaxPool2d():
                window = [module.kernel_size] * 2
                return self.node("MaxPool", *inputs, kernel_shape=window, strides=window)
            case Concatenate():
                return self.node("Concat", *inputs, axis=1)
            case ResidualAdd():
                raised = self._clip(self.node("Add", *inputs), NEUTRAL_LEVEL)
                return self.node("Sub", raised, self.constant(NEUTRAL_LEVEL))
            case StripMean():
                return self._strip_mean(inputs[0], module.rows)
            case Gate():
                return self._gate(inputs[0], inputs[1], module.rows)
            case _:  # the activation after a convolution
                return self._clip(inputs[0])

    def _clip(self, tensor: str, low: int = 0) -> str:
        return self.node("Clip", tensor, self.constant(low), self.constant(low + ACTIVATION_LEVELS))

    def _convolve(self, layer: IntegerConv, tensor: str, input_zero: int) -> str:
        weights, bias, multipliers = layer.integers()
        one = self.constant(1, np.float32)
        return self.node(
            "QLinearConv",
            *(tensor, one, self.constant(input_zero)),
            *(self.constant(weights, np.int8), self.constant(multipliers, np.float32)),
            *(self.constant(0, np.int8), one, self.constant(0), self.constant(bias, np.int32)),
            pads=[*layer.padding] * 2,
            dilations=layer.dilation,
        )

    def _whole(self, value: Any) -> str:
        return self.constant(value, np.int64)

    def _side(self, tensor: str, axis: int) -> str:
        return self.node("Gather", self.node("Shape", tensor), self._whole(axis))

    def _strip_mean(self, tensor: str, rows: int) -> str:
        node, whole = self.node, self._whole
        height = self._side(tensor, 2)
        ends = node("Min", node("Range", whole(rows), node("Add", height, whole(rows)), whole(rows)), height)
        across = node("ReduceSum", node("Cast", tensor, to=TensorProto.INT32), whole([3]))
        running = node("CumSum", node("Cast", across, to=TensorProto.INT64), whole(2))
        sums = node("Gather", running, node("Sub", ends, whole(1)), axis=2)
        cells = node("Unsqueeze", node("Mul", ends, self._side(tensor, 3)), whole([1]))
        means = node("Div", node("Mul", sums, whole(MEAN_STEPS)), cells)
        return node("Cast", node("Min", means, whole(MEAN_LEVELS)), to=TensorProto.UINT8)

    def _gate(self, tensor: str, gates: str, rows: int) -> str:
        node, whole = self.node, self._whole
        strips = node("Div", node("Range", whole(0), self._side(tensor, 2), whole(1)), whole(rows))
        products = node("Mul", tensor, node("Gather", gates, strips, axis=2))
        halved_up = node("Add", products, self.constant(NEUTRAL_LEVEL // 2))
        shift = self.constant(NEUTRAL_LEVEL.bit_length() - 1)
        return self._clip(node("BitShift", halved_up, shift, direction="RIGHT"))
