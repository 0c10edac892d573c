"""S³OD as Yang, Li, Li and Wang give it: Darknet-53 down to stride 16, then two dilated branches with SE."""

import torch
from torch import Tensor, nn

from .darknet import AnchoredShape, AnchorHead, Backbone, Residual, neck
from .purpose import Purpose

_SQUEEZE = 16


class Shape(AnchoredShape):
    """The shape of full S³OD. The first head is for scattered objects, and the second for crowded ones."""

    strides = (16, 16)


class SqueezeExcitation(nn.Sequential):
    def __init__(self, width: int) -> None:
        squeezed = width // _SQUEEZE
        super().__init__(nn.Linear(width, squeezed), nn.ReLU(), nn.Linear(squeezed, width), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(x.mean((2, 3)))[..., None, None]


class Network(nn.Module):
    def __init__(self, shape: Shape, purpose: Purpose) -> None:
        super().__init__()
        width = 16 * shape.width
        self.backbone = Backbone(purpose.colours, shape.width, stages=4)
        self.far = nn.Sequential(*(Residual(width, 3) for _ in range(8)), SqueezeExcitation(width))
        self.near = nn.Sequential(*(Residual(width, 2) for _ in range(4)), SqueezeExcitation(width))
        self.weigh = SqueezeExcitation(3 * width)
        self.scattered, self.crowded = (
            nn.Sequential(
                neck(inputs, width // 2), AnchorHead(width // 2, len(anchors), purpose, normalised=True)
            )
            for inputs, anchors in zip((width, 3 * width), shape.anchors, strict=True)
        )

    def forward(self, codes: Tensor) -> Tensor:
        c4 = self.backbone(codes)[-1]
        m1, m2 = self.far(c4), self.near(c4)
        m3 = torch.cat([m1, m2], 1)
        return torch.cat([self.scattered(m1), self.crowded(self.weigh(torch.cat([c4, m3], 1)))], 1)
