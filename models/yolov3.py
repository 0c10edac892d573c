"""YOLOv3 (Redmon and Farhadi), the baseline of S³OD: Darknet-53 with a head at each of three strides."""

import torch
from torch import Tensor, nn

from .darknet import AnchoredShape, AnchorHead, Backbone, layer, neck
from .purpose import Purpose


class Shape(AnchoredShape):
    strides = (32, 16, 8)


class Network(nn.Module):
    def __init__(self, shape: Shape, purpose: Purpose) -> None:
        super().__init__()
        widths = [shape.width * stride // 2 for stride in shape.strides]
        self.backbone = Backbone(purpose.colours, shape.width, stages=5)
        self.lifts = nn.ModuleList(
            nn.Sequential(layer(2 * w, w), nn.Upsample(scale_factor=2)) for w in widths[1:]
        )
        self.necks = nn.ModuleList([neck(2 * widths[0], widths[0]), *(neck(3 * w, w) for w in widths[1:])])
        self.heads = nn.ModuleList(
            AnchorHead(width, len(anchors), purpose, normalised=False)
            for width, anchors in zip(widths, shape.anchors, strict=True)
        )

    def forward(self, codes: Tensor) -> Tensor:
        maps = self.backbone(codes)
        features = [self.necks[0](maps.pop())]
        for level, lift in enumerate(self.lifts, 1):
            features.append(self.necks[level](torch.cat([lift(features[-1]), maps.pop()], 1)))
        return torch.cat([head(x) for head, x in zip(self.heads, features, strict=True)], 1)
