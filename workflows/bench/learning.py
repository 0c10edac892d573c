"""Times what a user's own model costs: simulating scenes, and training on them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from ...host.inference.bundle import Bundle
from ...models.recipe import parse_recipe
from ...models.tasks import sky
from ...models.training import train
from ...quant.training import quantize
from ...scenes.simulator import simulate

_LEAST_PIXELS = 2048**2
_STEPS = 100


def scenes(sides: Sequence[int]) -> Iterator[dict[str, Any]]:
    for mix, side in product(("paper", "camera"), sides):
        simulate(0, mix=mix, width=64, height=64)  # loads the compiled code
        count, started = max(_LEAST_PIXELS // side**2, 1), time.process_time()
        for seed in range(count):
            simulate(seed, mix=mix, width=side, height=side)
        yield {"mix": mix, "side": side, "mpx_per_s": count * side**2 / 1e6 / (time.process_time() - started)}


def training(models: Sequence[str], data: Path | None) -> Iterator[dict[str, Any]]:
    """Yield each model's training rates on 1 thread, beside the worker that makes scenes.

    A model that lacks its `data` is left out.
    """
    torch.set_num_threads(1)
    for model in models:
        recipe = parse_recipe(Bundle.load(model).card["recipe"])
        recipe = replace(
            recipe, train=replace(recipe.train, steps=_STEPS), quantize=replace(recipe.quantize, steps=_STEPS)
        )
        if isinstance(recipe.data, sky.Data):  # the simulator alone stands in for the real frames
            recipe = replace(recipe, data=replace(recipe.data, first_round=0, fingerprint=""))
        if recipe.data.learns_from:
            if not data:
                continue
            recipe = replace(recipe, data=recipe.data.fitted_to(data))
        with TemporaryDirectory() as scratch:
            trained = train(recipe, Path(scratch, "float"), torch.device("cpu"))
            history = quantize(trained, Path(scratch, "brevitas"), torch.device("cpu")).history
        yield {"model": model} | {
            f"{stage}_steps_per_s": _STEPS / run["cpu_seconds"] for stage, run in history.items()
        }
