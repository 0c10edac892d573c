"""Pre-training of ViT as a masked autoencoder: it sees a quarter of the patches and draws the rest."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...host.errors import SkySieveError
from ...host.inference.finder import Finder
from ..backbones.network import Shape, backbone
from .paper_task import Data, PaperTask

__all__ = ["Data", "Task"]

_SEEN_SHARE = 0.25
_DECODER_WIDTH, _DECODER_DEPTH = 128, 2


class Autoencoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        from timm.models.vision_transformer import Block

        super().__init__()
        self.backbone: Any = backbone(shape)
        self.narrow = nn.Linear(shape.width, _DECODER_WIDTH)
        self.blank = nn.Parameter(torch.zeros(_DECODER_WIDTH))
        blocks = (Block(_DECODER_WIDTH, 4, qkv_bias=True) for _ in range(_DECODER_DEPTH))
        self.decoder = nn.Sequential(
            *blocks, nn.LayerNorm(_DECODER_WIDTH), nn.Linear(_DECODER_WIDTH, shape.stride**2)
        )

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Return the hidden patches as the decoder reconstructs them, and as they really are."""
        from timm.layers import build_sincos2d_pos_embed

        tokens, stride = self.backbone.tokens(frames), self.backbone.stride
        order = torch.rand(tokens.shape[:2], device=frames.device).argsort(1)[..., None]
        seen, hidden = order.tensor_split([int(_SEEN_SHARE * order.shape[1])], 1)
        codes = self.narrow(self.backbone.encode(tokens.take_along_dim(seen, 1)))
        grid = [side // stride for side in frames.shape[2:]]
        positions = build_sincos2d_pos_embed(grid, _DECODER_WIDTH, device=frames.device)[order[..., 0]]
        everything = torch.cat([codes, self.blank.expand(*hidden.shape[:2], -1)], 1) + positions
        patches = functional.pixel_unshuffle(frames, stride).flatten(2).mT
        return self.decoder(everything)[:, seen.shape[1] :], patches.take_along_dim(hidden, 1)


class Task(PaperTask):
    detects = False

    def network(self) -> nn.Module:
        if self.recipe.shape.kind != "vit":
            raise SkySieveError("only vit is pre-trained as a masked autoencoder")
        return Autoencoder(self.recipe.shape)

    def finder(self, network: nn.Module, device: torch.device, scale: float | None = 1) -> Finder:
        raise SkySieveError("a masked autoencoder detects nothing; use the checkpoint trained from it")

    def loss(self, outputs: tuple[Tensor, Tensor], labels: Any) -> Tensor:
        drawn, real = outputs
        return functional.smooth_l1_loss(drawn.float(), real)
