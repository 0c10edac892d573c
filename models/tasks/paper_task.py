"""What the paper's tasks share: whole scenes, drawn afresh from their seeds by a pool of workers."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...host.errors import SkySieveError, check_name
from ...host.inference.finder import Finder
from ...scenes.evaluation import DEEP_THRESHOLD, match_frames
from ...scenes.examples import SIDE, validation_scenes
from ...scenes.scalings import SCALINGS, UNCENTRED, scaled
from ...scenes.simulator import Scene, simulate
from ..backbones.network import COARSEST_STRIDE, Shape
from ..devices import fork_loader, upload
from ..purpose import Purpose
from ..recipe import Recipe, Schedule
from .base import BaseTask, Calibration

_TRAINING = 0x7A13  # the first word of a seed, as in scenes/examples.py
_PRETRAINING_SEED = 1 << 19  # its scenes are not those of the training that follows


@dataclass(frozen=True)
class Data:
    """The [data] of a recipe for the paper's tasks.

    A scene is `side` pixels square, cut from one with a `surround` whose trails reach into it. `pretraining`
    is a masked autoencoder's steps, as a share of the training's.
    """

    scenes: int
    side: int
    validation_scenes: int
    surround: int = 0
    crowding: float = 1.0
    scaling: str = "iqr-log"
    pretraining: float = 0.0

    def __post_init__(self) -> None:
        if min(self.scenes, self.validation_scenes, self.crowding) <= 0:
            raise SkySieveError("scenes, validation_scenes and crowding must be positive")
        if self.side % COARSEST_STRIDE or not 2 * COARSEST_STRIDE <= self.side <= SIDE:
            raise SkySieveError(f"side must be a multiple of 32 from 64 to {SIDE}, not {self.side}")
        if min(self.surround, self.pretraining) < 0:
            raise SkySieveError("surround and pretraining must not be negative")
        check_name("scaling", self.scaling, SCALINGS)

    @property
    def learns_from(self) -> str | None:
        """Return what the folder given as --data must hold, or None if training needs no folder."""
        return None


@dataclass(frozen=True)
class _Batches:
    """A map-style data set with a batch for each step. Each epoch takes the scenes in a new order."""

    task: "PaperTask"
    size: int

    def __getitem__(self, step: int) -> list[Tensor]:
        recipe, examples = self.task.recipe, []
        epochs, places = np.divmod(np.arange(self.size) + step * self.size, recipe.data.scenes)
        for epoch in np.unique(epochs):
            order = np.random.default_rng((recipe.seed, epoch)).permutation(recipe.data.scenes)
            for index in order[places[epochs == epoch]].tolist():
                scene = self.task.scene(index)
                labels = self.task.labels(scene, np.random.default_rng((recipe.seed, epoch, index)))
                examples.append((scaled(scene.pixels, recipe.data.scaling)[None], *labels))
        return [torch.from_numpy(np.stack(parts)) for parts in zip(*examples, strict=True)]


class PaperTask(BaseTask):
    purpose = Purpose("points", ())

    def __init__(self, recipe: Recipe) -> None:
        if not isinstance(recipe.shape, Shape):
            raise SkySieveError(f"the task {recipe.task} needs a backbone, such as fullres-paper or xcit")
        super().__init__(recipe)
        self.half_precision = recipe.data.scaling not in UNCENTRED

    def pretraining(self) -> Recipe | None:
        recipe = self.recipe
        if not recipe.data.pretraining:
            return None
        common = {part.name: getattr(recipe.data, part.name) for part in fields(Data)}
        return replace(
            recipe,
            task="autoencoder",
            data=replace(Data(**common), pretraining=0.0),
            train=replace(recipe.train, steps=max(round(recipe.train.steps * recipe.data.pretraining), 1)),
            seed=recipe.seed + _PRETRAINING_SEED,
        )

    def scene(self, index: int) -> Scene:
        data = self.recipe.data
        side, inner = data.side + 2 * data.surround, slice(data.surround, data.surround + data.side)
        seed = (_TRAINING, self.recipe.seed, index)
        scene = simulate(seed, task=self.purpose.finds, width=side, height=side, crowding=data.crowding)
        return Scene(scene.pixels[inner, inner], scene.targets - (*[data.surround] * 4, 0))

    def labels(self, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return ()

    def batches(self, schedule: Schedule, first_step: int, device: torch.device) -> Iterator[tuple[Any, Any]]:
        batches, on_gpu = _Batches(self, schedule.batch), device.type == "cuda"
        # A CPU has no core to spare. A GPU gets them all, shared with the other GPUs of its machine.
        workers = on_gpu * max((os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, 1)
        if workers:
            batches[first_step]  # compiles the simulator once, before the workers fork
        steps = range(first_step, schedule.steps)
        for batch in fork_loader(batches, workers, sampler=steps):
            frames, *labels = (upload(part, device) for part in batch)
            yield frames.contiguous(memory_format=torch.channels_last), labels

    def validate(self, finder: Finder) -> Calibration:
        finds, finder.threshold = self.purpose.finds, DEEP_THRESHOLD
        scenes = validation_scenes("paper", self.recipe.data.validation_scenes, finds)
        found = finder.find_many(scene.pixels for scene in scenes)
        matches = match_frames(found, [scene.targets for scene in scenes], finds)
        threshold = max(DEEP_THRESHOLD, matches.threshold_for(1))
        return Calibration((threshold,), {"validation": {"paper": matches.summary()}})
