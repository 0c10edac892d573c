"""One shape for all six backbones, and the paper's dense head: PixelShuffle, then a linear layer."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from torch import Tensor, nn

from ...host.errors import SkySieveError, check_name
from ..blocks import Head
from ..purpose import Purpose


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over each pixel's channels."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


NORMS: dict[str, Callable[[int], nn.Module]] = {
    "batch": nn.BatchNorm2d,
    "group": lambda channels: nn.GroupNorm(_GROUPS, channels),
    "instance": lambda channels: nn.InstanceNorm2d(channels, affine=True),
    "layer": ChannelNorm,
}
ACTIVATIONS = {"relu": nn.ReLU, "relu6": nn.ReLU6, "gelu": nn.GELU}
_GROUPS = 4


@dataclass(frozen=True)
class _Kind:
    module: str
    name: str
    strides: tuple[int, ...]
    stages: int
    width_step: int


_KINDS = {
    "fullres": _Kind("convolutional", "FullRes", (1,), 1, 4),
    "unet": _Kind("convolutional", "UNet", (1,), 1, 4),
    "resnet": _Kind("pyramids", "ResNetFpn", (4, 8, 16, 32), 4, 8),
    "swin": _Kind("pyramids", "SwinFpn", (4, 8, 16, 32), 4, 16),
    "xcit": _Kind("transformers", "Xcit", (8, 16), 1, 32),
    "vit": _Kind("transformers", "Vit", (8, 16, 32), 1, 32),
}
#: Every backbone takes frames whose sides are multiples of this.
COARSEST_STRIDE = 32


@dataclass(frozen=True)
class Shape:
    """A backbone's shape.

    `depths` has an entry for each stage, but the U-Net's one entry counts its scales. The feature map is
    1/`stride` of the frame's size.
    """

    kind: str
    depths: tuple[int, ...]
    width: int
    output_width: int
    stride: int
    norm: str = "batch"
    activation: str = "relu"

    # The head has an output for every pixel. These are for the tasks that cut frames as the FPGA does.
    block, pooling, margin = 1, 1, 32

    def __post_init__(self) -> None:
        for key, known in (("kind", _KINDS), ("norm", NORMS), ("activation", ACTIVATIONS)):
            check_name(key, getattr(self, key), known)
        kind = _KINDS[self.kind]
        if self.stride not in kind.strides:
            raise SkySieveError(f"the stride of {self.kind} must be one of {list(kind.strides)}")
        if len(self.depths) != kind.stages or min(self.depths) < 1:
            raise SkySieveError(f"depths must have {kind.stages} positive entries for {self.kind}")
        if any(width < 1 or width % kind.width_step for width in (self.width, self.output_width)):
            raise SkySieveError(f"the widths of {self.kind} must be positive multiples of {kind.width_step}")
        if self.kind == "unet" and self.depths[0] > 5:
            raise SkySieveError("a unet has at most 5 scales")
        if self.kind in ("xcit", "vit") and self.output_width != self.width:
            raise SkySieveError(f"the output_width of {self.kind} must equal its width")
        if self.kind == "vit" and self.norm != "layer":
            raise SkySieveError("vit has no convolutions to normalise, so its norm must be 'layer'")


def backbone(shape: Shape, colours: int = 1) -> nn.Module:
    kind = _KINDS[shape.kind]
    network: nn.Module = getattr(import_module(f".{kind.module}", __package__), kind.name)(shape, colours)
    # timm builds BatchNorm into some of its blocks, so the choices are swapped in afterwards.
    for parent in list(network.modules()):
        for name, part in parent.named_children():
            if isinstance(part, nn.BatchNorm2d):
                norm = NORMS[shape.norm](part.num_features)
                norm.weight = part.weight  # a residual branch starts at zero
                setattr(parent, name, norm)
            elif isinstance(part, nn.ReLU | nn.GELU):
                setattr(parent, name, ACTIVATIONS[shape.activation]())
    return network


def pixel_shuffle(shape: Shape) -> tuple[nn.Module, int]:
    """Return the layers that bring the map to full resolution, and the number of channels left.

    A map whose channels do not share out evenly is widened first.
    """
    cell = shape.stride**2
    channels = -(-shape.output_width // cell)
    layers = nn.Sequential()
    if shape.output_width % cell:
        layers.append(nn.Conv2d(shape.output_width, channels * cell, 1))
    if cell > 1:
        layers.append(nn.PixelShuffle(shape.stride))
    return layers, channels


class Network(nn.Module):
    def __init__(self, shape: Shape, purpose: Purpose) -> None:
        super().__init__()
        self.backbone = backbone(shape, purpose.colours)
        self.upsample, channels = pixel_shuffle(shape)
        self.head = Head(channels, purpose.priors)

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.upsample(self.backbone(frames)))
