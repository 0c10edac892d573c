"""The one training loop, for float and quantised networks, on a CPU or CUDA."""

import math
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from ..host.errors import SkySieveError
from .checkpoint import Checkpoint
from .pruning import Pruner
from .recipe import Schedule
from .tasks.base import open_task

_SAVE_EVERY_SECONDS = 30.0
_WARM_UP = 0.05  # of the steps


def choose_device(name: str | None) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SkySieveError("PyTorch finds no CUDA device here; use --device cpu")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def fit(network: nn.Module, start: Checkpoint, path: Path, device: torch.device) -> Checkpoint:
    """Train `network` through the stage of `start`, saving to `path`, or resuming the run found there."""
    state = _resumed(start, path)
    network.load_state_dict(state.weights)
    if state.finished:
        return state
    recipe, in_float = state.recipe, state.stage == "train"
    task = open_task(recipe)
    schedule: Schedule = getattr(recipe, state.stage)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    torch.backends.cudnn.benchmark = True
    optimizer = _optimizer(network, schedule, state)
    pruner = recipe.weights.keep and Pruner(network, recipe.weights.keep if in_float else 0)
    device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    record = state.history.setdefault(state.stage, {"devices": [], "seconds": 0})
    record["devices"] = sorted({*record["devices"], device_name})
    # Half precision would blur the integers of a quantised network, and is slow on a CPU that lacks it.
    half_precision = in_float and (
        device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    )
    saved_at = time.monotonic()

    with tqdm(
        desc=f"{state.stage} {recipe.name}", initial=state.step, total=schedule.steps, mininterval=1
    ) as bar:
        for step, (inputs, labels) in enumerate(task.batches(schedule, state.step, device), state.step):
            torch.manual_seed(recipe.seed << 32 | step)  # so that a resumed run draws the same noise
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate * _one_cycle((step + 0.5) / schedule.steps)
            with torch.autocast(device.type, torch.bfloat16, enabled=half_precision):
                outputs = network(inputs)
            loss = task.loss(outputs, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if pruner:
                pruner.after_step(step, schedule.steps, optimizer)
            bar.update()
            last = step + 1 == schedule.steps
            if last or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                if not loss.isfinite():
                    raise SkySieveError(f"training diverged by step {step}; lower the recipe's rate")
                bar.set_postfix(loss=loss.item())
                record["seconds"] += round(time.monotonic() - saved_at)
                moments = {} if last else _flat_state(optimizer)
                state = replace(state, step=step + 1, weights=network.state_dict(), optimizer=moments)
                state.save(path)
                saved_at = time.monotonic()
    return Checkpoint.load(path)


def _resumed(start: Checkpoint, path: Path) -> Checkpoint:
    if not path.exists():
        return start
    found = Checkpoint.load(path)
    # A float run does not depend on how it will be quantised.
    recipe = replace(found.recipe, quantize=start.recipe.quantize) if found.stage == "train" else found.recipe
    if (recipe, found.stage) != (start.recipe, start.stage):
        raise SkySieveError(f"{path} is from a run with another recipe; move it, or choose another --out")
    return replace(found, recipe=recipe)


def _one_cycle(progress: float) -> float:
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def _optimizer(network: nn.Module, schedule: Schedule, state: Checkpoint) -> torch.optim.Optimizer:
    kernels = [p for p in network.parameters() if p.ndim > 1]
    others = [p for p in network.parameters() if p.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": schedule.decay}, {"params": others, "weight_decay": 0.0}]
    optimizer = (
        torch.optim.SGD(groups, momentum=0.9, fused=True)
        if schedule.optimizer == "sgd"
        else torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    )
    saved = optimizer.state_dict()
    for key, tensor in state.optimizer.items():
        index, name = key.split("/")
        # The fused kernel needs each moment laid out in memory as its parameter is.
        layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
        saved["state"].setdefault(int(index), {})[name] = tensor.clone(memory_format=layout)
    optimizer.load_state_dict(saved)
    return optimizer


def _flat_state(optimizer: torch.optim.Optimizer) -> dict[str, torch.Tensor]:
    states = optimizer.state_dict()["state"]
    return {f"{index}/{name}": tensor for index, state in states.items() for name, tensor in state.items()}
