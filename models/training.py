"""Float training of a recipe."""

from pathlib import Path

import torch
from torch import nn

from .checkpoint import Checkpoint
from .loop import fit
from .recipe import Recipe
from .tasks.base import open_task


def train(recipe: Recipe, path: Path, device: torch.device) -> Checkpoint:
    torch.manual_seed(recipe.seed)
    network = open_task(recipe).network()
    return fit(network, Checkpoint(recipe, "train", 0, network.state_dict()), path, device)


def float_network(checkpoint: Checkpoint) -> nn.Module:
    network = open_task(checkpoint.recipe).network()
    network.load_state_dict(checkpoint.weights)
    return network.eval()
