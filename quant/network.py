"""The quantised form of a float network, derived from it with Brevitas.

BatchNorm is folded in and activations have a scale of one, so a layer is
`clip(round((weights · inputs + bias) * multiplier), 0, 15)` with integer weights and bias.
"""

from copy import deepcopy
from itertools import count
from typing import Any

import torch
from brevitas.function.ops_ste import round_ste
from brevitas.inject.enum import ScalingImplType
from brevitas.nn import QuantConv2d, QuantReLU
from brevitas.quant import Int8WeightPerChannelFloat, Int8WeightPerTensorFloat
from torch import Tensor, fx, nn

from ..host.errors import SkySieveError
from ..models.blocks import (
    ACTIVATION_BITS,
    ACTIVATION_LEVELS,
    ACTIVATION_STEP,
    MEAN_STEPS,
    Head,
    Layer,
    Operation,
    StripMean,
)
from ..models.purpose import Purpose
from ..models.recipe import Weights

WEIGHT_BITS = 4


class RoundToPowerOfTwo(nn.Module):
    """Rounds to the nearest of 0, ±1, ±2 and ±4, with a straight-through gradient."""

    def __init__(self) -> None:  # Brevitas's injector refuses nn.Module's own signature
        super().__init__()

    def forward(self, x: Tensor) -> Tensor:
        x = x.clamp(-5, 5)
        nearest = torch.where(x.abs() > 3, 4 * x.sign(), x.round().clamp(-2, 2))
        return nearest.detach() + (x - x.detach())


class IntegerConv(QuantConv2d):
    """A convolution with integer weights, and a learned multiplier for each channel or one `shared` by all.

    Training rounds the bias, as the integer sum will.
    """

    def __init__(
        self,
        like: nn.Conv2d,
        weight: Tensor,
        bias: Tensor | None,
        *,
        bits: int = WEIGHT_BITS,
        powers_of_two: bool = False,
        shared: bool = False,
    ) -> None:
        limit = 2 ** (bits - 1) - 1
        multipliers = _best_multipliers(weight, limit, powers_of_two)
        rounding: dict[str, Any] = {"weight_float_to_int_impl": RoundToPowerOfTwo} if powers_of_two else {}
        super().__init__(
            like.in_channels,
            like.out_channels,
            like.kernel_size,
            padding=like.padding,
            dilation=like.dilation,
            bias=bias is not None,
            weight_quant=Int8WeightPerTensorFloat if shared else Int8WeightPerChannelFloat,
            weight_bit_width=bits,
            weight_scaling_impl_type=ScalingImplType.PARAMETER,
            weight_scaling_init=limit * (multipliers.max() if shared else multipliers),
            **rounding,
        )
        self.bits, self._limit = bits, limit
        self.weight.data = weight.clone()
        if bias is not None:
            self.bias.data = bias.clone()

    def inner_forward_impl(self, x: Tensor, quant_weight: Any, quant_bias: Tensor | None) -> Tensor:
        if self.training and quant_bias is not None:
            multipliers = quant_weight.scale.flatten().detach()
            quant_bias = round_ste(quant_bias / multipliers) * multipliers
        return super().inner_forward_impl(x, quant_weight, quant_bias)

    @torch.no_grad()
    def integers(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the integer weights, the integer bias and the multipliers."""
        quantised = self.quant_weight()
        multipliers = quantised.scale.flatten().expand(self.out_channels)
        return (quantised.value / quantised.scale).round(), (self.bias / multipliers).round(), multipliers

    @torch.no_grad()
    def assign(self, weights: Tensor, bias: Tensor | None, multipliers: Tensor) -> None:
        """Make the layer hold exactly these integers."""
        scales = self.weight_quant.tensor_quant.scaling_impl.value
        scales.copy_(self._limit * multipliers[: scales.numel()].view_as(scales))
        self.weight.copy_(weights * multipliers.view(-1, 1, 1, 1))
        if bias is not None:
            self.bias.copy_(bias * multipliers)


class _PartTracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, Layer | Head | Operation | nn.MaxPool2d)


@torch.no_grad()
def quantised_form(network: nn.Module, weights: Weights, purpose: Purpose) -> fx.GraphModule:
    """Return the quantised network: the same graph, with each Layer replaced by `conv<n>` and `act<n>`.

    Like the float network, it returns a tuple if it has two heads.
    """
    parts = dict(network.named_modules())
    if not any(isinstance(part, Head) for part in parts.values()):
        raise SkySieveError("this network has no quantised form; only compact networks run on the FPGA")
    modules: dict[str, nn.Module] = {}
    graph = fx.Graph()
    # This maps each float tensor to the quantised one, and the value of one of its levels.
    twins: dict[fx.Node, tuple[fx.Node, float]] = {}
    layer_numbers = count()

    def call(name: str, module: nn.Module, *inputs: fx.Node) -> fx.Node:
        modules[name] = module
        return graph.call_module(name, inputs)

    codes, *calls, output = _PartTracer().trace(network).nodes
    twins[codes] = graph.placeholder("codes"), 1.0
    for node in calls:
        part = parts[node.target]
        inputs, (input_step, *_) = zip(*(twins[argument] for argument in node.args), strict=True)
        if isinstance(part, Layer):
            number = next(layer_numbers)
            coarse = weights.powers_of_two and number >= weights.fine_layers
            bits = weights.first_bits[number] if number < len(weights.first_bits) else WEIGHT_BITS
            sums = call(f"conv{number}", _folded(part, input_step, bits, coarse), *inputs)
            activation = QuantReLU(
                bit_width=ACTIVATION_BITS,
                scaling_impl_type=ScalingImplType.CONST,
                max_val=float(ACTIVATION_LEVELS),
            )
            twins[node] = call(f"act{number}", activation, sums), ACTIVATION_STEP
        elif isinstance(part, Head):
            # The picker compares the classes' sums, so they need one scale.
            head = IntegerConv(
                part,
                part.weight * input_step,
                part.bias,
                bits=weights.head_bits,
                shared=bool(purpose.classes),
            )
            twins[node] = call(str(node.target), head, *inputs), 1.0
        else:
            part = deepcopy(part)
            if isinstance(part, Operation):
                part.in_levels = True
            step = input_step / MEAN_STEPS if isinstance(part, StripMean) else input_step
            twins[node] = call(node.name, part, *inputs), step
    graph.output(fx.map_arg(output.args[0], lambda node: twins[node][0]))
    return fx.GraphModule(modules, graph)


def steps(network: fx.GraphModule) -> list[tuple[fx.Node, Any]]:
    """Return each call in a quantised network, with its module."""
    calls = (node for node in network.graph.nodes if node.op == "call_module")
    return [(node, network.get_submodule(node.target)) for node in calls]


def heads(network: fx.GraphModule) -> list[tuple[fx.Node, IntegerConv]]:
    """Return the steps that give the network's outputs, in their order."""
    modules = dict(steps(network))
    return [(node, modules[node]) for node in network.graph.output_node().all_input_nodes]


def _folded(layer: Layer, input_step: float, bits: int, powers_of_two: bool) -> IntegerConv:
    weight, bias = layer.folded()
    weight, bias = weight * input_step / ACTIVATION_STEP, bias / ACTIVATION_STEP
    return IntegerConv(layer.conv, weight, bias, bits=bits, powers_of_two=powers_of_two)


def _best_multipliers(weight: Tensor, limit: int, powers_of_two: bool) -> Tensor:
    """Return, for each channel, the step that rounds its weights with the least squared error."""
    largest = weight.detach().abs().amax((1, 2, 3), keepdim=True)
    # A channel with no weights left still needs a step fine enough for its bias.
    top_levels = torch.linspace(3, 12, 37).view(-1, 1, 1, 1, 1) * (limit / 7)
    candidates = torch.where(largest > 0, largest, 1).clamp(min=0.001) / top_levels
    scaled = weight.detach() / candidates
    rounded = RoundToPowerOfTwo()(scaled) if powers_of_two else scaled.round().clamp(-limit, limit)
    errors = (((rounded - scaled) * candidates) ** 2).sum((2, 3, 4), keepdim=True)
    return candidates.gather(0, errors.argmin(0, keepdim=True))[0]
