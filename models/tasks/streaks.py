"""Streaks: each cell near a trail gives the piece of it that is in reach."""

from torch import Tensor

from ...scenes.labels import PIECE_UNIT
from ..purpose import STREAKS
from .points import heat_loss
from .scene_task import Data, SceneTask

__all__ = ["Data", "Task"]

_PIECE_WEIGHT = 0.6
_USUAL_HEAT = 0.05


class Task(SceneTask):
    purpose = STREAKS

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return heat_loss(outputs, labels, PIECE_UNIT, _PIECE_WEIGHT) / _USUAL_HEAT
