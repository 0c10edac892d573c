"""Trains and scores the reference models, a piece at a time. It needs no Brevitas, FINN or astropy."""

import logging
import math
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import torch

from ..host.detections import Detection, Detections
from ..host.errors import SkySieveError, check_name
from ..models.checkpoint import Checkpoint
from ..models.cost import network_cost, stopwatch
from ..models.devices import choose_device
from ..models.recipe import Recipe, load_recipe, shipped_recipes
from ..models.tasks.base import open_task
from ..models.training import float_network, train
from ..scenes.evaluation import DEEP_THRESHOLD
from ..scenes.overhead.sets import read_box_set, read_rgb
from ..scenes.report_sets import SETS, centroid_questions
from .experiments import PARTS, Experiment
from .results import Run, digest

#: Of each frame's detections: these, and one more for so many pixels. No 512² has over 200 targets.
_LEAST_KEPT, _PIXELS_PER_KEPT = 24, 950
_SCORING_SECONDS = 60  # a piece with less than this left leaves a run's scoring to the next

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """`steps` replaces the preset's, and `frames` limits each 512² set. Checkpoints stay in `work`."""

    preset: str
    out: Path
    work: Path
    parts: Sequence[str] = tuple(PARTS)
    device: str | None = None
    steps: int | None = None
    frames: int | None = None
    overhead: Path | None = None

    def command(self, part: str) -> str:
        words = ["skysieve", "reference", "--preset", self.preset, "--parts", part]
        for name in ("device", "steps", "frames"):
            words += [f"--{name}", str(getattr(self, name))] if getattr(self, name) else []
        return shlex.join(words + (["--data", "nwpu-vhr10"] if part == "overhead" else []))


def run_piece(job: Job, minutes: float = math.inf) -> list[str]:
    """Carry on for about this long, and give the names of the runs that are still to do."""
    stop_at, device = time.monotonic() + 60 * minutes, choose_device(job.device)
    for part in job.parts:
        check_name("part", part, PARTS)
    if "overhead" in job.parts and not job.overhead:
        log.warning("s3od-full and yolov3 are left out, as no folder of NWPU VHR-10 was given")
    waiting = [
        (part, experiment)
        for part in job.parts
        for experiment in PARTS[part]
        if (part != "overhead" or job.overhead) and not _is_done(job, experiment)
    ]
    # Each piece gets something done, however short it is.
    least_left = -math.inf
    while waiting and stop_at - time.monotonic() > least_left:
        part, experiment = waiting[0]
        recipe, path = _recipe(job, experiment), job.work / f"{experiment.name}.float.safetensors"
        was_trained = path.exists() and Checkpoint.load(path).finished
        checkpoint = train(recipe, path, device, stop_at)
        if not checkpoint.finished or (not was_trained and stop_at - time.monotonic() < _SCORING_SECONDS):
            break
        for data in experiment.data:
            run = score(checkpoint, data, device, job.frames)
            run = replace(run, settings=experiment.settings, command=job.command(part))
            run.save(_results_path(job, experiment, data))
        waiting.pop(0)
        least_left = _SCORING_SECONDS
    return [experiment.name for _, experiment in waiting]


def _results_path(job: Job, experiment: Experiment, data: str) -> Path:
    return job.out / f"{experiment.name}{'-bright' if data.endswith('-bright') else ''}.json"


def _is_done(job: Job, experiment: Experiment) -> bool:
    paths = [_results_path(job, experiment, data) for data in experiment.data]
    for path in filter(Path.exists, paths):
        budget, wanted = Run.load(path).budget, _size(_recipe(job, experiment))
        if any(budget.get(key) != value for key, value in wanted.items()):
            raise SkySieveError(f"{path} is from a run of another budget; move it, or choose another --out")
    return all(path.exists() for path in paths)


def _recipe(job: Job, experiment: Experiment) -> Recipe:
    steps = {"train.steps": job.steps} if job.steps is not None else {}
    if experiment not in PARTS["overhead"]:
        return load_recipe(experiment.model, {"preset": job.preset, **experiment.settings, **steps})
    recipe = load_recipe(experiment.model, steps)
    return replace(recipe, data=recipe.data.fitted_to(job.overhead))


def _size(recipe: Recipe) -> dict[str, float]:
    side = getattr(recipe.data, "side", None) or recipe.data.crop
    return {"steps": recipe.train.steps, "batch": recipe.train.batch, "side": side}


def budget_of(checkpoint: Checkpoint) -> dict[str, float]:
    """As a Run stores it. The full recipe is the paper's for a backbone, and else the shipped one."""
    recipe, record = checkpoint.recipe, checkpoint.history["train"]
    budget = _size(recipe) | {key: record[key] for key in ("seconds", "cpu_seconds") if key in record}
    if "pretraining" in checkpoint.history:
        budget["pretraining_steps"] = checkpoint.history["pretraining"]["steps"]
    full_name = "fullres-paper" if recipe.network == "backbone" else recipe.name
    if full_name in shipped_recipes():
        done, full = (
            b["steps"] * b["batch"] * b["side"] ** 2 for b in (budget, _size(load_recipe(full_name)))
        )
        budget["share"] = done / full
    return budget


def score(checkpoint: Checkpoint, data: str, device: torch.device, frames: int | None) -> Run:
    """All but its `command` and `settings`. The set "overhead" is the test part of the recipe's folder."""
    recipe, network = checkpoint.recipe, float_network(checkpoint)
    task: Any = open_task(recipe)
    scale = recipe.data.scale if data == "overhead" else 1
    if data == "overhead":
        images: list[Any] = [
            read_rgb(image) for image in read_box_set(Path(recipe.data.folder), training=False).images
        ]
    else:
        scenes = SETS[data].scenes(frames)
        images = [scene.pixels for scene in scenes]
    parameters = macs = rate = None
    if data == "centroids":
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        answers = (task.refine(network, scene.pixels, centroid_questions(scene)[0]) for scene in scenes)
        found = [Detections(Detection("point", x, y, 1) for x, y in rows.tolist()) for rows in answers]
    else:
        finder, found, rates = task.finder(network, device, scale), [], []
        finder.threshold = DEEP_THRESHOLD
        for image in images:
            with stopwatch(network, device) as seconds:
                (rows,) = finder.find_many([image])
            found.append(
                Detections(rows[: _LEAST_KEPT + image.shape[0] * image.shape[1] // _PIXELS_PER_KEPT])
            )
            rates.append(image.shape[0] * image.shape[1] * scale**2 / seconds() / 1e6)
        (parameters, macs), rate = network_cost(recipe), round(median(rates), 3)
    return Run(
        model=recipe.name,
        data=data,
        device=", ".join(checkpoint.history["train"]["devices"]),
        budget=budget_of(checkpoint),
        seed=recipe.seed,
        command="",
        parameters=parameters,
        macs_per_pixel=macs,
        mpx_per_s=rate,
        digests=[digest(image) for image in images],
        detections=found,
    )
