"""Tasks that learn boxes from crops of a labelled set of overhead images."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from ...host.errors import SkySieveError
from ...host.imaging.rgb import check_scale, resample, rescale
from ...host.inference.engine import Tile
from ...host.inference.finder import Finder
from ...host.inference.reference.blocks import pack_blocks
from ...host.inference.reference.colour import colour_codes, pack_colour
from ...scenes.evaluation import DEEP_THRESHOLD
from ...scenes.overhead import nwpu
from ...scenes.overhead.crops import Cropper
from ...scenes.overhead.labels import LabelledImage
from ...scenes.overhead.scoring import match_boxes
from ...scenes.overhead.sets import fingerprint, hold_back, read_box_set, read_rgb
from ...scenes.overhead.sources import load_source
from ..devices import fork_loader, upload
from ..purpose import boxes
from ..recipe import Recipe, Schedule
from .base import BaseTask, Calibration

_CROP_STEP = 32  # the coarsest stride of any network


@dataclass(frozen=True)
class Data:
    """The [data] of a box recipe.

    `classes` and `scale` are the set's own unless given; `fitted_to` fills them in, with the set's source,
    fingerprint and folder.
    """

    crop: int
    validation_share: float = 0.125
    augment: bool = True
    classes: tuple[str, ...] = ()
    scale: float = 0.0
    source: str = ""
    fingerprint: str = ""
    folder: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if self.crop <= 0 or self.crop % _CROP_STEP:
            raise SkySieveError(f"crop must be a multiple of {_CROP_STEP}, not {self.crop}")
        if not 0 <= self.validation_share <= 0.5:
            raise SkySieveError(f"validation_share must be from 0 to 0.5, not {self.validation_share}")
        check_scale(self.scale or 1)

    @property
    def learns_from(self) -> str | None:
        """Return what the folder given as --data must hold, or None if training needs no folder."""
        return "labelled images"

    def fitted_to(self, path: Path) -> "Data":
        """Return a copy that is filled in for training on the set at `path`."""
        found = read_box_set(path, training=True)
        classes, scale = self.classes or found.classes, self.scale or found.scale
        labels = [image.boxes(classes) for image in found.images]
        edges, kinds = (
            np.concatenate([getattr(b, key)[~b.crowds] for b in labels]) for key in ("edges", "kinds")
        )
        counts = dict(zip(classes, np.bincount(kinds, minlength=len(classes)), strict=True))
        for name in self.classes:
            if not counts[name]:
                raise SkySieveError(
                    f"{path}: no training image has a {name!r}, which the recipe's classes name"
                )
        if not len(edges):
            raise SkySieveError(f"{path}: no training image has a box")
        usual = float(np.median((edges[:, 2:] - edges[:, :2]).max(axis=1)))
        if usual * scale > self.crop / 2:
            raise SkySieveError(
                f"{path}: its objects are about {usual:.0f} pixels long, too large for crops of {self.crop}; "
                f"train with --scale {self.crop / 8 / usual:.2g}"
            )
        # Exporters list classes that no object has.
        classes = tuple(name for name in classes if counts[name])
        return replace(
            self,
            classes=classes,
            scale=scale,
            source=found.source,
            folder=str(path),
            fingerprint=fingerprint(found.images),
        )


class BoxTask(BaseTask):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.purpose = boxes(recipe.data.classes or nwpu.CLASSES)

    @abstractmethod
    def targets(self, labels: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return what the loss needs for one crop, from rows of x1, y1, x2, y2 and class."""

    def batches(
        self, schedule: Schedule, first_step: int, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        data = self.recipe.data
        sources = [load_source(image, data.classes, data.scale) for image in self._parts()[0]]
        batches = _Batches(self, Cropper(sources, data.crop, augment=data.augment), schedule)
        batches[0]  # compiles the painter once, before the workers fork
        workers = min((os.cpu_count() or 1) // (2 if device.type == "cuda" else 8), 12)
        steps = range(first_step, schedule.steps)
        for batch in fork_loader(batches, workers, sampler=steps):
            codes, targets = (upload(part, device) for part in batch)
            yield codes.to(torch.float32, memory_format=torch.channels_last), targets

    def validate(self, finder: Finder) -> Calibration:
        """Return the threshold that balances misses and false alarms, and the card's entries.

        With no object held back, the threshold is 0.5.
        """
        data, (trained, held) = self.recipe.data, self._parts()
        card = {"trained_on": data.source, "training_images": len(trained), "scale": data.scale}
        truths = [image.boxes(data.classes) for image in held]
        if all(truth.crowds.all() for truth in truths):
            return Calibration((0.5,), card)
        finder.threshold = DEEP_THRESHOLD
        found = finder.find_many(resample(read_rgb(image), data.scale) for image in held)
        truths = [replace(truth, edges=rescale(truth.edges, data.scale)) for truth in truths]
        matches = match_boxes(found, truths, data.classes)
        threshold = matches.best_threshold()
        return Calibration((threshold,), {**card, "validation": matches.summary(threshold)})

    def _parts(self) -> tuple[list[LabelledImage], list[LabelledImage]]:
        data = self.recipe.data
        if not data.folder:
            raise SkySieveError(f"the recipe of {self.recipe.name} has not been fitted to a set of images")
        images = read_box_set(Path(data.folder), training=True).images
        if fingerprint(images) != data.fingerprint:
            raise SkySieveError(
                f"{data.folder}: these are not the labels that {self.recipe.name} was trained on"
            )
        return hold_back(images, data.classes, data.validation_share)


def agreement(given: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Return the IoU of boxes given as x, y and log sides, and their distance-IoU penalty.

    That is the squared distance between their centres over the squared diagonal of their hull.
    """
    sides, wanted_sides = given[..., 2:].clamp(max=8).exp(), wanted[..., 2:].exp()
    apart, mean_sides = (given[..., :2] - wanted[..., :2]).abs(), (sides + wanted_sides) / 2
    shared = (mean_sides - apart).minimum(sides.minimum(wanted_sides)).clamp(min=0).prod(-1)
    hull = (mean_sides + apart).maximum(sides.maximum(wanted_sides))
    return shared / (sides.prod(-1) + wanted_sides.prod(-1) - shared), (apart**2).sum(-1) / (hull**2).sum(-1)


@dataclass
class _Batches(Dataset[tuple[NDArray[np.int8], NDArray[np.float32]]]):
    task: BoxTask
    cropper: Cropper
    schedule: Schedule

    def __getitem__(self, step: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        recipe = self.task.recipe
        rng = np.random.default_rng((recipe.seed, self.schedule.steps, step))
        crops = [self.cropper.crop(rng) for _ in range(self.schedule.batch)]
        codes = (colour_codes(Tile(pack_colour(crop.rgb), crop.width, crop.height)) for crop in crops)
        return (
            np.stack([pack_blocks(each, recipe.shape.block) for each in codes]),
            np.stack([self.task.targets(crop.boxes) for crop in crops]),
        )
