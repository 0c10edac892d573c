"""Box models at equal, small budgets: the paper's two networks, and compact S³OD with a part taken out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..host.errors import SkySieveError, check_name
from ..models.devices import choose_device
from ..models.recipe import load_recipe
from ..models.training import train
from ..scenes.overhead.scoring import BoxMatches, match_boxes
from ..scenes.overhead.sets import read_box_set, read_rgb
from .markdown import markdown_table
from .reference import score
from .results import SUFFIX, Run, digest, run_path

_COMPACT, _LARGE = {"train.steps": 2500}, {"train.steps": 700, "data.crop": 96}
#: Each run's recipe and the changes to it. Runs of one group are measured against its first.
GROUPS: tuple[dict[str, tuple[str, dict[str, Any]]], ...] = (
    {
        "s3od-whole": ("s3od", _COMPACT),
        "s3od-without-se": ("s3od", _COMPACT | {"shape.attention": []}),
        "s3od-without-dilation": ("s3od", _COMPACT | {"shape.branches": [[1, 1], [1]]}),
        "s3od-one-branch": ("s3od", _COMPACT | {"shape.branches": [[3, 3]]}),
    },
    {"yolov3": ("yolov3", _LARGE), "s3od-full": ("s3od-full", _LARGE)},
)
RUNS = {name: run for group in GROUPS for name, run in group.items()}


def compare(data: Path, names: Sequence[str], results: Path, checkpoints: Path, device: str | None) -> str:
    """Make those of the named runs that `results` lacks, and return Markdown tables of all that it has."""
    for name in names:
        check_name("run", name, RUNS)
    images = read_box_set(data, training=False).images
    digests = [digest(read_rgb(image)) for image in images]
    for name in names or RUNS:
        if not run_path(results, name).exists():
            _run(name, data, checkpoints, device).save(results / f"{name}{SUFFIX}")
    classes = read_box_set(data, training=True).classes
    truths = [image.boxes(classes) for image in images]
    tables = []
    for group in GROUPS:
        runs = {}
        for name in group:
            if not (path := run_path(results, name)).exists():
                continue
            run = Run.load(path)
            if len(run.digests) != len(digests) or not run.matches(digests):
                raise SkySieveError(f"{path} was made from other images; choose another --out")
            runs[name] = run, match_boxes(run.detections, truths, classes)
        if runs:
            tables.append(_table(runs))
    return "\n".join(tables)


def _run(name: str, data: Path, checkpoints: Path, device_name: str | None) -> Run:
    (model, changes), device = RUNS[name], choose_device(device_name)
    recipe = load_recipe(model, changes)
    recipe = replace(recipe, data=recipe.data.fitted_to(data))
    run = score(train(recipe, checkpoints / f"{name}.float.safetensors", device), "overhead", device, None)
    # The report takes a run with settings for a variant of its model. The budget is recorded apart.
    return replace(run, settings={} if name == model else changes, command=f"skysieve compare DATA {name}")


def _table(runs: dict[str, tuple[Run, BoxMatches]]) -> str:
    """Return a group's Markdown table, with 95% bootstrap intervals over the images.

    A difference takes the same images for both runs.
    """
    first, (_, base) = next(iter(runs.items()))
    rows = []
    for name, (run, matches) in runs.items():
        mean, draws = matches.mean_average_precision(), matches.resampled()
        gap = "{:+.3f} ({:+.3f} to {:+.3f})".format(
            mean - base.mean_average_precision(), *np.percentile(draws - base.resampled(), [2.5, 97.5])
        )
        rows.append(
            {
                "run": f"`{name}`",
                "parameters": f"{run.parameters:,}",
                "share of its recipe": f"{run.budget['share']:.1%}",
                "CPU s": f"{run.budget['cpu_seconds']:.0f}",
                "mAP": "{:.3f} ({:.2f} to {:.2f})".format(mean, *np.percentile(draws, [2.5, 97.5])),
                f"against {first}": "" if name == first else gap,
                **{kind: f"{figure:.3f}" for kind, figure in matches.average_precisions().items()},
            }
        )
    return markdown_table(rows)
