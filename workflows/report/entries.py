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
from .curves import has_levelled_off, last_gain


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
    facts |= {"engine": "torch", "rate_on": rate_on, "under_trained": not has_levelled_off(run.curve)}
    if run.curve:
        facts |= {"curve": run.curve, "curve_frames": len(run.detections), "last_gain": last_gain(run.curve)}
    return Entry(shown_name(run.model), "float", run.detections, facts=facts)


def shown_name(model: str) -> str:
    return "fullres (paper's head)" if model == "fullres-paper" else model
