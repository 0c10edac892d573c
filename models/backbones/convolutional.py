"""The two backbones whose output is at full resolution."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .network import Shape


def convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class FullRes(nn.Sequential):
    """The layers of models/fullres.py without their 4-bit range, which raw counts would not fit."""

    def __init__(self, shape: Shape, colours: int) -> None:
        widths = [colours, *[shape.width] * shape.depths[0]]
        layers = [convolution(*pair) for pair in pairwise(widths)]
        super().__init__(*layers, convolution(shape.width, shape.output_width, 1))


class UNet(nn.Module):
    """A U-Net.

    Each scale under the stem halves the map; the first keeps the width, and the rest double it.
    """

    def __init__(self, shape: Shape, colours: int) -> None:
        super().__init__()
        widths = [shape.width, *(shape.width << scale for scale in range(shape.depths[0]))]
        self.stem = convolution(colours, shape.width)
        self.down, self.up, self.merge = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for scale, (fine, coarse) in enumerate(pairwise(widths), 1):
            second = [convolution(coarse, coarse)] if scale < shape.depths[0] else []
            self.down.append(nn.Sequential(nn.MaxPool2d(2), convolution(fine, coarse), *second))
            self.up.insert(0, nn.ConvTranspose2d(coarse, fine, 2, stride=2))
            self.merge.insert(0, convolution(2 * fine, shape.output_width if scale == 1 else fine))

    def forward(self, frames: Tensor) -> Tensor:
        maps = [self.stem(frames)]
        for down in self.down:
            maps.append(down(maps[-1]))
        features: Tensor = maps.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            features = merge(torch.cat([maps.pop(), up(features)], 1))
        return features
