"""Where a network runs: the CPU or CUDA, in one process or in a team of them that torchrun started."""

import atexit
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader

from ..host.errors import SkySieveError


def choose_device(name: str | None) -> torch.device:
    if name not in (None, "cpu", "cuda"):
        raise SkySieveError(f"the device must be cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise SkySieveError("PyTorch finds no CUDA device here; use --device cpu")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def mixed_precision(device: torch.device, wanted: bool) -> torch.autocast:
    """Return an autocast context for bfloat16, if the device has it. Emulating it is slower than float32."""
    if device.type == "cuda":
        torch.backends.cudnn.allow_tf32 = wanted  # TF32 keeps only 10 bits of mantissa
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    # A CUDA graph cannot record cached casts of the weights.
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native, cache_enabled=False)


def leads() -> bool:
    """Return whether this is the process that writes files and reports progress."""
    return int(os.environ.get("RANK", 0)) == 0


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def leaders(self, value: Any) -> Any:
        """Return the first process's `value` in every process. The others' machines may lack its files."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def sharing(self, network: nn.Module, device: torch.device) -> nn.Module:
        """Wrap `network` to average its gradients over the team, and on CUDA its BatchNorm statistics too."""
        if self.size == 1:
            return network
        if device.type == "cuda":
            network = nn.SyncBatchNorm.convert_sync_batchnorm(network)
        return nn.parallel.DistributedDataParallel(network)


def join_team(device: torch.device) -> Team:
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return Team()
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return Team(distributed.get_rank(), distributed.get_world_size())


def upload(batch: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor to the device, without waiting for the work that a GPU still has queued."""
    return batch.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else batch


def as_cuda_graph(network: nn.Module, inputs: Any, device: torch.device, half: bool) -> nn.Module:
    """Record the network's forward and backward passes on inputs of this shape, to replay at each step.

    Launching the kernels one by one from Python takes several times as long as running them.
    """
    before = {name: buffer.clone() for name, buffer in network.named_buffers()}
    with mixed_precision(device, half):
        graphed = torch.cuda.make_graphed_callables(
            nn.Sequential(network), (inputs,), allow_unused_input=True
        )
    network.load_state_dict(before, strict=False)  # the warm-up passes moved BatchNorm's statistics
    assert isinstance(graphed, nn.Module)
    return graphed


def fork_loader(data: Any, workers: int, **options: Any) -> Iterator[Any]:
    """Yield the items of a map-style data set. Workers are forked, so they inherit compiled code."""
    context = "fork" if workers else None
    return iter(DataLoader(data, None, num_workers=workers, multiprocessing_context=context, **options))
