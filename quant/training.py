"""Quantisation-aware training, from a finished float checkpoint."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import fx

from ..models.checkpoint import Checkpoint
from ..models.loop import fit
from ..models.tasks.base import open_task
from ..models.training import float_network
from .network import quantised_form


def quantize(trained: Checkpoint, path: Path, device: torch.device) -> Checkpoint:
    recipe = trained.recipe
    network = quantised_form(float_network(trained), recipe.weights, open_task(recipe).purpose)
    return fit(
        network, replace(trained, stage="quantize", step=0, weights=network.state_dict()), path, device
    )


def quantised_network(checkpoint: Checkpoint) -> fx.GraphModule:
    task = open_task(checkpoint.recipe)
    network = quantised_form(task.network(), checkpoint.recipe.weights, task.purpose)
    network.load_state_dict(checkpoint.weights)
    return network.eval()
