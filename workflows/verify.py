"""Simulating a design at full size: it must equal the CPU, and its cycles give the rate."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..host.bundle import Bundle
from ..host.cpu import CpuEngine
from ..host.engine import Tile
from ..host.errors import SkySieveError
from ..host.events import logit_threshold
from ..host.selftest import REFERENCE, write_reference
from ..hw.design import Design
from ..hw.flows.stages import Stages, Step, say
from ..scenes.simulator import simulate
from ..sim.engine import RtlEngine

PACKAGE = Path(__file__).parents[1]
#: The fewest that show the time between tiles. A folded network takes minutes for each.
TILES = 2
#: Low, so that the self-test's frames hold faint events too.
SELFTEST_SCORE = 0.02


@dataclass(frozen=True)
class Verified:
    """`reference` is what `skysieve selftest` replays."""

    cycles_per_frame: float
    events: int
    reference: Path


def verify(bundle: Bundle, design: Design, stages: Stages) -> Verified:
    def run_simulation(step: Step) -> None:
        height, width = bundle.tile.shape
        tiles = [Tile.whole(simulate(seed, width=width, height=height).pixels) for seed in range(TILES)]
        lowest = logit_threshold(bundle.picker, 0)
        with closing(CpuEngine(bundle)) as cpu, closing(RtlEngine(bundle, design=design)) as rtl:
            # A small frame may hold nothing that scores, and the self-test needs an event.
            best = max(int(found.events["values"][:, 0].max()) for found in cpu.run(tiles, lowest))
            threshold = min(best, logit_threshold(bundle.picker, SELFTEST_SCORE))
            events = 0
            # With no threshold, every local maximum is an event, so far more of the output is compared.
            for tile, level in zip(tiles, (lowest, threshold), strict=True):
                (expected,), (found,) = cpu.run([tile], level), rtl.run([tile], level)
                if found != expected:
                    raise SkySieveError(
                        f"simulation failed: the RTL's {found.found} events differ "
                        f"from the CPU's {expected.found}"
                    )
                events += len(found.events)
            say(f"simulation: the RTL equals the CPU on {events:,} events; counting cycles")
            cycles = rtl.cycles_per_tile(tiles, threshold)
            write_reference(step.folder, tiles, threshold, list(cpu.run(tiles, threshold)))
        summary = json.dumps({"cycles_per_frame": cycles, "events": events})
        (step.folder / "summary.json").write_text(summary)
        step.log.write_text(f"{summary}\n")

    code = [Path(__file__), *(PACKAGE / name for name in ("host", "scenes", "sim"))]
    folder = stages.run("simulation", [bundle.hash, design.folder, *code], run_simulation)
    return Verified(**json.loads((folder / "summary.json").read_text()), reference=folder / REFERENCE)
