"""Where a network runs: the CPU or CUDA, in one process or in a team of them that torchrun started."""

import atexit
import os
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed, nn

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
    """bfloat16 where the device has it. Emulating it is slower than float32."""
    if device.type == "cuda":
        torch.backends.cudnn.allow_tf32 = wanted  # it keeps only ten bits
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native)


def leads() -> bool:
    """Whether this is the process that writes files and reports progress."""
    return int(os.environ.get("RANK", 0)) == 0


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def leaders(self, value: Any) -> Any:
        """The first process's `value`. The others may be on machines that lack its files."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def sharing(self, network: nn.Module, device: torch.device) -> nn.Module:
        """`network`, with gradients averaged over the team, and on CUDA BatchNorm's statistics too."""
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
