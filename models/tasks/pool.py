"""A pool of training scenes on the device, which workers fill while training runs."""

import os
from typing import Any

import torch

from ..devices import fork_loader

_FIRST_SCENES = 32
_STEPS_PER_SCENE = 2  # slow enough that one worker keeps ahead of a GPU


class Pool:
    """Holds the items of a map-style data set, each a tuple of arrays. `parts` has a tensor for each."""

    def __init__(self, scenes: Any, device: torch.device) -> None:
        first = scenes[0]  # compiles the simulator once, before the workers fork
        workers = min(max((os.cpu_count() or 1) // 4, 1), 4)
        self._arrivals, self._filled = fork_loader(scenes, workers, prefetch_factor=8), 0
        self.parts = [
            torch.empty((len(scenes), *part.shape), dtype=torch.from_numpy(part).dtype, device=device)
            for part in first
        ]

    @staticmethod
    def size_at(step: int, most: int) -> int:
        """Return how many scenes a step draws from."""
        return min(_FIRST_SCENES + step // _STEPS_PER_SCENE, most)

    def fill(self, step: int) -> int:
        """Wait for the scenes that a step draws from, and return their number."""
        while self._filled < self.size_at(step, len(self.parts[0])):
            for part, arrived in zip(self.parts, next(self._arrivals), strict=True):
                part[self._filled] = arrived
            self._filled += 1
        return self._filled
