"""Exports a quantised network to a bundle, through QONNX."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from brevitas.export import export_qonnx
from torch import fx

from ..host.errors import SkySieveError
from ..host.inference.bundle import Bundle
from ..host.inference.reference.codes import CODE_BITS
from ..host.inference.settings import ConditionerSettings, PickerSettings
from ..models.blocks import ACTIVATION_LEVELS, MEAN_LEVELS, StripMean
from ..models.purpose import POINTS, STREAKS, Purpose
from .exactness import accumulator_range, prove_layer, snap
from .kernel import kernel_graph
from .network import IntegerConv, heads, steps
from .operations import Exported, custom_op


def export(
    network: fx.GraphModule,
    shape: Any,
    conditioner: ConditionerSettings,
    name: str,
    purpose: Purpose = POINTS,
) -> Bundle:
    """Return the bundle of `network`, whose threshold is not yet chosen.

    It snaps the network's scales, in place, to those that are exported.
    """
    network.cpu().eval()
    modules = dict(steps(network))
    last_layers = dict(heads(network))
    for node, layer in modules.items():
        if not isinstance(layer, IntegerConv):
            continue
        weights, bias, multipliers = layer.integers()
        snapped = snap(multipliers.numpy())
        layer.assign(weights, bias, torch.from_numpy(snapped))
        ranges = accumulator_range(weights.numpy(), *_value_range(modules.get(node.all_input_nodes[0])))
        if node not in last_layers:
            prove_layer(node.name, ranges, bias.numpy(), snapped)
            continue
        class_biases = np.abs(bias[: len(purpose.classes)].numpy()).max(initial=0)
        if np.abs(ranges).max() + class_biases >= np.iinfo(np.int16).max:
            raise SkySieveError("the head's sums do not fit an event's 16 bits; narrow the last layer")
    first, *second = last_layers.values()
    return Bundle(
        name=name,
        tile=purpose.tile(shape),
        conditioner=conditioner if purpose.colours == 1 else None,
        picker=_picker(first, purpose),
        network=_qonnx_graph(network, purpose.channels(shape.block)),
        kernel=kernel_graph(network),
        card={},
        streak_picker=_picker(second[0], STREAKS) if second else None,
    )


def _value_range(source: torch.nn.Module | None) -> tuple[int, int]:
    if source is None:
        return -(2 ** (CODE_BITS - 1)), 2 ** (CODE_BITS - 1) - 1
    return 0, MEAN_LEVELS if isinstance(source, StripMean) else ACTIVATION_LEVELS


def _picker(head: IntegerConv, purpose: Purpose) -> PickerSettings:
    _, biases, scales = head.integers()
    offsets, count = head.bias.tolist(), len(purpose.classes)
    if count:
        # The classes share a scale, and the picker has added their biases by the time it keeps one.
        scales, offsets = scales[count - 1 :], [0.0, *offsets[count:]]
    return PickerSettings(
        tuple(scales.tolist()),
        tuple(offsets),
        default_threshold=0.5,
        finds=purpose.finds,
        classes=purpose.classes,
        class_biases=tuple(biases[:count].int().tolist()),
    )


def _qonnx_graph(network: fx.GraphModule, channels: int) -> bytes:
    """Return the network as a serialised QONNX graph.

    A head outputs bare integer sums: its scale and bias are applied on the host, to events only.
    """
    modules = {str(node.target): module for node, module in steps(network)}
    for node, head in heads(network):
        weights, _, scales = head.integers()
        modules[str(node.target)] = summing = IntegerConv(head, weights, None, bits=head.bits)
        summing.assign(weights, None, torch.ones_like(scales))
    for name, module in modules.items():
        if type(module).__name__ in custom_op:
            modules[name] = Exported(module)
    bare = fx.GraphModule(modules, deepcopy(network.graph)).eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter's notices of its own deprecation
        graph = export_qonnx(
            bare, torch.zeros(1, channels, 16, 16), opset_version=13, dynamo=False, autograd_inlining=False
        )
    return bytes(graph.SerializeToString())
