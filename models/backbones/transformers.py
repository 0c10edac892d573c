"""timm's XCiT and ViT, whose tokens are the feature map."""

from timm.models import xcit
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from .network import Shape

HEAD_WIDTH = 32
_VIT_SIDE = 512  # the largest frame that it has positions for


def _as_map(tokens: Tensor, frames: Tensor, stride: int) -> Tensor:
    return tokens.unflatten(1, [side // stride for side in frames.shape[2:]]).permute(0, 3, 1, 2)


class Xcit(nn.Module):
    def __init__(self, shape: Shape, colours: int) -> None:
        super().__init__()
        self.stride = shape.stride
        self.body = xcit.Xcit(
            patch_size=shape.stride,
            in_chans=colours,
            num_classes=0,
            embed_dim=shape.width,
            depth=shape.depths[0],
            num_heads=shape.width // HEAD_WIDTH,
        )

    def forward(self, frames: Tensor) -> Tensor:
        return _as_map(self.body.forward_features(frames)[:, 1:], frames, self.stride)


class Vit(nn.Module):
    """A ViT. A smaller frame takes the top-left position embeddings, so a patch's scale never changes."""

    def __init__(self, shape: Shape, colours: int) -> None:
        super().__init__()
        self.stride = shape.stride
        self.body = VisionTransformer(
            img_size=_VIT_SIDE,
            patch_size=shape.stride,
            in_chans=colours,
            num_classes=0,
            global_pool="",
            class_token=False,
            embed_dim=shape.width,
            depth=shape.depths[0],
            num_heads=shape.width // HEAD_WIDTH,
        )

    def tokens(self, frames: Tensor) -> Tensor:
        patches = self.body.patch_embed.proj(frames).permute(0, 2, 3, 1)
        positions = self.body.get_parameter("pos_embed").unflatten(1, self.body.patch_embed.grid_size)
        return (patches + positions[:, : patches.shape[1], : patches.shape[2]]).flatten(1, 2)

    def encode(self, tokens: Tensor) -> Tensor:
        return self.body.norm(self.body.blocks(tokens))

    def forward(self, frames: Tensor) -> Tensor:
        return _as_map(self.encode(self.tokens(frames)), frames, self.stride)
