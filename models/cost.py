"""What a network costs: its parameters, its multiply-accumulates and its time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from .recipe import Recipe
from .tasks.base import open_task


def network_cost(recipe: Recipe) -> tuple[int, float]:
    """Parameters, and multiply-accumulates for each pixel of a tile. Pruned weights count too."""
    task = open_task(recipe)
    side, block = task.purpose.tile_side, getattr(recipe.shape, "block", 1)
    network = task.network().to("meta").eval()
    tile = torch.empty(1, task.purpose.colours * block**2, side // block, side // block, device="meta")
    with FlopCounterMode(display=False) as counter:
        network(tile)
    return sum(weights.numel() for weights in network.parameters()), counter.get_total_flops() / 2 / side**2


@contextmanager
def stopwatch(network: nn.Module, device: torch.device) -> Iterator[Callable[[], float]]:
    """Gives a function for the seconds spent in `network` so far: CPU time on a CPU, wall time on CUDA."""
    total = 0.0

    def tick(sign: int) -> None:
        nonlocal total
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        total += sign * (time.perf_counter() if device.type == "cuda" else time.process_time())

    with (
        network.register_forward_pre_hook(lambda *_: tick(-1)),
        network.register_forward_hook(lambda *_: tick(1)),
    ):
        yield lambda: total
