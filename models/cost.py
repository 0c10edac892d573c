"""What a network costs: its parameters, its multiply-accumulates and its time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from .devices import mixed_precision
from .recipe import Recipe
from .tasks.base import open_task

#: The batch sizes that a GPU is timed on, in pixels.
BATCH_PIXELS = (1 << 18, 1 << 20, 1 << 22, 1 << 23)


def network_cost(recipe: Recipe) -> tuple[int, float]:
    """Return the parameter count, and the multiply-accumulates for each pixel. Pruned weights count too."""
    task = open_task(recipe)
    network, side = task.network().to("meta").eval(), task.purpose.tile_side
    with FlopCounterMode(display=False) as counter:
        network(_noise(recipe, 1, side, torch.device("meta")))
    return sum(weights.numel() for weights in network.parameters()), counter.get_total_flops() / 2 / side**2


@torch.inference_mode()
def gpu_rate(recipe: Recipe, device: torch.device) -> dict[str, Any]:
    """Time the network alone, in bfloat16, on tiles that are already in the GPU's memory.

    Returns the `mpx_per_s` at the best `batch` of tiles of this `side`, and the card's `watts` meanwhile.
    """
    task = open_task(recipe)
    side = getattr(recipe.data, "side", task.purpose.tile_side)
    network = task.network().to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def rate(batch: int, seconds: float) -> float:
        tiles, passes = _noise(recipe, batch, side, device), 0
        with mixed_precision(device, wanted=True):
            network(tiles)
            torch.cuda.synchronize(device)
            start = time.perf_counter()
            while time.perf_counter() - start < seconds:
                network(tiles)
                passes += 1
        torch.cuda.synchronize(device)
        return passes * batch * side**2 / (time.perf_counter() - start) / 1e6

    best = max((pixels // side**2 for pixels in BATCH_PIXELS), key=lambda batch: rate(batch, 0.1))
    # The driver reports the mean power of the last second.
    mpx_per_s, watts = rate(best, 1.3), torch.cuda.power_draw(device) / 1000
    return {"mpx_per_s": round(mpx_per_s, 1), "batch": best, "side": side, "watts": round(watts)}


def _noise(recipe: Recipe, batch: int, side: int, device: torch.device) -> Tensor:
    """Return random tiles as the network takes them. Zeros would draw less power than a sky does."""
    block = getattr(recipe.shape, "block", 1)
    tiles = torch.randn(
        batch, open_task(recipe).purpose.channels(block), side // block, side // block, device=device
    )
    return tiles.contiguous(memory_format=torch.channels_last)


@contextmanager
def stopwatch(network: nn.Module) -> Iterator[Callable[[], float]]:
    """Yield a function that returns the CPU seconds spent in `network` so far."""
    total = 0.0

    def tick(sign: int) -> None:
        nonlocal total
        total += sign * time.process_time()

    with (
        network.register_forward_pre_hook(lambda *_: tick(-1)),
        network.register_forward_hook(lambda *_: tick(1)),
    ):
        yield lambda: total
