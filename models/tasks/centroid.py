"""The paper's centroid task: from the features of a chip near a target, regress the middle of its track."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...host.errors import SkySieveError
from ...host.imaging.geometry import Floats
from ...host.inference.finder import Finder
from ...scenes.masks import rough_positions
from ...scenes.scalings import scaled
from ...scenes.simulator import Scene
from ..backbones.network import Shape, backbone, pixel_shuffle
from ..devices import mixed_precision
from . import paper_task

CHIP = 32
_PIXELS_A_CHIP = 512  # of a training scene; a chip of bilinear features has a quarter of a million values
_MOST_CHIPS = 64
_HEAD_GAIN = 128


@dataclass(frozen=True)
class Data(paper_task.Data):
    upsampling: str = "pixelshuffle"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.upsampling not in ("bilinear", "pixelshuffle"):
            raise SkySieveError(f"upsampling must be 'bilinear' or 'pixelshuffle', not {self.upsampling!r}")


class Regressor(nn.Module):
    def __init__(self, shape: Shape, upsampling: str) -> None:
        super().__init__()
        self.backbone = backbone(shape)
        self.upsample, channels = pixel_shuffle(shape)
        if upsampling == "bilinear" and shape.stride > 1:
            self.upsample = nn.Upsample(scale_factor=shape.stride, mode="bilinear")
            channels = shape.output_width
        self.head = nn.Linear(CHIP * CHIP * channels, 2)
        # Adam moves every weight alike, so without this a step would move a wide head's answer by pixels.
        self.gain = _HEAD_GAIN / self.head.in_features
        self.head.weight.data = _centre_of_mass(channels) / self.gain

    def forward(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        """Return each target's offset from its chip's centre, given frames and whole-pixel centres."""
        frames, centres = inputs
        features = self.upsample(self.backbone(frames)).permute(0, 2, 3, 1)
        padded = functional.pad(features, (0, 0, *[CHIP // 2] * 4))
        x, y = (centres[..., None] + torch.arange(CHIP, device=frames.device)).unbind(2)
        frame = torch.arange(len(frames), device=frames.device).view(-1, 1, 1, 1)
        places = (frame * padded.shape[1] + y[..., None]) * padded.shape[2] + x[..., None, :]
        chips = padded.flatten(0, 2).index_select(0, places.flatten()).view(*centres.shape[:2], -1)
        return self.head(chips).float() * self.gain


def _centre_of_mass(channels: int) -> Tensor:
    """Return the head's initial weights, which take the centroid of a blob near the chip's middle.

    The backbone learns to draw that blob.
    """
    y, x = torch.meshgrid(*[torch.arange(CHIP) - CHIP // 2] * 2, indexing="ij")
    ramps = torch.stack([x, y]) * torch.exp(-(x**2 + y**2) / 32)
    signs = (-1) ** torch.arange(channels)
    return (0.05 / channels**0.5 * ramps[..., None] * signs).flatten(1)


class Task(paper_task.PaperTask):
    detects = False

    def network(self) -> nn.Module:
        return Regressor(self.recipe.shape, self.recipe.data.upsampling)

    def labels(self, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Return chip centres and offsets, equally many for every scene. Spare chips have NaN offsets."""
        count = min(scene.pixels.size // _PIXELS_A_CHIP, _MOST_CHIPS)
        rough, middles = rough_positions(scene, rng)
        chosen = rng.permutation(len(rough))[:count]
        centres, offsets = np.zeros((count, 2), np.int64), np.full((count, 2), np.nan, np.float32)
        centres[: len(chosen)], offsets[: len(chosen)] = rough[chosen], (middles - rough)[chosen]
        return centres, offsets

    def batches(self, *arguments: Any, **options: Any) -> Any:
        for frames, (centres, offsets) in super().batches(*arguments, **options):
            yield (frames, centres), offsets

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        real = ~labels.isnan()
        losses = functional.smooth_l1_loss(outputs, labels.nan_to_num(), reduction="none")
        return (losses * real).sum() / real.sum().clamp(min=1)

    def finder(self, network: nn.Module, device: torch.device, scale: float | None = 1) -> Finder:
        raise SkySieveError(
            "a centroid network only refines the positions that it is given; "
            "`skysieve reference --parts centroid` scores such networks"
        )

    @torch.inference_mode()
    def refine(self, network: nn.Module, pixels: NDArray[np.uint16], rough: NDArray[np.int64]) -> Floats:
        """Return the `rough` positions, each refined in the scene-sized window where it is most central."""
        side, device = self.recipe.data.side, next(network.parameters()).device
        if min(pixels.shape) < side:
            raise SkySieveError(f"this centroid network needs frames of {side} pixels a side or more")
        step, last = side // 2, np.array(pixels.shape[::-1]) - side
        corners = ((rough - step // 2) // step * step).clip(0, last)
        refined = rough.astype(np.float64)
        for left, top in np.unique(corners, axis=0):
            own = (corners == (left, top)).all(axis=1)
            window = scaled(pixels[top : top + side, left : left + side], self.recipe.data.scaling)
            inputs = (window[None, None], rough[None, own] - (left, top))
            with mixed_precision(device, self.half_precision):
                refined[own] += (
                    network([torch.from_numpy(part).to(device) for part in inputs])[0].cpu().numpy()
                )
        return refined
