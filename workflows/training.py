"""From a recipe to a bundle. A run's files share a folder and the recipe's name."""

from dataclasses import replace
from pathlib import Path

from ..host.bundle import SUFFIX
from ..host.errors import SkySieveError
from ..models.checkpoint import Checkpoint
from ..models.devices import choose_device
from ..models.recipe import Recipe, load_recipe
from ..models.tasks.base import open_task
from ..models.training import train


def train_model(model: str, folder: Path, *, device: str | None, steps: int | None) -> Path:
    recipe = _shortened(load_recipe(model), "train", steps)
    path = folder / f"{recipe.name}.float.safetensors"
    train(recipe, path, choose_device(device))
    return path


def quantize_model(model: str, folder: Path, *, device: str | None, steps: int | None) -> Path:
    # Float training must work where Brevitas is not installed.
    from ..quant.calibration import calibrate
    from ..quant.export import export
    from ..quant.training import quantised_network, quantize

    recipe = _shortened(load_recipe(model), "quantize", steps)
    path = folder / f"{recipe.name}.float.safetensors"
    trained = Checkpoint.load(path) if path.exists() else None
    if trained is None or not trained.finished:
        raise SkySieveError(
            f"{path}: float training has not finished; run `skysieve train --model {model}` first"
        )
    recipe = replace(trained.recipe, quantize=recipe.quantize)
    path = folder / f"{recipe.name}.brevitas.safetensors"
    checkpoint = quantize(replace(trained, recipe=recipe), path, choose_device(device))
    purpose = open_task(recipe).purpose
    bundle = export(quantised_network(checkpoint), recipe.shape, recipe.conditioner, recipe.name, purpose)
    path = folder / f"{recipe.name}{SUFFIX}"
    calibrate(bundle, checkpoint).save(path)
    return path


def _shortened(recipe: Recipe, stage: str, steps: int | None) -> Recipe:
    return (
        recipe if steps is None else replace(recipe, **{stage: replace(getattr(recipe, stage), steps=steps)})
    )
