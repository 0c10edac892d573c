"""The `torch` engine: a float or Brevitas network in the fabric's place, with the same tiles and decoders."""

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import nn

from ..host.inference.bundle import Bundle
from ..host.inference.finder import BundleFinder
from ..host.inference.settings import PickerSettings
from ..host.inference.software import SoftwareEngine
from .devices import mixed_precision
from .purpose import Purpose
from .recipe import Recipe

#: The default threshold of a network that never had one chosen on validation data.
EVEN_ODDS = 0.5
_STEP = 2**-10  # the step of an event's 16-bit values, which then reach ±32


class TorchEngine(SoftwareEngine):
    def __init__(self, network: nn.Module, bundle: Bundle, device: torch.device) -> None:
        super().__init__(bundle)
        self._network = network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._device = device

    def run_network(self, cells: NDArray[np.int8]) -> list[NDArray[np.int32]]:
        inputs = torch.from_numpy(np.ascontiguousarray(cells))[None].to(self._device)
        with torch.inference_mode(), mixed_precision(self._device, wanted=False):
            outputs = self._network(inputs.to(torch.float32, memory_format=torch.channels_last))
            heads = outputs if isinstance(outputs, tuple) else (outputs,)
            return [(head[0] / _STEP).round().clamp(-32767, 32766).int().cpu().numpy() for head in heads]

    def close(self) -> None:
        del self._network


def event_finder(
    network: nn.Module, recipe: Recipe, purpose: Purpose, device: torch.device, scale: float | None
) -> BundleFinder:
    classes = purpose.classes

    def picker(finds: str, values: int) -> PickerSettings:
        scales, offsets, biases = (_STEP,) * values, (0.0,) * values, (0,) * len(classes)
        return PickerSettings(scales, offsets, EVEN_ODDS, finds=finds, classes=classes, class_biases=biases)

    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    bundle = Bundle(
        name=recipe.name,
        tile=purpose.tile(recipe.shape),
        conditioner=recipe.conditioner if purpose.colours == 1 else None,
        picker=picker(purpose.finds, len(purpose.priors) - max(len(classes) - 1, 0)),
        streak_picker=picker("streaks", len(purpose.streak_priors)) if purpose.streak_priors else None,
        network=safetensors.torch.save(weights),  # so that the hash tells checkpoints apart
        kernel=b"",
        card={"scale": recipe.data.scale, "trained_on": recipe.data.source} if classes else {},
    )
    return BundleFinder(bundle, TorchEngine(network, bundle, device), "torch", scale)
