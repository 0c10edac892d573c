"""The paper's faint points: a mask of their pixels, learned with the focal loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...host.inference.finder import Finder
from ...scenes.masks import label_mask
from ...scenes.scoring import COUNTED_SNR
from ...scenes.simulator import Scene
from ..mask_finder import MaskFinder
from ..purpose import Purpose
from .paper_task import Data, PaperTask

__all__ = ["Data", "Task"]


class Task(PaperTask):
    purpose = Purpose("points", (-3.0,))

    def labels(self, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return (label_mask(scene.targets, len(scene.pixels), COUNTED_SNR),)

    def loss(self, outputs: Tensor, labels: Any) -> Tensor:
        from torchvision.ops import sigmoid_focal_loss

        (mask,) = labels
        return (sigmoid_focal_loss(outputs[:, 0], mask.clamp(min=0).float(), alpha=-1) * (mask >= 0)).mean()

    def finder(self, network: nn.Module, device: torch.device, scale: float | None = 1) -> Finder:
        return MaskFinder(network, self.recipe, self.purpose.finds, device, scale)
