"""An entry is what one model found on a bench, and the facts that a fair comparison must state."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from ...host.config import Config
from ...host.detections import Detections, Finds
from ...host.io import Frame
from ...host.pipeline import Pipeline
from ...scenes.evaluation import DEEP_THRESHOLD
from ...scenes.frames import complete
from ..results import Run
from .benches import Bench
from .curves import has_levelled_off, last_gain


@dataclass
class Entry:
    """One model's detections on a bench.

    `side` is "fpga", "float" or "classical". `threshold` is the model's own, if it is known.
    """

    name: str
    side: str
    detections: list[Detections]
    threshold: float | None = None
    facts: dict[str, Any] = field(default_factory=dict)


def run_model(config: Config, bench: Bench, side: str) -> Entry:
    """Run the whole pipeline on the bench, at a threshold that is low enough for a whole curve."""
    with closing(Pipeline(replace(config, threshold=DEEP_THRESHOLD, scale=bench.scale))) as pipeline:
        found = list(
            complete(record.listed() for record in pipeline.run(map(Frame.from_array, bench.images())))
        )
    models = pipeline.models
    return Entry(
        models.name, side, found, models.model.defaults[Finds(bench.finds)], {"engine": models.engine}
    )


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
