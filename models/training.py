"""Float training of a recipe."""

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from ..host.errors import SkySieveError
from .checkpoint import Checkpoint, shipped_checkpoint
from .loop import fit
from .recipe import Recipe
from .tasks.base import open_task


def train(recipe: Recipe, path: Path, device: torch.device, stop_at: float = math.inf) -> Checkpoint:
    """Train a recipe in float, and return its checkpoint.

    Past `stop_at` that is not `finished`, and may still be the pre-training's.
    """
    torch.manual_seed(recipe.seed)
    task = open_task(recipe)
    network, history = task.network(), {}
    if recipe.start:
        start = Checkpoint.load(shipped_checkpoint(recipe.start, "float"))
        if open_task(start.recipe).purpose != task.purpose:
            raise SkySieveError(f"{recipe.start} finds other classes than these; leave out `start`")
        network.load_state_dict(start.weights)
    if first := task.pretraining():
        pretrained = train(first, path.with_suffix(".pretraining" + path.suffix), device, stop_at)
        if not pretrained.finished:
            return pretrained
        prefix = "" if first.task == recipe.task else "backbone."
        learned = {name: value for name, value in pretrained.weights.items() if name.startswith(prefix)}
        network.load_state_dict(network.state_dict() | learned)
        history["pretraining"] = {**pretrained.history["train"], "steps": first.train.steps}
    return fit(network, Checkpoint(recipe, "train", 0, network.state_dict(), history), path, device, stop_at)


def with_threshold(checkpoint: Checkpoint, device: torch.device) -> Checkpoint:
    """Return a finished float checkpoint with a default threshold chosen on its task's validation data."""
    task = open_task(checkpoint.recipe)
    with closing(task.finder(float_network(checkpoint), device)) as finder:
        first, *second = task.validate(finder).rounded
    return replace(checkpoint, threshold=first, streak_threshold=second[0] if second else None)


def float_network(checkpoint: Checkpoint) -> nn.Module:
    network = open_task(checkpoint.recipe).network()
    network.load_state_dict(checkpoint.weights)
    return network.eval()
