"""What the compiler decides for each stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from .costs import Cost

#: More than a matrix node and its thresholds can hold, and enough that FINN builds a FIFO of block RAM.
BEATS_IN_FLIGHT = 48


class Style(Enum):
    """The value is the node that does the layer's matrix product."""

    UNROLLED = "UnrolledMVAU_rtl"
    LUT = "LutMVAU_rtl"
    DSP = "MVAU_rtl"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The stage gives `pe` channels a beat, and `cycles` is its time for a cell of its input.

    `fifo_depths` has the beats of the FIFO after each result, or 0 where there is none.
    """

    name: str
    pe: int
    cycles: int
    cost: Cost
    fifo_depths: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LayerPlan(Plan):
    """The matrix node takes `simd` inputs a beat."""

    style: Style
    simd: int


def total_cost(plans: Iterable[Plan]) -> Cost:
    return sum((plan.cost for plan in plans), Cost())
