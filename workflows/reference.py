"""Trains and scores the reference models, a piece at a time. It needs no Brevitas, FINN or astropy."""

import json
import logging
import math
import multiprocessing
import os
import shlex
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch

from ..host.detections import Detection, Detections
from ..host.errors import SkySieveError, check_name
from ..host.files import write_atomically
from ..host.inference.bundle import shipped_models
from ..models.checkpoint import Checkpoint
from ..models.cost import gpu_rate, network_cost, stopwatch
from ..models.devices import choose_device, device_name
from ..models.recipe import Recipe, load_recipe, shipped_recipes
from ..models.tasks.base import open_task
from ..models.training import float_network, train
from ..scenes.evaluation import DEEP_THRESHOLD, match_frames
from ..scenes.overhead.scoring import match_boxes
from ..scenes.overhead.sets import read_box_set, read_rgb
from ..scenes.report_sets import SETS, centroid_questions
from .experiments import BACKBONES, PARTS, Experiment
from .results import RATES, SUFFIX, Run, digest, run_path

#: A frame keeps _LEAST_KEPT detections, and 1 more for each _PIXELS_PER_KEPT pixels. No 512×512 frame has
#: over 200 targets.
_LEAST_KEPT, _PIXELS_PER_KEPT = 24, 950
_SCORING_SECONDS = 20  # a piece with less than this left leaves a run's scoring to the next
_CURVE_DIVISORS = (64, 16, 4)  # of the steps

#: A part, one of its experiments, and whether that is the first of the piece.
_Task = tuple[str, Experiment, bool]

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """The settings of `skysieve reference`.

    `steps` replaces the preset's, and `frames` limits each set of 512×512 frames. Checkpoints stay in `work`.
    `jobs` runs go on at once, so that a GPU has work while one of them starts up or is scored.
    """

    preset: str
    out: Path
    work: Path
    parts: Sequence[str] = tuple(PARTS)
    device: str | None = None
    steps: int | None = None
    frames: int | None = None
    overhead: Path | None = None
    jobs: int = 1

    def command(self, part: str) -> str:
        words = ["skysieve", "reference", "--preset", self.preset, "--parts", part]
        for name in ("device", "steps", "frames"):
            words += [f"--{name}", str(getattr(self, name))] if getattr(self, name) else []
        return shlex.join(words + (["--data", "nwpu-vhr10"] if part == "overhead" else []))


def run_piece(job: Job, minutes: float = math.inf) -> list[str]:
    """Work for about this many minutes, and return the names of the runs that are still to do."""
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
    if device.type == "cuda" and not (job.out / RATES).exists():
        _save_gpu_rates(job, device)
    advance = partial(_advance, job, stop_at)
    # Each piece gets something done, however short it is.
    tasks = [(*pair, number == 0) for number, pair in enumerate(waiting)]
    done = list(map(advance, tasks)) if job.jobs == 1 else _in_a_pool(advance, tasks, job.jobs)
    return [experiment.name for (_, experiment), is_done in zip(waiting, done, strict=True) if not is_done]


def _in_a_pool(advance: Callable[[_Task], bool], tasks: list[_Task], jobs: int) -> list[bool]:
    """Run the tasks in `jobs` processes, and return whether each is done.

    A run's failure is logged at once. The others go on, and the error is raised when they have ended.
    """
    threads = (max((os.cpu_count() or 1) // jobs, 1),)
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    pool = ProcessPoolExecutor(jobs, context, torch.set_num_threads, threads)
    try:
        names = {pool.submit(advance, task): task[1].name for task in tasks}
        for future in as_completed(names):
            if error := future.exception():
                log.error("The run %s failed: %s", names[future], error)
        return [future.result() for future in names]
    finally:
        pool.shutdown(cancel_futures=True)


def _save_gpu_rates(job: Job, device: torch.device) -> None:
    """Time every network before any training starts, while the GPU has nothing else to do."""
    recipes = [load_recipe(model, {"preset": job.preset}) for model in BACKBONES]
    recipes += [
        load_recipe(model) for model in (*(run.model for run in PARTS["overhead"]), *shipped_models())
    ]
    rates = {recipe.name: {"device": device_name(device), **gpu_rate(recipe, device)} for recipe in recipes}
    torch.cuda.empty_cache()
    write_atomically(job.out / RATES, f"{json.dumps(rates, indent=1)}\n".encode())


def _advance(job: Job, stop_at: float, task: _Task) -> bool:
    """Work on one experiment until `stop_at`, and return whether its results are now saved."""
    part, experiment, is_first = task
    recipe, device, curve = _recipe(job, experiment), choose_device(job.device), []
    # Each point of a curve is a run of its own, as the learning rate is still high part way through one.
    shorter = {recipe.train.steps // divisor for divisor in _CURVE_DIVISORS if experiment.has_curve} - {0}
    for steps in (*sorted(shorter), recipe.train.steps):
        name = f"{experiment.name}-{steps}-steps" if steps in shorter else experiment.name
        path, point = job.work / f"{name}.float.safetensors", job.work / f"{name}{SUFFIX}"
        if steps in shorter and point.exists():
            curve += Run.load(point).curve
            continue
        if not is_first and stop_at - time.monotonic() < _SCORING_SECONDS:
            return False
        was_trained, is_first = path.exists() and Checkpoint.load(path).finished, False
        checkpoint = train(replace(recipe, train=replace(recipe.train, steps=steps)), path, device, stop_at)
        if not checkpoint.finished or (not was_trained and stop_at - time.monotonic() < _SCORING_SECONDS):
            return False
        for data in experiment.data:
            run = score(checkpoint, data, device, job.frames)
            run = replace(run, settings=experiment.settings, command=job.command(part))
            if experiment.has_curve:
                run.curve = [[steps, round(_average_precision(run, recipe, job.frames), 4)]]
            if steps in shorter:
                run.save(point)
                curve += run.curve
            else:
                replace(run, curve=curve + run.curve).save(job.out / f"{_run_name(experiment, data)}{SUFFIX}")
    return True


def _average_precision(run: Run, recipe: Recipe, frames: int | None) -> float:
    if run.data == "overhead":
        classes, images = recipe.data.classes, read_box_set(Path(recipe.data.folder), training=False).images
        truths = [image.boxes(classes) for image in images]
        return match_boxes(run.detections, truths, classes).mean_average_precision()
    targets = [scene.targets for scene in SETS[run.data].scenes(frames)]
    return match_frames(run.detections, targets, SETS[run.data].finds).average_precision() or 0


def _run_name(experiment: Experiment, data: str) -> str:
    return f"{experiment.name}-bright" if data.endswith("-bright") else experiment.name


def _is_done(job: Job, experiment: Experiment) -> bool:
    paths = [run_path(job.out, _run_name(experiment, data)) for data in experiment.data]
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
    """Return a checkpoint's training budget, as a Run stores it.

    Its `share` is of the paper's recipe for a backbone, and otherwise of the shipped one.
    """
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
    """Run a checkpoint on the set `data`, and return a Run that lacks only `command` and `settings`.

    The set "overhead" is the test part of the recipe's folder.
    """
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
        finder, found, times = task.finder(network, device, scale), [], []
        finder.threshold = DEEP_THRESHOLD
        for image in images:
            with stopwatch(network) as seconds:
                (rows,) = finder.find_many([image])
            found.append(
                Detections(rows[: _LEAST_KEPT + image.shape[0] * image.shape[1] // _PIXELS_PER_KEPT])
            )
            times.append(seconds() / (image.shape[0] * image.shape[1] * scale**2))
        parameters, macs = network_cost(recipe)
        rate = round(1e-6 / median(times), 3) if device.type == "cpu" else None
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
