"""Points: a heat map of centres, and the offset to each."""

from torch import Tensor
from torch.nn import functional

from ...scenes.labels import HEAT_UNIT, IGNORED, OFFSET_UNIT
from ..purpose import POINTS
from .scene_task import Data, SceneTask

__all__ = ["Data", "Task"]

_OFFSET_WEIGHT = 0.2
_USUAL_HEAT = 0.01  # a fixed divisor: one that followed each batch would weigh sparse scenes more


class Task(SceneTask):
    purpose = POINTS

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return heat_loss(outputs, labels, OFFSET_UNIT, _OFFSET_WEIGHT) / _USUAL_HEAT


def heat_loss(outputs: Tensor, labels: Tensor, unit: float, weight: float) -> Tensor:
    """Return the cross-entropy on the heat, plus smooth L1 on the other outputs where there is heat."""
    heat = labels[:, 0].clamp(min=0) / HEAT_UNIT
    finding = functional.binary_cross_entropy_with_logits(outputs[:, 0], heat, reduction="none")
    placing = functional.smooth_l1_loss(outputs[:, 1:], labels[:, 1:] / unit, reduction="none", beta=0.1)
    return (finding * (labels[:, 0] != IGNORED) + weight * heat * placing.sum(1)).mean()
