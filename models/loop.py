"""The one training loop, for float and quantised networks, on a CPU or CUDA, alone or under torchrun."""

import gc
import math
import time
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from ..host.errors import SkySieveError
from .checkpoint import Checkpoint
from .devices import as_cuda_graph, device_name, join_team, leads, mixed_precision
from .pruning import Pruner
from .recipe import Schedule
from .soap import Soap
from .tasks.base import open_task

_SAVE_EVERY_SECONDS = 30.0
_LARGEST_GRADIENT = 10.0
_WARM_UP = 0.05  # of the steps
_SEEDS_A_PROCESS = 1 << 20  # each of a team draws its part of the batch from a seed of its own


def fit(
    network: nn.Module, start: Checkpoint, path: Path, device: torch.device, stop_at: float = math.inf
) -> Checkpoint:
    """Train `network` through the stage of `start`, saving to `path`, or resuming the run found there.

    It must come with the weights of `start`. A lone process saves and returns early once
    `time.monotonic()` passes `stop_at`.
    """
    team = join_team(device)
    state: Checkpoint = team.leaders(_resumed(start, path) if leads() else None)
    state.recipe = recipe = start.recipe  # each machine has its own place for the data
    if state.finished:
        network.load_state_dict(state.weights)
        return state
    gc.collect()  # an earlier run's CUDA graph must not be freed in a forked worker, or during a recording
    in_float = state.stage == "train"
    task = open_task(recipe)
    schedule: Schedule = getattr(recipe, state.stage)
    if schedule.batch % team.size:
        raise SkySieveError(f"a batch of {schedule.batch} cannot be shared equally by {team.size} processes")
    own_seed = recipe.seed + team.rank * _SEEDS_A_PROCESS
    source = open_task(replace(recipe, seed=own_seed))
    if start.history or recipe.start:
        source.earlier_network = deepcopy(network).cpu().eval()
    batches = source.batches(replace(schedule, batch=schedule.batch // team.size), state.step, device)
    network.load_state_dict(state.weights)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for part in network.modules():
        if schedule.frozen_norms and isinstance(part, nn.BatchNorm2d):
            part.eval()
    shared = team.sharing(network, device)
    half = in_float and task.half_precision  # half precision would blur the integers of a quantised network
    wants_graph = device.type == "cuda" and in_float and team.size == 1
    optimizer = _optimizer(network, schedule, state)
    keep = recipe.weights.keep if in_float else recipe.weights.keep_quantized
    pruner = recipe.weights.keep and Pruner(network, keep, quantised=not in_float)
    record = state.history.setdefault(state.stage, {"devices": [], "seconds": 0})
    machine = device_name(device) if team.size == 1 else f"{team.size} × {device_name(device)}"
    record["devices"] = sorted({*record["devices"], machine})
    saved_at, cpu_at = time.monotonic(), time.process_time()

    title = f"{state.stage} {recipe.name}"
    with tqdm(
        desc=title, initial=state.step, total=schedule.steps, mininterval=1, disable=not leads()
    ) as bar:
        for step, (inputs, labels) in enumerate(batches, state.step):
            if wants_graph:
                shared, wants_graph = as_cuda_graph(network, inputs, device, half), False
            torch.manual_seed(own_seed << 32 | step)  # so that a resumed run draws the same noise
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate * _one_cycle((step + 0.5) / schedule.steps)
            with mixed_precision(device, half):
                outputs = shared(inputs)
            loss = task.loss(outputs, labels)
            optimizer.zero_grad()
            loss.backward()
            if schedule.optimizer == "sgd":  # Adam bounds its own steps
                nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
            optimizer.step()
            if pruner:
                pruner.after_step(step, schedule.steps, optimizer)
            bar.update()
            last, now = step + 1 == schedule.steps, time.monotonic()
            if leads() and (last or now > min(stop_at, saved_at + _SAVE_EVERY_SECONDS)):
                if not loss.isfinite():
                    raise SkySieveError(f"training diverged by step {step}; lower the recipe's rate")
                bar.set_postfix(loss=loss.item())
                record["seconds"] += round(now - saved_at)
                record["cpu_seconds"] = round(record.get("cpu_seconds", 0) + time.process_time() - cpu_at, 1)
                moments = {} if last else _flat_state(optimizer)
                state = replace(state, step=step + 1, weights=network.state_dict(), optimizer=moments)
                state.save(path)
                saved_at, cpu_at = time.monotonic(), time.process_time()
                if now > stop_at:
                    break
    return replace(team.leaders(Checkpoint.load(path) if leads() else None), recipe=recipe)


def _resumed(start: Checkpoint, path: Path) -> Checkpoint:
    if not path.exists():
        return start
    found = Checkpoint.load(path)
    # A float run does not depend on how it will be quantised.
    recipe = replace(found.recipe, quantize=start.recipe.quantize) if found.stage == "train" else found.recipe
    if (recipe, found.stage) != (start.recipe, start.stage):
        raise SkySieveError(f"{path} is from a run with another recipe; move it, or choose another --out")
    return found


def _one_cycle(progress: float) -> float:
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def _optimizer(network: nn.Module, schedule: Schedule, state: Checkpoint) -> torch.optim.Optimizer:
    kernels = [p for p in network.parameters() if p.ndim > 1]
    others = [p for p in network.parameters() if p.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": schedule.decay}, {"params": others, "weight_decay": 0.0}]
    optimizer: torch.optim.Optimizer
    match schedule.optimizer:
        case "sgd":
            optimizer = torch.optim.SGD(groups, momentum=0.9, fused=True)
        case "soap":
            optimizer = Soap(groups)
        case _:
            optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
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
