"""From a bundle's QONNX graph to FINN's hardware layers and our operators, by FINN's own transformations."""

from collections import Counter
from copy import deepcopy

import numpy as np
import onnx
from finn.transformation.fpgadataflow.convert_to_hw.conv_inp_gen import InferConvInpGen
from finn.transformation.fpgadataflow.convert_to_hw.quantized_matrix_vector_activation import (
    InferQuantizedMatrixVectorActivation,
)
from finn.transformation.fpgadataflow.convert_to_hw.thresholding import InferThresholdingLayer
from finn.transformation.qonnx.convert_qonnx_to_finn import ConvertQONNXtoFINN
from finn.transformation.streamline import Streamline, absorb
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.base import Transformation
from qonnx.transformation.general import GiveUniqueNodeNames, RemoveUnusedTensors, SortGraph
from qonnx.transformation.infer_data_layouts import InferDataLayouts
from qonnx.transformation.infer_datatypes import InferDataTypes
from qonnx.transformation.infer_shapes import InferShapes
from qonnx.transformation.lower_convs_to_matmul import LowerConvsToMatMul
from qonnx.util.cleanup import cleanup_model

from ...host.errors import SkySieveError
from ...host.inference.bundle import Bundle
from ...host.inference.reference.codes import CODE_BITS
from ..stream_widths import network_outputs
from .branching import insert_operators
from .operators import LEVEL_TYPE, OPERATORS
from .thresholds import check_thresholds

INPUT_TYPE = DataType[f"INT{CODE_BITS}"]
OPERATOR_TYPES = tuple(operator.__name__ for operator in OPERATORS.values())
HARDWARE_LAYERS = ("FMPadding", "ConvolutionInputGenerator", "MVAU", "Thresholding", *OPERATOR_TYPES)


def load_network(bundle: Bundle) -> ModelWrapper:
    """The bundle's graph, shaped for its tile, ready for the qonnx executor or for FINN."""
    proto = onnx.load_from_string(bundle.network)
    graph = proto.graph
    for axis, size in zip(graph.input[0].type.tensor_type.shape.dim[2:], bundle.tile.cells, strict=True):
        axis.dim_value = size
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    model = cleanup_model(ModelWrapper(proto))
    model.set_tensor_datatype(model.graph.input[0].name, INPUT_TYPE)
    return model


def lower(bundle: Bundle) -> ModelWrapper:
    """The result takes and gives channels-last tensors."""
    exported = load_network(bundle)
    model = deepcopy(exported)
    insert_operators(model)
    model = transform(
        model,
        SortGraph(),
        ConvertQONNXtoFINN(),
        InferShapes(),
        InferDataTypes(),
        absorb.AbsorbScalarBiasIntoMultiThreshold(),
        Streamline(),
        LowerConvsToMatMul(),
        absorb.AbsorbTransposeIntoMultiThreshold(),
        absorb.AbsorbConsecutiveTransposes(),
        Streamline(),
        InferDataLayouts(),
        InferThresholdingLayer(),
        InferQuantizedMatrixVectorActivation(),
        InferConvInpGen(),
        GiveUniqueNodeNames(),
    )
    _refuse_other_layers(model, bundle)
    _cut_layout_changes(model)
    grids = [tuple(model.get_tensor_shape(output.name)[1:3]) for output in model.graph.output]
    if grids != [(bundle.tile.height // stride, bundle.tile.width // stride) for stride in bundle.strides]:
        raise SkySieveError(f"{bundle.name}: the network must give one output for each cell of the tile")
    check_thresholds(exported, model)
    for output, picker in zip(model.graph.output, bundle.pickers, strict=True):
        _pad_head(model, model.find_producer(output.name), network_outputs(picker))
    return model.transform(RemoveUnusedTensors())


def transform(model: ModelWrapper, *steps: Transformation) -> ModelWrapper:
    for step in steps:
        model = model.transform(step)
    return model


def _outer_nodes(model: ModelWrapper) -> list[onnx.NodeProto]:
    """The node that reads the input, and then the one that gives each output."""
    return [model.graph.node[0], *(model.find_producer(output.name) for output in model.graph.output)]


def _refuse_other_layers(model: ModelWrapper, bundle: Bundle) -> None:
    nodes = model.graph.node
    ends = [node.name for node in _outer_nodes(model) if node.op_type == "Transpose"]
    left = [node for node in nodes if not _has_rtl_form(model, node) and node.name not in ends]
    if not left:
        return
    # A layer that stops streamlining strands FINN's own Transpose and Mul nodes around it: name the cause.
    names = _exported_names(bundle)
    culprit = min(
        left, key=lambda node: (node.name not in names, node.op_type in ("Transpose", *OPERATOR_TYPES))
    )
    raise SkySieveError(
        f"{bundle.name}: layer {names.get(culprit.name, culprit.name)} ({culprit.op_type}) has no RTL form; "
        "the compiler takes quantised convolutions, ReLUs, and between them the operators of compact S³OD"
    )


def _has_rtl_form(model: ModelWrapper, node: onnx.NodeProto) -> bool:
    if node.op_type in OPERATOR_TYPES:
        return all(model.get_tensor_datatype(tensor) == LEVEL_TYPE for tensor in node.input)
    return node.op_type in HARDWARE_LAYERS


def _exported_names(bundle: Bundle) -> dict[str, str]:
    """FINN renames the n-th node of each type TYPE_n."""
    seen: Counter[str] = Counter()
    names = {}
    for node in onnx.load_from_string(bundle.network).graph.node:
        names[f"{node.op_type}_{seen[node.op_type]}"] = node.name
        seen[node.op_type] += 1
    return names


def _cut_layout_changes(model: ModelWrapper) -> None:
    """The streams carry a cell's channels side by side, so the outer Transposes are only notation."""
    graph = model.graph
    for node, port in zip(_outer_nodes(model), (graph.input[0], *graph.output), strict=True):
        inner = model.get_tensor_valueinfo(node.input[0] if port.name in node.output else node.output[0])
        port.CopyFrom(inner)
        graph.value_info.remove(inner)
        graph.node.remove(node)


def _pad_head(model: ModelWrapper, head: onnx.NodeProto, outputs: int) -> None:
    if head.op_type == "MVAU" and (extra := outputs - getCustomOp(head).get_nodeattr("MH")):
        model.set_initializer(
            head.input[1], np.pad(model.get_initializer(head.input[1]), ((0, 0), (0, extra)))
        )
        getCustomOp(head).set_nodeattr("MH", outputs)
        model.set_tensor_shape(head.output[0], getCustomOp(head).get_normal_output_shape())
