"""A lowered graph seen as stages: convolutions, of up to four of FINN's nodes each, and our operators."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from .datapaths import Product
from .nodes import product_of
from .operators import OPERATORS, Operator
from .ordering import in_stream_order


@dataclass(frozen=True)
class Layer:
    """A 1x1 convolution has no `padding` and no `window`; the last has no `thresholds`."""

    name: str
    product: Product
    padding: Any
    window: Any
    matrix: Any
    thresholds: Any

    @property
    def sources(self) -> list[str]:
        return [(self.padding or self.window or self.matrix).onnx_node.input[0]]

    @property
    def results(self) -> list[str]:
        return list((self.thresholds or self.matrix).onnx_node.output)

    @cached_property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of its cells."""
        _, rows, columns = self.matrix.get_nodeattr("numInputVectors")
        return rows, columns

    @property
    def output_grid(self) -> tuple[int, int]:
        return self.grid

    @property
    def inputs(self) -> int:
        return int(self.product.weights.shape[0])

    @property
    def channels(self) -> int:
        """Of its input."""
        return int(self.window.get_nodeattr("IFMChannels")) if self.window else self.inputs

    @cached_property
    def overhang(self) -> int:
        """How many columns its window spans beyond one."""
        if not self.window:
            return 0
        return int(
            (self.window.get_nodeattr("ConvKernelDim")[1] - 1) * self.window.get_nodeattr("Dilation")[1]
        )

    @cached_property
    def output_bits(self) -> int:
        if self.thresholds:
            return int(self.thresholds.get_output_datatype().bitwidth())
        return max(self.product.output_bits)

    @property
    def outputs(self) -> int:
        return int(self.product.weights.shape[1])


Stage = Layer | Operator


def needs_mask(stage: Stage) -> bool:
    """Whether cells outside a crop would reach its results inside. No crop splits a pool's cells."""
    return bool(stage.window) if isinstance(stage, Layer) else stage.takes_kept


def find_stages(model: ModelWrapper) -> list[Stage]:
    """Each comes after those that feed it."""

    def wrap(node: Any, op_type: str) -> Any:
        return getCustomOp(node) if node is not None and node.op_type == op_type else None

    stages: list[Stage] = []
    numbers = count()
    for node in in_stream_order(model, "MVAU", *(operator.__name__ for operator in OPERATORS.values())):
        if not (matrix := wrap(node, "MVAU")):
            stages.append(getCustomOp(node))
            continue
        window = wrap(model.find_producer(node.input[0]), "ConvolutionInputGenerator")
        padding = window and wrap(model.find_producer(window.onnx_node.input[0]), "FMPadding")
        thresholds = wrap(model.find_consumer(node.output[0]), "Thresholding")
        name = f"layer{next(numbers)}"
        stages.append(Layer(name, product_of(matrix, model), padding, window, matrix, thresholds))
    return stages


def find_layers(model: ModelWrapper) -> list[Layer]:
    return [stage for stage in find_stages(model) if isinstance(stage, Layer)]
