"""Checkpoints: safetensors files whose header holds the recipe and the record of training."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from ..host.errors import SkySieveError
from ..host.files import write_atomically
from .recipe import Recipe, parse_recipe

FORMAT_VERSION = 2


@dataclass
class Checkpoint:
    """`stage` is "train" or "quantize", and `step` counts within it. Only an unfinished one has `optimizer`.

    `history` gives, for each stage so far, the devices that ran it and the seconds that it took.
    """

    recipe: Recipe
    stage: str
    step: int
    weights: dict[str, Tensor]
    history: dict[str, dict[str, Any]] = field(default_factory=dict)
    optimizer: dict[str, Tensor] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return bool(self.step == getattr(self.recipe, self.stage).steps)

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "recipe": asdict(self.recipe),
            "stage": self.stage,
            "step": self.step,
            "history": self.history,
        }
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group in ("weights", "optimizer")
            for name, tensor in getattr(self, group).items()
        }
        write_atomically(path, safetensors.torch.save(tensors, {"skysieve": json.dumps(header)}))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        groups: dict[str, dict[str, Tensor]] = {"weights": {}, "optimizer": {}}
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["skysieve"])
                if header["format"] > FORMAT_VERSION:
                    raise SkySieveError(
                        f"{path}: checkpoint format {header['format']} needs a newer SkySieve"
                    )
                for key in file.keys():  # noqa: SIM118 (not a mapping)
                    group, name = key.split("/", 1)
                    groups[group][name] = file.get_tensor(key)
            recipe = parse_recipe(header["recipe"])
            return cls(recipe, header["stage"], header["step"], history=header["history"], **groups)
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise SkySieveError(f"{path}: not a readable checkpoint ({error})") from error
