"""Boxes as YOLOv3 learns them: each object belongs to one anchor, in the cell that holds its centre."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...host.inference.decode.boxes import overlaps
from ...host.inference.finder import Finder
from ...scenes.overhead.sources import IGNORED
from ..darknet import OBJECTNESS
from ..recipe import Recipe
from .box_task import BoxTask, Data, agreement

__all__ = ["Data", "Task"]

_CLOSE_ENOUGH = 0.7  # IoU with an object, over which another anchor's box is not punished
_MOST_COMPARED = 128  # objects of a crop, against which that IoU is taken
_PIXELS_PER_OBJECT = 32**2  # a fixed divisor, which makes the paper's rate a stable one


class Slots:
    """A table of each anchor in each cell of each head, in a network's order.

    A pixel's corner is at 0 here.
    """

    def __init__(self, recipe: Recipe) -> None:
        shape, side = recipe.shape, recipe.data.crop
        self.table = np.array(
            [
                (column * stride, row * stride, stride, *anchor)
                for stride, anchors in zip(shape.strides, shape.anchors, strict=True)
                for row, column in np.ndindex(side // stride, side // stride)
                for anchor in anchors
            ],
            np.float32,
        )
        self.corners, self.strides, self.anchors = np.split(self.table, (2, 3), axis=1)
        self._tensor = torch.from_numpy(self.table)

    def boxes(self, offsets: Tensor, log_ratios: Tensor) -> Tensor:
        """Return centres and log sides in pixels, from offsets within cells and sides relative to anchors."""
        self._tensor = self._tensor.to(offsets.device)
        corners, strides, anchors = self._tensor.tensor_split((2, 3), 1)
        return torch.cat([corners + offsets * strides, log_ratios + anchors.log()], -1)


class Task(BoxTask):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        # These networks' receptive field is wider than a crop, so they learn to count on where its edges are.
        self.purpose = replace(self.purpose, tile_side=recipe.data.crop)
        self._slots = Slots(recipe)

    def finder(self, network: nn.Module, device: torch.device, scale: float | None = 1) -> Finder:
        return super().finder(_InCells(network, self._slots, self.recipe.shape.pooling), device, scale)

    def targets(self, labels: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return each slot's target: its box in the network's form, 1 (an object) or IGNORED, and its class.

        An object whose best anchor is taken has the next best, or crowded ones would be left out.
        """
        slots = self._slots
        targets = np.zeros((len(slots.table), OBJECTNESS + 2), np.float32)
        for row in labels[np.argsort(labels[:, 4] == IGNORED, kind="stable")]:
            edges, kind = row[:4] + 0.5, row[4]
            free = targets[:, OBJECTNESS] == 0
            if kind == IGNORED:
                touched = (slots.corners < edges[2:]) & (slots.corners + slots.strides > edges[:2])
                targets[free & touched.all(axis=1), OBJECTNESS] = IGNORED
                continue
            sides = (edges[2:] - edges[:2]).clip(min=1)
            offsets = ((edges[:2] + edges[2:]) / 2 - slots.corners) / slots.strides
            able = np.flatnonzero(free & (np.floor(offsets) == 0).all(axis=1))
            if len(able):
                fits = overlaps(np.pad(slots.anchors[able], ((0, 0), (2, 0))), np.pad(sides, (2, 0)))
                slot = able[fits.argmax()]
                targets[slot] = *offsets[slot], *np.log(sides / slots.anchors[slot]), 1, kind
        return targets

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Return Darknet's loss: cross-entropy on all but the log sides, which have half their squared error.

        Slots are weighted rather than picked out, as picking would make Python wait for a GPU.
        """
        entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
        owned, area = (labels[..., OBJECTNESS] == 1).float(), self.recipe.data.crop**2
        truths = self._slots.boxes(labels[..., :2], labels[..., 2:4])
        with torch.no_grad():
            guesses = self._slots.boxes(outputs[..., :2].sigmoid(), outputs[..., 2:4])
            is_object, places = owned.topk(min(_MOST_COMPARED, owned.shape[1]))
            objects = truths.take_along_dim(places[..., None], 1)
            fits = agreement(guesses[:, :, None], objects[:, None])[0] * is_object[:, None]
            empty = (labels[..., OBJECTNESS] == 0) & (fits.amax(2) <= _CLOSE_ENOUGH)
        finding = (entropy(outputs[..., OBJECTNESS], owned) * (owned + empty)).sum()
        kinds = labels[..., -1:] == torch.arange(len(self.purpose.classes), device=labels.device)
        naming = (entropy(outputs[..., OBJECTNESS + 1 :], kinds.float()).sum(2) * owned).sum()
        errors = entropy(outputs[..., :2], labels[..., :2]) + (outputs[..., 2:4] - labels[..., 2:4]) ** 2 / 2
        placing = (errors.sum(2) * (2 - truths[..., 2:].sum(2).exp() / area) * owned).sum()
        return (finding + naming + placing) * _PIXELS_PER_OBJECT / (area * len(outputs))


class _InCells(nn.Module):
    """Decodes the anchors of one tile, and gives each cell the best box whose centre is in it."""

    def __init__(self, network: nn.Module, slots: Slots, stride: int) -> None:
        super().__init__()
        self.network, self._slots, self._stride = network, slots, stride

    def forward(self, codes: Tensor) -> Tensor:
        (outputs,), side = self.network(codes), codes.shape[-1] // self._stride
        scores = outputs[:, OBJECTNESS, None].sigmoid() * outputs[:, OBJECTNESS + 1 :].sigmoid()
        boxes = self._slots.boxes(outputs[:, :2].sigmoid(), outputs[:, 2:4])
        centres = boxes[:, :2] / self._stride
        cells = centres.long().clamp(max=side - 1)
        values = torch.cat(
            [scores.logit(1e-7), centres - cells - 0.5, boxes[:, 2:] - np.log(self._stride)], 1
        )
        order = scores.amax(1).argsort(descending=True)
        taken, first = np.unique((cells[order, 1] * side + cells[order, 0]).cpu().numpy(), return_index=True)
        answers = values.new_full((side * side, values.shape[1]), -torch.inf)
        answers[taken] = values[order[first]]
        return answers.T.reshape(1, -1, side, side)
