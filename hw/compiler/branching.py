"""Puts our operators into an exported graph. What lies between them is chains, which FINN streamlines."""

from typing import Any

from onnx import NodeProto, helper
from qonnx.core.modelwrapper import ModelWrapper

from .nodes import RTL_DOMAIN
from .operators import OPERATORS

CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
#: The attributes of ONNX's own operators that have an RTL form, less those at their defaults.
_FORMS: dict[str, dict[str, object]] = {
    "Concat": {"axis": 1},
    "MaxPool": {"kernel_shape": [2, 2], "strides": [2, 2]},
}
_DEFAULTS = {"ceil_mode": 0, "dilations": [1, 1], "pads": [0] * 4}


def insert_operators(model: ModelWrapper) -> None:
    """A node that has no RTL form is left as it is."""
    for node in list(model.graph.node):
        attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        attributes = {name: value for name, value in attributes.items() if value != _DEFAULTS.get(name)}
        if node.op_type in OPERATORS and _FORMS.get(node.op_type, attributes) == attributes:
            model.graph.node.remove(node)
            own = {} if node.op_type in _FORMS else attributes
            _add_operator(model, node.op_type, list(node.input), list(node.output), own)
    for tensor in [tensor for node in model.graph.node for tensor in node.output]:
        readings = [
            (reader, place)
            for reader in model.graph.node
            for place, name in enumerate(reader.input)
            if name == tensor
        ]
        if len(readings) > 1:
            copies = [_new_tensor(model, model.get_tensor_shape(tensor)) for _ in readings]
            for (reader, place), copy in zip(readings, copies, strict=True):
                reader.input[place] = copy
            _add_operator(model, "Fork", [tensor], copies, {})


def _add_operator(
    model: ModelWrapper, kind: str, sources: list[str], results: list[str], attributes: dict[str, Any]
) -> None:
    """Between Transposes, which cancel those that FINN puts around a convolution."""
    inputs, outputs = ([_channels_last(model, tensor) for tensor in side] for side in (sources, results))
    shapes = [model.get_tensor_shape(tensor) for tensor in inputs]
    operator = helper.make_node(
        OPERATORS[kind].__name__,
        inputs,
        outputs,
        domain=RTL_DOMAIN,
        backend="fpgadataflow",
        grid=shapes[0][1:3],
        channels=[shape[3] for shape in shapes],
        **attributes,
    )
    model.graph.node.extend(_transpose(*ends, CHANNELS_LAST) for ends in zip(sources, inputs, strict=True))
    model.graph.node.append(operator)
    model.graph.node.extend(_transpose(*ends, CHANNELS_FIRST) for ends in zip(outputs, results, strict=True))


def _transpose(source: str, result: str, axes: tuple[int, ...]) -> NodeProto:
    return helper.make_node("Transpose", [source], [result], perm=axes)


def _channels_last(model: ModelWrapper, tensor: str) -> str:
    shape = model.get_tensor_shape(tensor)
    return _new_tensor(model, [shape[axis] for axis in CHANNELS_LAST])


def _new_tensor(model: ModelWrapper, shape: list[int]) -> str:
    name: str = model.make_new_valueinfo_name()
    model.set_tensor_shape(name, shape)
    return name
