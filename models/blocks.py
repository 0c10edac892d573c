"""The parts of the networks that the fabric can run. Each keeps its values within the quantised range."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATION_BITS = 4
ACTIVATION_LEVELS = 2**ACTIVATION_BITS - 1
ACTIVATION_STEP = 0.25  # what one level is worth before quantisation
#: The level that stands for a residual of 0, and for a gate of 1.
NEUTRAL_LEVEL = 8
#: Features are sparse, so their means are kept in 8 bits, with MEAN_STEPS steps to a level.
MEAN_STEPS, MEAN_LEVELS = 64, 255


class Activation(nn.Module):
    """ReLU with the quantised form's ceiling. In training, noise of one level stands in for its rounding."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            # The crops of a batch share the noise, as drawing it costs a CPU as much as the convolution.
            x = x + torch.empty_like(x[:1]).uniform_(-ACTIVATION_STEP / 2, ACTIVATION_STEP / 2)
        return functional.hardtanh(x, 0, ACTIVATION_STEP * ACTIVATION_LEVELS)


class Layer(nn.Sequential):
    """Convolution, BatchNorm and activation. A `neutral` one starts out close to NEUTRAL_LEVEL."""

    conv: nn.Conv2d
    norm: nn.BatchNorm2d
    act: Activation

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, dilation: int = 1, *, neutral: bool = False
    ) -> None:
        conv = nn.Conv2d(
            inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False
        )
        super().__init__(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs), act=Activation()))
        if neutral:
            nn.init.constant_(self.norm.weight, 0.3)
            nn.init.constant_(self.norm.bias, NEUTRAL_LEVEL * ACTIVATION_STEP)

    def forward(self, x: Tensor) -> Tensor:
        if self.norm.training:
            return super().forward(x)
        # A fixed norm is folded into the weights, which spares a pass over the features.
        conv = self.conv
        return self.act(functional.conv2d(x, *self.folded(), padding=conv.padding, dilation=conv.dilation))

    def folded(self) -> tuple[Tensor, Tensor]:
        """Return the weights and the bias of one convolution that does the norm's work too."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        gains = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * gains.view(-1, 1, 1, 1), norm.bias - norm.running_mean * gains


class Head(nn.Conv2d):
    def __init__(self, inputs: int, priors: tuple[float, ...]) -> None:
        super().__init__(inputs, len(priors), 1)
        self.bias = nn.Parameter(torch.tensor(priors, dtype=torch.float32))

    def forward(self, features: Tensor) -> Tensor:
        # Half precision would round logits and offsets too coarsely.
        with torch.autocast("cuda" if features.is_cuda else "cpu", enabled=False):
            return super().forward(features.float())


class Operation(nn.Module):
    """A part with no weights. With `in_levels` it takes and gives the integers that the fabric does."""

    in_levels = False

    @property
    def step(self) -> float:
        return 1 if self.in_levels else ACTIVATION_STEP

    def _floor(self, x: Tensor) -> Tensor:
        """Round down, with a straight-through gradient."""
        return x.detach().floor() + (x - x.detach())

    def _clip(self, x: Tensor) -> Tensor:
        return functional.hardtanh(x, 0, ACTIVATION_LEVELS * self.step)


class ResidualAdd(Operation):
    def forward(self, skipped: Tensor, residual: Tensor) -> Tensor:
        return self._clip(skipped + residual - NEUTRAL_LEVEL * self.step)


class StripMean(Operation):
    """Computes, for each strip of `rows`, each channel's mean from the top down to the strip's end."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        ends = torch.arange(self.rows, height + self.rows, self.rows, device=x.device).clamp(max=height)
        # Doubles hold the largest tile's sums exactly.
        sums = x.sum(3, keepdim=True).double().cumsum(2)[:, :, ends - 1]
        cells = (ends * width)[:, None]
        if self.in_levels:
            return self._floor(sums * MEAN_STEPS / cells).clamp(max=MEAN_LEVELS).to(x.dtype)
        return (sums / cells).clamp(max=self.step * MEAN_LEVELS / MEAN_STEPS).to(x.dtype)


class Gate(Operation):
    """Multiplies each strip of `rows` by its gates, one a channel. Halves round up."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, x: Tensor, gates: Tensor) -> Tensor:
        gains = gates.repeat_interleave(self.rows, 2)[:, :, : x.shape[2]] / (NEUTRAL_LEVEL * self.step)
        gated = x * gains.contiguous(memory_format=torch.channels_last)
        return self._clip(self._floor(gated + 0.5) if self.in_levels else gated)


class Concatenate(Operation):
    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, 1)
