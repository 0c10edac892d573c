"""From a recipe to a bundle. A run's files share a folder and the recipe's name."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..host.errors import SkySieveError
from ..host.imaging.rgb import check_scale
from ..host.inference.bundle import SUFFIX
from ..models.checkpoint import Checkpoint
from ..models.devices import choose_device, leads
from ..models.recipe import Recipe, load_recipe, parse_change
from ..models.tasks import box_task, sky
from ..models.tasks.base import open_task
from ..models.training import train, with_threshold

log = logging.getLogger(__name__)


def train_model(
    model: str,
    folder: Path,
    *,
    device: str | None,
    steps: int | None,
    data: Sequence[Path] = (),
    scale: float | None = None,
    changes: Sequence[str] = (),
) -> Path:
    """Train a model in float, and return its checkpoint's path. Each change to the recipe is KEY=VALUE."""
    recipe = load_recipe(model, dict(map(parse_change, changes)))
    recipe = _with_data(_shortened(recipe, "train", steps), data, scale=scale)
    if data:
        recipe = replace(recipe, data=recipe.data.fitted_to(*data))
    elif isinstance(recipe.data, sky.Data):
        log.warning(
            f"With no --data, {recipe.name} learns from the simulator alone. "
            "The shipped weights also learned from real frames."
        )
    path = folder / f"{recipe.name}.float.safetensors"
    trained = train(recipe, path, choose_device(device))
    if leads() and trained.threshold is None and open_task(recipe).detects:
        with_threshold(trained, choose_device(device)).save(path)
    return path


def quantize_model(
    model: str, folder: Path, *, device: str | None, steps: int | None, data: Sequence[Path] = ()
) -> Path:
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
    recipe = _with_data(replace(trained.recipe, quantize=recipe.quantize), data)
    path = folder / f"{recipe.name}.brevitas.safetensors"
    checkpoint = quantize(replace(trained, recipe=recipe), path, choose_device(device))
    purpose = open_task(recipe).purpose
    bundle = export(quantised_network(checkpoint), recipe.shape, recipe.conditioner, recipe.name, purpose)
    path = folder / f"{recipe.name}{SUFFIX}"
    calibrate(bundle, checkpoint).save(path)
    return path


def _with_data(recipe: Recipe, data: Sequence[Path], scale: float | None = None) -> Recipe:
    if scale is not None:
        if not isinstance(recipe.data, box_task.Data):
            raise SkySieveError(f"only a model that finds boxes takes --scale, and {recipe.name} does not")
        check_scale(scale)
        recipe = replace(recipe, data=replace(recipe.data, scale=scale))
    if isinstance(recipe.data, sky.Data) and (data or not recipe.data.needs_real):
        return replace(recipe, data=replace(recipe.data, folders=tuple(map(str, data))))
    if len(data) > 1:
        raise SkySieveError(f"{recipe.name} takes one folder as --data, not {len(data)}")
    wanted = recipe.data.learns_from
    if not wanted:
        if data:
            raise SkySieveError(
                f"{recipe.name} learns from simulated scenes, so it takes no --data; "
                "own-sky, own-points and own-streaks learn from your frames"
            )
        return recipe
    if not data:
        raise SkySieveError(f"{recipe.name} learns from {wanted}; give their folder as --data")
    return replace(recipe, data=replace(recipe.data, folder=str(data[0])))


def _shortened(recipe: Recipe, stage: str, steps: int | None) -> Recipe:
    return (
        recipe if steps is None else replace(recipe, **{stage: replace(getattr(recipe, stage), steps=steps)})
    )
