"""What each part takes of a chip. docs/compiler.md says how the figures were measured."""

from dataclasses import dataclass
from math import ceil

from . import operators
from .layers import Layer

#: The shapes of an 18 Kb block RAM, less 512 x 36, which the open flow gets wrong.
BRAM_SHAPES = ((1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
#: Deeper memories of weights go into block RAM.
LUT_RAM_DEPTH = 64


@dataclass(frozen=True)
class Cost:
    """`lut` counts sites, whether they hold logic, memory or a bit of a carry chain."""

    lut: int = 0
    dsp: int = 0
    bram18: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.lut + other.lut, self.dsp + other.dsp, self.bram18 + other.bram18)


def _memory_cost(depth: int, width: int) -> Cost:
    """The open flow delays each data input by a LUT, for the sake of its hold time."""
    return Cost(
        lut=width, bram18=min(ceil(depth / words) * ceil(width / bits) for words, bits in BRAM_SHAPES)
    )


def window_cost(layer: Layer, *, parallel: bool) -> Cost:
    """With its padding. A `parallel` window leaves whole, and any other a cell a beat."""
    if not layer.window:
        return Cost()
    attribute = layer.window.get_nodeattr
    cell_bits = layer.channels * layer.product.input_bits
    gaps, gap = attribute("ConvKernelDim")[0] - 1, attribute("IFMDim")[1] * attribute("Dilation")[0]
    depths = [gap - layer.overhang - 1] * gaps if parallel else [gaps * gap + 2 * layer.overhang]
    return sum((_memory_cost(depth, cell_bits) for depth in depths), Cost(lut=330 + cell_bits))


def thresholds_cost(layer: Layer, pe: int) -> Cost:
    if not layer.thresholds:
        return Cost()
    return Cost(lut=20 + 28 * pe if pe == layer.outputs else 120 + 85 * pe)


def converter_cost(input_bits: int, output_bits: int) -> Cost:
    if input_bits == output_bits:
        return Cost()
    return Cost(lut=20 + (output_bits // 2 if input_bits < output_bits else 3 * input_bits))


def mask_cost(bits: int) -> Cost:
    return Cost(lut=45 + bits)


def fifo_cost(depth: int, bits: int) -> Cost:
    """FINN rounds a FIFO's memory up to a power of two, or to the sum of two."""
    whole = 1 << (depth - 2).bit_length()
    rest = 1 << (depth - 2 - whole // 2).bit_length()
    if whole <= 512 or rest == whole // 2:
        return Cost(lut=50) + _memory_cost(whole, bits)
    return Cost(lut=70) + _memory_cost(whole // 2, bits) + _memory_cost(rest, bits)


def operator_cost(operator: operators.Operator, pe: int) -> Cost:
    bits = pe * operators.LEVEL_TYPE.bitwidth()
    rows, columns = operator.grid
    match operator:
        case operators.MaxPool_rtl():
            return Cost(lut=80 + 5 * bits) + _memory_cost(operator.outputs // pe * columns // 2, bits)
        case operators.StripMean_rtl():
            count_bits = (rows * columns).bit_length()
            sums_bits = pe * count_bits + bits
            queue = _memory_cost(operator.outputs // pe, sums_bits + count_bits)
            return Cost(lut=150 + 4 * sums_bits) + queue
        case operators.Gate_rtl():
            return Cost(lut=60 + 10 * bits)
    return Cost(lut=8 * (len(operator.sources) + len(operator.results)) + 2 * bits)


def unrolled_cost(datapath_luts: int) -> Cost:
    return Cost(lut=datapath_luts + 15)


def lut_mvau_cost(layer: Layer, lanes: int, pe: int, datapath_luts: int) -> Cost:
    sum_bits = max(layer.product.output_bits)
    plane_selectors = layer.inputs * ceil((layer.product.input_bits - 1) / 3)
    accumulators = sum_bits * (lanes + 3 * pe)
    return Cost(lut=datapath_luts + plane_selectors + accumulators + 50)


def dsp_mvau_cost(layer: Layer, lanes: int, simd: int, weight_bits: int) -> Cost:
    product_bits = weight_bits + layer.product.input_bits - 1
    # FINN's mvu.sv packs this many lanes into the 25 bits of a DSP48E1's wider input.
    lanes_per_dsp = 1 + (25 - weight_bits) // product_bits
    words = layer.inputs * layer.outputs // (lanes * simd)
    logic = Cost(lut=100 + 15 * lanes * simd, dsp=simd * ceil(lanes / lanes_per_dsp))
    width = lanes * simd * weight_bits
    if words <= LUT_RAM_DEPTH:
        return logic + Cost(lut=width)
    # Only Vivado builds this node, and it can use the widest block RAM.
    return logic + Cost(bram18=ceil(words / 512) * ceil(width / 36))
