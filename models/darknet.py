"""Darknet-53 and YOLO's heads, which `yolov3` and `s3od-full` share. They run in float only."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from ..host.errors import SkySieveError
from ..host.inference.reference.codes import CODE_BITS
from .purpose import Purpose

#: The residual blocks of each stage. A stage halves the resolution and doubles the width.
DEPTHS = (1, 2, 8, 8, 4)
#: An anchor's outputs are x, y, log width, log height, objectness, and then a logit for each class.
OBJECTNESS = 4
_RARE = -5.0


@dataclass(frozen=True)
class AnchoredShape:
    """The shape of a network with anchors. `anchors` has each head's anchor widths and heights, in pixels.

    `width` is the first layer's, and all others are in proportion.
    """

    anchors: tuple[tuple[tuple[int, ...], ...], ...]
    width: int = 32

    strides: ClassVar[tuple[int, ...]]

    def __post_init__(self) -> None:
        sizes = [size for head in self.anchors for size in head]
        if len(self.anchors) != len(self.strides) or not all(self.anchors):
            raise SkySieveError(f"anchors needs a list for each of the {len(self.strides)} heads")
        if any(len(size) != 2 or min(size) < 1 for size in sizes) or self.width < 1:
            raise SkySieveError("each anchor is [width, height], and they and width must be positive")

    # Decoded boxes are put in the output cells of compact S³OD, to share its tiles and merging.
    block, pooling, margin = 1, 4, 16


def layer(inputs: int, outputs: int, kernel: int = 1, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class Residual(nn.Sequential):
    def __init__(self, width: int, dilation: int = 1) -> None:
        spread = layer(width // 2, width, 3, dilation=dilation)
        super().__init__(layer(width, width // 2), spread)
        # Starting near the identity lets so deep a network learn from scratch in few steps.
        nn.init.constant_(spread.get_parameter("1.weight"), 0.1)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Backbone(nn.Module):
    """The first `stages` of Darknet-53. It returns each stage's feature map."""

    def __init__(self, colours: int, width: int, stages: int) -> None:
        super().__init__()
        self.stem = layer(colours, width, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(
                layer(width << stage, width << stage + 1, 3, stride=2),
                *(Residual(width << stage + 1) for _ in range(depth)),
            )
            for stage, depth in enumerate(DEPTHS[:stages])
        )

    def forward(self, codes: Tensor) -> list[Tensor]:
        maps = [self.stem(codes / 2 ** (CODE_BITS - 1))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


def neck(inputs: int, width: int) -> nn.Sequential:
    """Return the 5 layers that come before a head."""
    wide = 2 * width
    return nn.Sequential(
        layer(inputs, width),
        layer(width, wide, 3),
        layer(wide, width),
        layer(width, wide, 3),
        layer(wide, width),
    )


class AnchorHead(nn.Module):
    """A YOLO head. It returns batch × slots × outputs, with slots ordered by row, column and anchor."""

    def __init__(self, width: int, anchors: int, purpose: Purpose, *, normalised: bool) -> None:
        super().__init__()
        self._outputs = OBJECTNESS + 1 + len(purpose.classes)
        self.widen = layer(width, 2 * width, 3)
        self.predict = nn.Sequential(nn.Conv2d(2 * width, anchors * self._outputs, 1, bias=not normalised))
        if normalised:
            self.predict.append(nn.BatchNorm2d(anchors * self._outputs))
        nn.init.constant_(self.predict[-1].get_parameter("bias")[OBJECTNESS :: self._outputs], _RARE)

    def forward(self, x: Tensor) -> Tensor:
        features = self.widen(x)
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            return self.predict(features.float()).permute(0, 2, 3, 1).reshape(len(x), -1, self._outputs)
