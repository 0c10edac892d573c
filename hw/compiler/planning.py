"""Chooses each stage's form and folding: the fastest design in a budget, and the cheapest at that rate."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from math import gcd, prod
from typing import TypeVar

from ...host.errors import SkySieveError
from . import costs
from .costs import Cost
from .datapaths import MAX_PHASES, fold, signed_bits, unroll
from .layers import Layer, Stage, needs_mask
from .operators import MaxPool_rtl, Operator
from .plans import BEATS_IN_FLIGHT, LayerPlan, Plan, Style, total_cost
from .timing import waiting_cells

RESOURCE_NAMES = {"lut": "LUT sites", "dsp": "DSPs", "bram18": "18 Kb block RAMs"}
#: Operators run this many times faster than they must, as those around a fork wait on each other.
OPERATOR_HEADROOM = 2

AnyPlan = TypeVar("AnyPlan", bound=Plan)


def choose_plans(
    stages: Sequence[Stage],
    budget: Cost,
    *,
    styles: Collection[Style],
    cycles_per_cell: int,
    output_pes: Mapping[str, int],
    cropped: bool,
    seamless: bool,
) -> list[Plan]:
    """A plan for each stage. None is made faster than `cycles_per_cell` asks, unless that is cheaper too.

    The network takes a whole cell a beat, and `output_pes` has the channels a beat of each output tensor.
    A `cropped` network has masks. In a `seamless` one, no layer holds up those before it between tiles.
    """
    planner = _Planner(stages, budget, styles, output_pes, cropped=cropped, seamless=seamless)
    shortages = []
    for tile_cycles in planner.tile_times(cycles_per_cell * prod(stages[0].grid)):
        plans = planner.cheapest(tile_cycles)
        total = asdict(total_cost(plans))
        shortage = {kind: count for kind, count in total.items() if count > getattr(budget, kind)}
        if not shortage:
            return plans
        shortages.append(shortage)
    least = min(shortages, key=lambda shortage: (len(shortage), sum(shortage.values())))
    needs = " and ".join(
        f"{count:,} {RESOURCE_NAMES[kind]} where {max(getattr(budget, kind), 0):,} are free"
        for kind, count in least.items()
    )
    raise SkySieveError(f"however it is folded, the network needs {needs}")


def narrow_weight_bits(layer: Layer) -> int:
    """FINN's MVAU takes no weight that is its type's most negative value."""
    largest = int(abs(layer.product.weights).max())
    return signed_bits(-largest, largest)


class _Planner:
    """Stages at different resolutions are given the same time for a tile."""

    def __init__(
        self,
        stages: Sequence[Stage],
        budget: Cost,
        styles: Collection[Style],
        output_pes: Mapping[str, int],
        *,
        cropped: bool,
        seamless: bool,
    ) -> None:
        self._cropped, self._seamless = cropped, seamless
        self._stages, self._budget = stages, budget
        self._readers = {source: stage for stage in stages for source in stage.sources}
        self._layers = [stage for stage in stages if isinstance(stage, Layer)]
        self._options = {layer.name: list(_matrix_options(layer, styles)) for layer in self._layers}
        first = self._layers[0]
        if not first.window:
            self._options[first.name] = [o for o in self._options[first.name] if o.simd == first.inputs]
        for head in self._layers:
            if pe := output_pes.get(head.results[0]):
                self._options[head.name] = [o for o in self._options[head.name] if o.pe == pe]
        # The operators at one resolution share a width, so that they need no converters between them.
        self._groups: dict[tuple[int, int], list[Operator]] = {}
        for stage in stages:
            if not isinstance(stage, Layer | MaxPool_rtl):
                self._groups.setdefault(stage.grid, []).append(stage)

    def tile_times(self, enough: int) -> list[int]:
        """The clocks for a tile at which some stage gains a form, from the fewest that all can meet."""
        times = [
            [prod(layer.grid) * option.cycles for option in self._options[layer.name]]
            for layer in self._layers
        ]
        times += [list(_group_times(group).values()) for group in self._groups.values()]
        floor = max(enough, *map(min, times))
        return sorted({max(time, floor) for choices in times for time in choices})

    def cheapest(self, tile_cycles: int) -> list[Plan]:
        widths: dict[str, int] = {}
        for group in self._groups.values():
            times = _group_times(group)
            roomy = [pe for pe, time in times.items() if OPERATOR_HEADROOM * time <= tile_cycles]
            widths |= {operator.name: min(roomy, default=max(times)) for operator in group}
        plans: list[Plan] = []
        given: dict[str, int] = {}
        for stage in self._stages:
            options: Sequence[Plan]
            if isinstance(stage, Layer):
                options = [o for o in self._options[stage.name] if o.cycles * prod(stage.grid) <= tile_cycles]
            else:
                options = [_operator_plan(stage, widths.get(stage.name) or given[stage.sources[0]])]
            plans.append(min(options, key=partial(self._share, stage, widths)))
            given |= dict.fromkeys(stage.results, plans[-1].pe)
        waiting = waiting_cells(self._stages, plans)
        return [self._connect(*pair, widths, waiting) for pair in zip(self._stages, plans, strict=True)]

    def _share(self, stage: Stage, widths: dict[str, int], plan: Plan) -> float:
        """Of the budget. A pool is as wide as the stage before it, and so is charged to that."""
        cost = self._connect(stage, plan, widths, {}).cost
        if isinstance(pool := self._readers.get(stage.results[0]), MaxPool_rtl):
            cost += self._connect(pool, _operator_plan(pool, plan.pe), widths, {}).cost
        return sum(count / max(getattr(self._budget, kind), 1) for kind, count in asdict(cost).items())

    def _connect(
        self, stage: Stage, plan: AnyPlan, widths: dict[str, int], waiting: dict[str, int]
    ) -> AnyPlan:
        """Add the FIFO and the width converter between each result and its reader."""
        cost, depths, bits = plan.cost, [], plan.pe * stage.output_bits
        for result in stage.results:
            reader, cells, rows_beats = self._readers.get(result), waiting.get(result, 0), 0
            if isinstance(stage, MaxPool_rtl):
                # It gives a row in the time that its reader has for half of one.
                cells += stage.output_grid[1] // 2
            if isinstance(reader, Layer):
                # A window takes several cells before a row's first output, and none for its last.
                cells += reader.overhang
                if self._seamless:
                    # It takes nothing during a tile's last rows, while the next tile's first rows arrive.
                    rows_beats = reader.overhang // 2 * reader.grid[1] * stage.outputs // plan.pe
                cost += costs.converter_cost(bits, stage.outputs * stage.output_bits)
            elif reader is not None:
                cost += costs.converter_cost(bits, widths.get(reader.name, plan.pe) * stage.output_bits)
            if self._cropped and reader is not None and needs_mask(reader):
                cost += costs.mask_cost(bits)
            if cells or isinstance(stage, Layer):
                depth = BEATS_IN_FLIGHT + cells * stage.outputs // plan.pe
                # Rows are often a power of two, and a few beats more would take a second memory.
                depths.append(
                    depth + rows_beats if isinstance(stage, MaxPool_rtl) else max(depth, rows_beats)
                )
                cost += costs.fifo_cost(depths[-1], bits)
            else:
                depths.append(0)
        return replace(plan, cost=cost, fifo_depths=tuple(depths))


def _group_times(operators: list[Operator]) -> dict[int, int]:
    """For each width that they can share, the clocks that the slowest takes for a tile."""
    values = max(prod(operator.grid) * operator.outputs for operator in operators)
    common = gcd(*(channels for operator in operators for channels in operator.channels))
    return {pe: values // pe for pe in _divisors(common)}


def _operator_plan(operator: Operator, pe: int) -> Plan:
    cost = costs.operator_cost(operator, pe)
    return Plan(name=operator.name, pe=pe, cycles=operator.outputs // pe, cost=cost)


def _matrix_options(layer: Layer, styles: Collection[Style]) -> Iterator[LayerPlan]:
    product, inputs, outputs = layer.product, layer.inputs, layer.outputs

    def option(style: Style, pe: int, simd: int, cycles: int, matrix: Cost) -> LayerPlan:
        cost = (
            costs.window_cost(layer, parallel=simd == inputs)
            + costs.converter_cost(max(layer.channels, simd) * product.input_bits, simd * product.input_bits)
            + matrix
            + costs.thresholds_cost(layer, pe)
        )
        return LayerPlan(name=layer.name, style=style, pe=pe, simd=simd, cycles=cycles, cost=cost)

    if Style.UNROLLED in styles:
        yield option(Style.UNROLLED, outputs, inputs, 1, costs.unrolled_cost(unroll(product).luts))
    for lanes in _divisors(outputs):
        phases = outputs // lanes
        if Style.DSP in styles:
            for simd in _divisors(layer.channels):
                cost = costs.dsp_mvau_cost(layer, lanes, simd, narrow_weight_bits(layer))
                yield option(Style.DSP, lanes, simd, phases * inputs // simd, cost)
        if Style.LUT in styles and phases <= MAX_PHASES and product.input_bits > 1:
            datapath_luts = fold(product, phases).luts
            for pe in _divisors(lanes):
                if lanes // pe <= product.input_bits:
                    cost = costs.lut_mvau_cost(layer, lanes, pe, datapath_luts)
                    yield option(Style.LUT, pe, inputs, phases * product.input_bits, cost)


def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]
