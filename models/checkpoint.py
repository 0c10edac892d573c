"""Checkpoints: safetensors files whose header holds the recipe and the record of training."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from ..host.errors import SkySieveError
from ..host.files import write_atomically
from .recipe import Recipe, parse_recipe, recipe_table

FORMAT_VERSION = 2


def shipped_checkpoint(name: str, form: str) -> Path:
    """Return the path of a shipped model's checkpoint. `form` is "float" or "brevitas"."""
    return Path(__file__).with_name("trained") / f"{name}.{form}.safetensors"


@dataclass
class Checkpoint:
    """A network's weights, its recipe and the state of its training.

    `stage` is "train" or "quantize", and `step` counts within it. Only an unfinished one has `optimizer`.
    `history` gives, for each stage so far, the devices that ran it, the seconds that it took, and the CPU
    seconds of the training process. `threshold` is the default least score, if validation has chosen one,
    and `streak_threshold` that of a second head.
    """

    recipe: Recipe
    stage: str
    step: int
    weights: dict[str, Tensor]
    history: dict[str, dict[str, Any]] = field(default_factory=dict)
    optimizer: dict[str, Tensor] = field(default_factory=dict)
    threshold: float | None = None
    streak_threshold: float | None = None

    @property
    def finished(self) -> bool:
        return bool(self.step == getattr(self.recipe, self.stage).steps)

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "recipe": recipe_table(self.recipe),
            "stage": self.stage,
            "step": self.step,
            "history": self.history,
            "threshold": self.threshold,
            "streak_threshold": self.streak_threshold,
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
            stage, step, history = header["stage"], header["step"], header["history"]
            thresholds = header.get("threshold"), header.get("streak_threshold")
            return cls(recipe, stage, step, groups["weights"], history, groups["optimizer"], *thresholds)
        except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise SkySieveError(f"{path}: not a readable checkpoint ({error})") from error
