"""What the training loop needs of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...host.inference.finder import Finder
from ..catalogue import network_module, task_module
from ..engine import event_finder
from ..purpose import Purpose
from ..recipe import Recipe, Schedule


@dataclass(frozen=True)
class Calibration:
    """What held-back data says of a model: each head's default threshold, and entries for its card.

    `slope` is the bundle's `threshold_slope`.
    """

    thresholds: tuple[float, ...]
    card: dict[str, Any]
    slope: float = 0.0

    @property
    def rounded(self) -> tuple[float, ...]:
        """Return the thresholds rounded up to three decimals."""
        return tuple(min(math.ceil(score * 1000) / 1000, 1) for score in self.thresholds)


class BaseTask(ABC):
    """A training task. Making one reads no data, so a checkpoint opens without its training set."""

    purpose: Purpose
    half_precision = True
    #: Whether it has a finder.
    detects = True
    #: The trained network that this stage starts from, on the CPU. A task may mine its false alarms.
    earlier_network: nn.Module | None = None

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def network(self) -> nn.Module:
        network: nn.Module = network_module(self.recipe.network).Network(self.recipe.shape, self.purpose)
        return network

    def pretraining(self) -> Recipe | None:
        """Return the recipe of a run to do first, whose weights this one starts from, or None."""
        return None

    def finder(self, network: nn.Module, device: torch.device, scale: float | None = 1) -> Finder:
        """Return a finder for `network`, float or quantised. A task with its own decoding overrides this."""
        return event_finder(network, self.recipe, self.purpose, device, scale)

    @abstractmethod
    def batches(
        self, schedule: Schedule, first_step: int, device: torch.device
    ) -> Iterator[tuple[Tensor, Any]]:
        """Yield inputs and labels for each step from `first_step` on. They depend only on recipe and step."""

    @abstractmethod
    def loss(self, outputs: Any, labels: Any) -> Tensor: ...

    @abstractmethod
    def validate(self, finder: Finder) -> Calibration:
        """Search held-back data, and return the default thresholds and the card's entries on that data."""


def open_task(recipe: Recipe) -> BaseTask:
    task: BaseTask = task_module(recipe.task).Task(recipe)
    return task
