"""When the cells of a planned network arrive: the time for a tile, and what waits where paths join."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, prod

from .layers import Layer, Stage
from .operators import Fork_rtl
from .plans import BEATS_IN_FLIGHT, Plan


@dataclass(frozen=True)
class _Lag:
    """How far a stream trails a fork, as shares of a tile, so that resolutions compare.

    However long its reader stalls, the path takes in `least` more than it has given.
    It needs no more than `most` to give its next cell on time.
    """

    least: Fraction = Fraction()
    most: Fraction = Fraction()

    def __add__(self, other: "_Lag") -> "_Lag":
        return _Lag(self.least + other.least, self.most + other.most)


def cycles_per_tile(stages: Sequence[Stage], plans: Sequence[Plan], *, seamless: bool) -> int:
    """Padding passes at a cell a clock. A folded layer holds up those before it during its last rows.

    If the design is `seamless`, a layer only waits for its first rows to leave the FIFO before it.
    """
    busy, held_up = [], []
    beats: dict[str, int] = {}
    for stage, plan in zip(stages, plans, strict=True):
        rows, columns = stage.grid
        overhang = stage.overhang if isinstance(stage, Layer) else 0
        busy.append(rows * columns * (plan.cycles - 1) + (rows + overhang) * (columns + overhang))
        if seamless:
            busy[-1] += overhang // 2 * columns * (beats.get(stage.sources[0], 1) - 1)
            beats |= dict.fromkeys(stage.results, stage.outputs // plan.pe)
        else:
            held_up.append(overhang // 2 * columns * (plan.cycles - 1))
    return max(busy) + max(held_up[1:], default=0)


def waiting_cells(stages: Sequence[Stage], plans: Sequence[Plan]) -> dict[str, int]:
    """For each stream into a join, the cells that it must store while the join's other inputs catch up."""
    tile_cycles = max(prod(stage.grid) * plan.cycles for stage, plan in zip(stages, plans, strict=True))
    # For each stream, its lag behind each fork that all its paths come through, the nearest last.
    lags: dict[str, dict[str, _Lag]] = {stages[0].sources[0]: {}}
    cells: dict[str, int] = {}
    waiting = {}
    for stage, plan in zip(stages, plans, strict=True):
        arrivals = [lags[source] for source in stage.sources]
        behind = arrivals[0]
        if len(arrivals) > 1:
            waits, behind = _join(arrivals)
            for source, wait in zip(stage.sources, waits, strict=True):
                waiting[source] = ceil(wait * cells[source])
        own = _own_lag(stage, plan, tile_cycles)
        behind = {fork: lag + own for fork, lag in behind.items()}
        if isinstance(stage, Fork_rtl):
            behind[stage.name] = _Lag()
        for result in stage.results:
            lags[result], cells[result] = behind, prod(stage.output_grid)
    return waiting


def _join(arrivals: list[dict[str, _Lag]]) -> tuple[list[Fraction], dict[str, _Lag]]:
    """What each input must store, and the lags once it can."""
    forks = [fork for fork in arrivals[0] if all(fork in arrival for arrival in arrivals)]
    paths = [arrival[forks[-1]] for arrival in arrivals]
    waits = [
        max(Fraction(), *(other.most - path.least for other in paths[:place] + paths[place + 1 :]))
        for place, path in enumerate(paths)
    ]
    return waits, {
        fork: _Lag(
            min(arrival[fork].least + wait for arrival, wait in zip(arrivals, waits, strict=True)),
            max(arrival[fork].most for arrival in arrivals),
        )
        for fork in forks
    }


def _own_lag(stage: Stage, plan: Plan, tile_cycles: int) -> _Lag:
    rows, columns = stage.grid
    if isinstance(stage, Layer):
        reach = stage.overhang // 2
        # A cell is gathered from narrow beats, and then multiplied.
        least, most, latency = reach * columns, reach * (columns + 1), BEATS_IN_FLIGHT + 2 * plan.cycles
    else:
        least, most, latency = 0, stage.look_ahead, stage.latency(plan.pe)
    cells = rows * columns
    return _Lag(Fraction(least, cells), Fraction(most, cells) + Fraction(latency, tile_cycles))
