"""A model that the report runs itself, in each form that it has on the way from float to the FPGA."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...host.config import Config
from ...host.inference.bundle import Bundle, shipped_models
from ...models.checkpoint import Checkpoint, shipped_checkpoint
from ...models.cost import network_cost
from ...models.tasks.base import open_task
from ..checkpoints import made_from
from ..reference import budget_of
from ..small_tiles import quick_to_simulate
from .benches import Bench
from .entries import Entry, run_model
from .scores import Score, score


@dataclass(frozen=True)
class Contender:
    """A model in the report. `checkpoints` has the paths of its "float" and "brevitas" forms, if at hand."""

    name: str
    finds: str
    classes: tuple[str, ...]
    bundle: Bundle | None
    checkpoints: dict[str, Path]
    facts: dict[str, Any]

    @classmethod
    def open(cls, model: str) -> "Contender":
        """Open a checkpoint, or a shipped model or bundle with the checkpoints that it was made from."""
        if model.endswith(".safetensors"):
            checkpoint = Checkpoint.load(Path(model))
            purpose, form = (
                open_task(checkpoint.recipe).purpose,
                "float" if checkpoint.stage == "train" else "brevitas",
            )
            name = Path(model).name.removesuffix(".safetensors")
            return cls(name, purpose.finds, purpose.classes, None, {form: Path(model)}, _facts(checkpoint))
        bundle, paths, facts = Bundle.load(model), {}, {}
        for form in ("float", "brevitas"):
            path = shipped_checkpoint(bundle.name, form)
            path = path if model in shipped_models() else Path(model).with_name(path.name)
            if path.is_file() and made_from(bundle, checkpoint := Checkpoint.load(path)):
                paths[form], facts = path, _facts(checkpoint)
        return cls(bundle.name, bundle.picker.finds, bundle.picker.classes, bundle, paths, facts)

    def by_head(self) -> list["Contender"]:
        """Return a contender for each kind of object that the model finds."""
        if self.bundle:
            has_two = self.bundle.streak_picker is not None
        else:
            (path,) = self.checkpoints.values()
            has_two = bool(open_task(Checkpoint.load(path).recipe).purpose.streak_priors)
        return [self, replace(self, finds="streaks")] if has_two else [self]

    def run(self, bench: Bench, device: str | None) -> dict[str, Entry]:
        """Run each form on the bench, and return their entries in order. The last would be deployed."""
        forms = {
            form: run_model(Config(path, device=device), bench, "float")
            for form, path in self.checkpoints.items()
        }
        if self.bundle:
            forms["integer"] = run_bundle(self.bundle, bench, "cpu")
        for entry in forms.values():
            entry.name = self.name
            entry.facts |= self.facts
        return forms


def run_bundle(bundle: Bundle, bench: Bench, engine: str) -> Entry:
    return run_model(Config(bundle, engine), bench, "fpga")


def _facts(checkpoint: Checkpoint) -> dict[str, Any]:
    parameters, macs = network_cost(checkpoint.recipe)
    return {
        "device": ", ".join(checkpoint.history["train"]["devices"]),
        "budget": budget_of(checkpoint),
        "seed": checkpoint.recipe.seed,
        "parameters": parameters,
        "macs_per_pixel": macs,
    }


def steps(contender: Contender, forms: dict[str, Entry], bench: Bench, rtl_frames: int) -> dict[str, Any]:
    """Return each form's AP, and what it loses against the form before."""
    assert contender.bundle
    scores = {form: score(bench, entry.detections) for form, entry in forms.items()}
    rows, before = {}, None
    for form, entry in forms.items():
        reported = sum(each.score >= (entry.threshold or 0) for found in entry.detections for each in found)
        now = scores[form]
        rows[form] = {"ap": now and now.ap.figure(), "loss": _loss(before, now), "detections": reported}
        before = now
    return {
        "name": contender.name,
        "bundle_hash": contender.bundle.hash,
        "frames": len(bench),
        "forms": rows,
        "total_loss": _loss(scores.get("float"), scores["integer"]),
        "rtl": _rtl(contender.bundle, bench.first(rtl_frames)) if rtl_frames else None,
    }


def _loss(before: Score | None, after: Score | None) -> dict[str, Any] | None:
    return (before.ap - after.ap).figure() if before and after else None


def _rtl(whole: Bundle, bench: Bench) -> dict[str, Any]:
    bundle = quick_to_simulate(whole)
    if bench.finds != "boxes":
        bench = bench.corners(min(bundle.tile.shape))
    cpu, rtl = (run_bundle(bundle, bench, engine).detections for engine in ("cpu", "rtl"))
    scores = [score(bench, found) for found in (cpu, rtl)]
    return {
        "frames": len(rtl),
        "tile": [bundle.tile.width, bundle.tile.height],
        "small_tile": bundle.tile != whole.tile,
        "detections": sum(map(len, cpu)),
        "differing": sum(len(set(ours) ^ set(theirs)) for ours, theirs in zip(cpu, rtl, strict=True)),
        "ap": scores[1] and scores[1].ap.figure(),
        "loss": _loss(*scores),
    }
