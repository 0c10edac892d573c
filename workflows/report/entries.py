"""An entry is what one model found on a bench, and the facts that a fair comparison must state."""

from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from ...host.detections import Detections
from ...host.inference.finder import Finder
from ...scenes.evaluation import DEEP_THRESHOLD
from ...scenes.frames import complete
from ..results import Run
from .benches import Bench


@dataclass
class Entry:
    """`side` is "fpga", "float" or "classical". `threshold` is the model's own, if it is known."""

    name: str
    side: str
    detections: list[Detections]
    threshold: float | None = None
    facts: dict[str, Any] = field(default_factory=dict)


def run_finder(finder: Finder, bench: Bench, side: str) -> Entry:
    """It closes the finder."""
    threshold, finder.threshold = finder.threshold, min(finder.threshold, DEEP_THRESHOLD)
    with closing(finder):
        found = list(complete(finder.find_many(bench.images())))
    return Entry(finder.name, side, found, threshold, {"engine": finder.engine})


def stored_entry(run: Run) -> Entry:
    facts = {
        key: getattr(run, key)
        for key in (
            "device",
            "budget",
            "seed",
            "command",
            "settings",
            "parameters",
            "macs_per_pixel",
            "mpx_per_s",
        )
    }
    rate_on = "one CPU core" if run.device == "CPU" else run.device
    name = "fullres (paper's head)" if run.model == "fullres-paper" else run.model
    return Entry(name, "float", run.detections, facts={"engine": "torch", "rate_on": rate_on, **facts})
