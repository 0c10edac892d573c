"""timm's ResNet and Swin, each under a feature pyramid (FPN) that gives its finest level only."""

from timm.models.resnet import Bottleneck, ResNet
from timm.models.swin_transformer import SwinTransformer
from torch import Tensor, nn
from torch.nn import functional

from .convolutional import convolution
from .network import Shape

_STAGE_STRIDES = (4, 8, 16, 32)
_SWIN_HEAD_WIDTH = 16


class Pyramid(nn.Module):
    def __init__(self, widths: list[int], shape: Shape) -> None:
        super().__init__()
        used = widths[_STAGE_STRIDES.index(shape.stride) :]
        self.laterals = nn.ModuleList(nn.Conv2d(width, shape.output_width, 1) for width in reversed(used))
        self.smooth = convolution(shape.output_width, shape.output_width)

    def forward(self, maps: list[Tensor]) -> Tensor:
        features, *finer = (lateral(x) for lateral, x in zip(self.laterals, reversed(maps), strict=False))
        for level in finer:
            features = level + functional.interpolate(features, scale_factor=2)
        return self.smooth(features)


class ResNetFpn(nn.Module):
    def __init__(self, shape: Shape, colours: int) -> None:
        super().__init__()
        widths = tuple(shape.width << stage for stage in range(len(shape.depths)))
        # Bottlenecks 1.5 times as wide as timm's own give the paper's parameter count and cost.
        self.body = ResNet(Bottleneck, shape.depths, 0, colours, channels=widths, base_width=96)  # type: ignore[arg-type]
        self.pyramid = Pyramid([width * Bottleneck.expansion for width in widths], shape)

    def forward(self, frames: Tensor) -> Tensor:
        return self.pyramid(self.body.forward_intermediates(frames, 4, intermediates_only=True))


class SwinFpn(nn.Module):
    def __init__(self, shape: Shape, colours: int) -> None:
        super().__init__()
        widths = [shape.width << stage for stage in range(len(shape.depths))]
        self.body = SwinTransformer(
            in_chans=colours,
            num_classes=0,
            embed_dim=shape.width,
            depths=shape.depths,
            num_heads=tuple(width // _SWIN_HEAD_WIDTH for width in widths),
            window_size=8,
            always_partition=True,
            strict_img_size=False,
            drop_path_rate=0,
        )
        self.pyramid = Pyramid(widths, shape)

    def forward(self, frames: Tensor) -> Tensor:
        return self.pyramid(self.body.forward_intermediates(frames, norm=True, intermediates_only=True))
