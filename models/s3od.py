"""Compact S³OD: dilated residual blocks in two branches, joined by concatenation and weighted by SE."""

from dataclasses import dataclass
from math import prod

from torch import Tensor, nn

from ..host.errors import SkySieveError
from .blocks import Concatenate, Gate, Head, Layer, ResidualAdd, StripMean
from .purpose import Purpose

_ATTENTION_PLACES = ("trunk", "branches")
_MAX_STRIDE = 8


@dataclass(frozen=True)
class Shape:
    """The shape of compact S³OD, whose fields docs/training.md describes.

    `trunk` and `branches` give each block's dilation.
    """

    block: int
    stem: tuple[int, ...]
    pools: tuple[int, ...]
    bottleneck: int
    trunk: tuple[int, ...]
    branches: tuple[tuple[int, ...], ...]
    attention: tuple[str, ...]
    squeeze: int
    strip: int
    neck: tuple[int, ...]

    def __post_init__(self) -> None:
        if (
            self.block not in (1, 2)
            or not set(self.pools) <= {1, 2}
            or self.block * self.pooling > _MAX_STRIDE
        ):
            raise SkySieveError(
                f"block and each pool must be 1 or 2, and their product at most {_MAX_STRIDE}"
            )
        if not len(self.stem) == len(self.pools) > 0:
            raise SkySieveError("stem and pools must each have one entry a layer")
        if not (self.neck and self.branches and all(self.branches)):
            raise SkySieveError("neck, branches and each branch need an entry at least")
        sizes = (*self.stem, *self.trunk, *sum(self.branches, ()), *self.neck)
        if min(*sizes, self.bottleneck, self.squeeze, self.strip) < 1:
            raise SkySieveError("widths, dilations and strip must be positive")
        if not set(self.attention) <= set(_ATTENTION_PLACES):
            raise SkySieveError(f"attention can follow {' and '.join(map(repr, _ATTENTION_PLACES))}")

    @property
    def pooling(self) -> int:
        return prod(self.pools)

    @property
    def margin(self) -> int:
        """Return the tile margin in pixels.

        It is far less than the receptive field, as the edge of a dilated field adds little and overlap costs
        time.
        """
        return 24


class Residual(nn.Module):
    def __init__(self, width: int, bottleneck: int, dilation: int) -> None:
        super().__init__()
        self.reduce = Layer(width, bottleneck)
        self.spread = Layer(bottleneck, width, 3, dilation, neutral=True)
        self.add = ResidualAdd()

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, self.spread(self.reduce(x)))


class Attention(nn.Module):
    """Squeeze-and-excitation that streams: a strip is weighted by what has been seen down to its end."""

    def __init__(self, width: int, squeeze: int, strip: int) -> None:
        super().__init__()
        self.mean = StripMean(strip)
        self.squeeze = Layer(width, squeeze)
        self.excite = Layer(squeeze, width, neutral=True)
        self.gate = Gate(strip)

    def forward(self, x: Tensor) -> Tensor:
        return self.gate(x, self.excite(self.squeeze(self.mean(x))))


class Network(nn.Module):
    def __init__(self, shape: Shape, purpose: Purpose) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        width = shape.block**2 * purpose.colours
        for outputs, pool in zip(shape.stem, shape.pools, strict=True):
            self.trunk.append(Layer(width, outputs, 3))
            if pool > 1:
                self.trunk.append(nn.MaxPool2d(pool))
            width = outputs

        def blocks(dilations: tuple[int, ...]) -> list[nn.Module]:
            return [Residual(width, shape.bottleneck, dilation) for dilation in dilations]

        def attention(place: str, channels: int) -> list[nn.Module]:
            return [Attention(channels, shape.squeeze, shape.strip)] if place in shape.attention else []

        self.trunk.extend([*blocks(shape.trunk), *attention("trunk", width)])
        self.branches = nn.ModuleList(nn.Sequential(*blocks(dilations)) for dilations in shape.branches)
        self.join = Concatenate()
        joined = width * len(shape.branches)
        self.mix = nn.Sequential(*attention("branches", joined), Layer(joined, width))
        self.neck = nn.Sequential(Layer(2 * width, shape.neck[0]))
        self.neck.extend(Layer(*pair, 3) for pair in zip(shape.neck, shape.neck[1:], strict=False))
        self.head = Head(shape.neck[-1], purpose.priors)

    def forward(self, codes: Tensor) -> Tensor:
        features = self.trunk(codes)
        wide = [branch(features) for branch in self.branches]
        context = self.mix(self.join(*wide) if len(wide) > 1 else wide[0])
        return self.head(self.neck(self.join(features, context)))
