"""The `torch` engine: a float or Brevitas network in the fabric's place, with the same tiles and decoders."""

from collections.abc import Iterable, Iterator

import numpy as np
import safetensors.torch
import torch
from torch import nn

from ..host.inference.bundle import Bundle
from ..host.inference.engine import Tile
from ..host.inference.events import TileEvents
from ..host.inference.finder import BundleFinder
from ..host.inference.inputs import tile_codes
from ..host.inference.reference.blocks import pack_blocks
from ..host.inference.reference.picker import pick
from ..host.inference.settings import PickerSettings, TileSettings
from .devices import mixed_precision
from .purpose import Purpose
from .recipe import Recipe

#: The default threshold of a network that never had one chosen on validation data.
EVEN_ODDS = 0.5
_STEP = 2**-10  # the step of an event's 16-bit values, which then reach ±32


class TorchEngine:
    def __init__(self, network: nn.Module, bundle: Bundle, device: torch.device) -> None:
        self._network = network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._bundle, self._device = bundle, device

    def run(self, tiles: Iterable[Tile], threshold: int) -> Iterator[TileEvents]:
        for tile in tiles:
            codes = pack_blocks(tile_codes(tile, self._bundle.conditioner), self._bundle.tile.block)
            inputs = torch.from_numpy(np.ascontiguousarray(codes))[None].to(self._device)
            with torch.inference_mode(), mixed_precision(self._device, wanted=False):
                outputs = self._network(inputs.to(torch.float32, memory_format=torch.channels_last))[0]
                values = (outputs / _STEP).round().clamp(-32767, 32767).int().cpu().numpy()
            yield pick(values, threshold, self._bundle.picker)

    def close(self) -> None:
        del self._network


def event_finder(
    network: nn.Module, recipe: Recipe, purpose: Purpose, device: torch.device, scale: float | None
) -> BundleFinder:
    shape, side, classes = recipe.shape, purpose.tile_side, purpose.classes
    values = len(purpose.priors) - max(len(classes) - 1, 0)
    picker = PickerSettings(
        scales=(_STEP,) * values,
        offsets=(0.0,) * values,
        default_threshold=EVEN_ODDS,
        finds=purpose.finds,
        classes=classes,
        class_biases=(0,) * len(classes),
    )
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    bundle = Bundle(
        name=recipe.name,
        tile=TileSettings(side, side, shape.block, shape.margin, shape.pooling),
        conditioner=recipe.conditioner if purpose.colours == 1 else None,
        picker=picker,
        network=safetensors.torch.save(weights),  # so that the hash tells checkpoints apart
        kernel=b"",
        card={"scale": recipe.data.scale, "trained_on": recipe.data.source} if classes else {},
    )
    return BundleFinder(bundle, TorchEngine(network, bundle, device), "torch", scale)
