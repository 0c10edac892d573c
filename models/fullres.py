"""FullRes: a plain stack of convolutions that never discards resolution."""

from dataclasses import dataclass

from torch import Tensor, nn

from ..host.errors import SkySieveError
from .blocks import Head, Layer
from .purpose import Purpose


@dataclass(frozen=True)
class Shape:
    """The shape of FullRes.

    It works on cells of `block` × `block` pixels, and the other fields have an entry for each layer.
    """

    block: int
    widths: tuple[int, ...]
    kernels: tuple[int, ...]
    dilations: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.block not in (1, 2):
            raise SkySieveError(f"block must be 1 or 2, not {self.block}")
        if not len(self.widths) == len(self.kernels) == len(self.dilations) > 0:
            raise SkySieveError("widths, kernels and dilations must each have one entry a layer")
        if min(self.widths + self.kernels + self.dilations) < 1 or not all(k % 2 for k in self.kernels):
            raise SkySieveError("widths and dilations must be positive, and kernels positive and odd")

    @property
    def pooling(self) -> int:
        return 1

    @property
    def margin(self) -> int:
        """Return how many pixels the network sees beyond a cell, on each side."""
        return self.block * sum(d * (k // 2) for k, d in zip(self.kernels, self.dilations, strict=True))


class Network(nn.Module):
    """The FullRes network, which takes packed codes."""

    def __init__(self, shape: Shape, purpose: Purpose) -> None:
        super().__init__()
        inputs = (shape.block**2 * purpose.colours, *shape.widths)
        layers = zip(inputs, shape.widths, shape.kernels, shape.dilations, strict=False)
        self.body = nn.Sequential(*(Layer(*layer) for layer in layers))
        self.head = Head(inputs[-1], purpose.priors)

    def forward(self, codes: Tensor) -> Tensor:
        return self.head(self.body(codes))
