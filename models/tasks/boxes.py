"""Boxes without anchors: each cell near an object's centre gives its class and its whole box."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ...scenes.overhead.sources import IGNORED
from .box_task import BoxTask, Data, agreement

__all__ = ["Data", "Task"]

# The σ of an object's heat, as a share of its sides, and its least value in cells.
_SPREAD, _LEAST_SPREAD = 0.16, 0.55
_COLD = 0.1
_PLACING_WEIGHT = 1.0
_CELLS_PER_OBJECT = 100  # a fixed divisor: one that followed each batch would weigh sparse ones more


class Task(BoxTask):
    def targets(self, labels: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return each cell's heat, class and weight, and then the box as the network gives it."""
        stride = self.recipe.shape.block * self.recipe.shape.pooling
        side = self.recipe.data.crop // stride
        targets = np.zeros((7, side, side), np.float32)
        edges, kinds = (labels[:, :4] + 0.5) / stride - 0.5, labels[:, 4]
        for left, top, right, bottom in np.ceil(edges[kinds == IGNORED]).astype(int):
            targets[1, top:bottom, left:right] = IGNORED
        edges, kinds = edges[kinds != IGNORED], kinds[kinds != IGNORED]
        if not len(edges):
            return targets
        centres, sides = (edges[:, :2] + edges[:, 2:]) / 2, (edges[:, 2:] - edges[:, :2]).clip(min=0.25)
        spreads = np.maximum(_SPREAD * sides, _LEAST_SPREAD)
        falls = np.exp(-0.5 * ((np.arange(side) - centres[..., None]) / spreads[..., None]) ** 2)
        falls = (falls / falls.max(axis=2, keepdims=True)).clip(min=_COLD / 2).astype(np.float32)
        heats = falls[:, 1, :, None] * falls[:, 0, None]
        rows, columns = np.nonzero(heats.max(axis=0) > _COLD)
        owners = heats[:, rows, columns].argmax(axis=0)
        heat = heats[owners, rows, columns]
        # Large objects have more cells, and must not drown the small.
        weight = heat / np.bincount(owners, heat)[owners]
        offsets = centres[owners] - np.column_stack([columns, rows])
        targets[:, rows, columns] = heat, kinds[owners], weight, *offsets.T, *np.log(sides[owners]).T
        return targets

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Return quality focal loss on the heat, lowered where the box is poor, plus distance-IoU loss."""
        cells, labels = outputs.permute(0, 2, 3, 1).flatten(0, 2), labels.permute(0, 2, 3, 1).flatten(0, 2)
        logits, warm = cells[:, :-4], labels[:, 0].nonzero()[:, 0]
        heat, kinds, weights = labels[warm, :3].T
        overlap, distance = agreement(cells[warm, -4:], labels[warm, 3:])
        wanted = torch.zeros_like(logits)
        wanted[warm, kinds.long()] = heat * (2 * overlap.detach() - 0.4).clamp(0.3, 1)
        finding = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        finding = finding * (logits.sigmoid() - wanted).abs() * (labels[:, 1:2] != IGNORED)
        placing = weights * (1 - overlap + distance)
        return (finding.sum() + _PLACING_WEIGHT * placing.sum()) * _CELLS_PER_OBJECT / len(cells)
