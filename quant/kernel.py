"""The network as standard integer ONNX operators, which ONNX Runtime runs with its 8-bit kernels."""

from typing import Any

import numpy as np
import torch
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
from .network import IntegerConv, heads, steps

#: The fast kernels want unsigned inputs. With 7 bits, their 16-bit pair sums cannot saturate on AVX2.
_CODE_ZERO = 2 ** (CODE_BITS - 1)
#: The fastest convolution takes its input channels in groups of 4, and pays for its outputs in groups of 16.
_CHANNEL_GROUP, _OUTPUT_GROUP = 4, 16
_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_OUTPUTS = ("outputs", "streak_outputs")


def kernel_graph(network: fx.GraphModule) -> bytes:
    """Return a serialised ONNX graph from int8 `codes` of any size to each head's int32 sums."""
    kernel, last_layers = _Kernel(), dict(heads(network))
    body = [(node, module) for node, module in steps(network) if node not in last_layers]
    (codes,), channels = body[0][0].args, body[0][1].in_channels
    tensors = {codes: kernel.unsigned_codes(channels)}
    # Two heads mean a pool, so that the rows before it hold an even number of cells.
    even = {codes} if len(last_layers) > 1 else set()
    for node, module in body:
        inputs = [tensors[argument] for argument in node.args]
        if node.args[0] in even and not isinstance(module, nn.MaxPool2d):
            even.add(node)
        if isinstance(module, IntegerConv):
            tensors[node] = kernel.convolve(
                module, inputs[0], takes_codes=codes in node.args, even=node in even
            )
        else:
            tensors[node] = kernel.add(module, inputs)

    def port(name: str, kind: int, channels: int) -> Any:
        return helper.make_tensor_value_info(name, kind, [1, channels, f"{name} down", f"{name} across"])

    outputs = []
    for name, (node, head) in zip(_OUTPUTS, last_layers.items(), strict=False):
        kernel.add_head(head, tensors[node.args[0]], name, even=node.args[0] in even)
        outputs.append(port(name, TensorProto.INT32, head.out_channels))
    source = port("codes", TensorProto.INT8, channels)
    graph = helper.make_graph(kernel.nodes, "kernel", [source], outputs, kernel.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return bytes(model.SerializeToString())


def _extra_channels(channels: int) -> int:
    """Return how many channels of no weight fill the input's last group. One group or less is left alone."""
    return -channels % _CHANNEL_GROUP if channels > _CHANNEL_GROUP else 0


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

    def unsigned_codes(self, channels: int) -> str:
        shifted = self.node("Add", "codes", self.constant(_CODE_ZERO, np.int8))
        codes = self.node("Cast", shifted, to=TensorProto.UINT8)
        if extra := _extra_channels(channels):
            return self.node("Pad", codes, self._whole([0, 0, 0, 0, 0, extra, 0, 0]))
        return codes

    def add_head(self, head: IntegerConv, tensor: str, output: str, *, even: bool) -> None:
        """Add a head as a matrix product over channels last, which is the layout of the layers before it.

        The product's time goes with its rows, so an `even` grid puts four cells in each.
        """
        weights = head.integers()[0].flatten(1).T
        matrix = self.constant(torch.block_diag(*[weights] * (4 if even else 1)), np.int8)
        features = self.node("Transpose", tensor, perm=_CHANNELS_LAST)
        if even:
            rows = self.node("Reshape", features, self._whole([-1, 4 * head.in_channels]))
            grid = self.node("Shape", features)
            shape = self.node(
                "Concat",
                self.node("Slice", grid, self._whole([0]), self._whole([3])),
                self._whole([-1]),
                axis=0,
            )
            sums = self.node("Reshape", self.node("MatMulInteger", rows, matrix), shape)
        else:
            sums = self.node("MatMulInteger", features, matrix)
        self.nodes.append(helper.make_node("Transpose", [sums], [output], perm=_CHANNELS_FIRST))

    def add(self, module: nn.Module, inputs: list[str]) -> str:
        match module:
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

    def convolve(self, layer: IntegerConv, tensor: str, *, takes_codes: bool, even: bool) -> str:
        """Add a layer. On an `even` grid, one that half fills a group of outputs makes two cells at once."""
        weights, bias, multipliers = layer.integers()
        input_zero = _CODE_ZERO if takes_codes else 0
        if takes_codes:
            weights = nn.functional.pad(weights, (0, 0, 0, 0, 0, _extra_channels(layer.in_channels)))
        paired = even and layer.out_channels == _OUTPUT_GROUP // 2 and layer.dilation == (1, 1)
        if paired:
            weights = torch.cat([nn.functional.pad(weights, sides) for sides in ((0, 1), (1, 0))])
            bias, multipliers = bias.repeat(2), multipliers.repeat(2)
        one = self.constant(1, np.float32)
        levels = self.node(
            "QLinearConv",
            *(tensor, one, self.constant(input_zero)),
            *(self.constant(weights, np.int8), self.constant(multipliers, np.float32)),
            *(self.constant(0, np.int8), one, self.constant(0), self.constant(bias, np.int32)),
            pads=[*layer.padding] * 2,
            dilations=layer.dilation,
            strides=[1, 2] if paired else None,
        )
        if not paired:
            return levels
        pairs = self.node("Transpose", levels, perm=_CHANNELS_LAST)
        cells = self.node("Reshape", pairs, self._whole([0, 0, -1, layer.out_channels]))
        return self.node("Transpose", cells, perm=_CHANNELS_FIRST)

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
