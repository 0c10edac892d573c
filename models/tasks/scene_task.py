"""Tasks that learn from crops of simulated scenes, in a pool that fills while training runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...host.errors import SkySieveError
from ...host.inference.finder import Finder
from ...scenes.evaluation import DEEP_THRESHOLD, match_frames
from ...scenes.examples import SIDE, TrainingScenes, own_validation_scenes, validation_scenes
from ...scenes.injection import check_fwhm
from ...scenes.own_tiles import OwnTiles
from ...scenes.scoring import Matches, pool
from ...scenes.simulator import Scene
from ..recipe import Schedule
from .base import BaseTask, Calibration
from .pool import Pool


@dataclass(frozen=True)
class Data:
    """The [data] of a recipe that learns from scenes.

    An `own_share` of the scenes are a camera's own frames. `fitted_to` fills in their `fingerprint`.
    """

    scenes: int
    camera_share: float
    crowding: float
    crop: int
    validation_scenes: int = 200
    sidereal_share: float = 0.0
    own_share: float = 0.0
    fwhm: float = 0.0
    fingerprint: str = ""
    folder: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if min(self.scenes, self.validation_scenes) < 1 or self.crowding <= 0:
            raise SkySieveError("scenes, validation_scenes and crowding must be positive")
        if min(self.camera_share, self.sidereal_share) < 0 or self.camera_share + self.sidereal_share > 1:
            raise SkySieveError("camera_share and sidereal_share must be from 0 to 1, and so must their sum")
        if not 16 <= self.crop <= SIDE:
            raise SkySieveError(f"crop must be from 16 to {SIDE}, not {self.crop}")
        if not 0 <= self.own_share <= 1:
            raise SkySieveError(f"own_share must be from 0 to 1, not {self.own_share}")
        check_fwhm(self.fwhm)

    @property
    def learns_from(self) -> str | None:
        """Return what the folder given as --data must hold, or None if training needs no folder."""
        return "your camera's frames" if self.own_share else None

    def fitted_to(self, path: Path) -> "Data":
        return replace(self, folder=str(path), fingerprint=OwnTiles.read(path).fingerprint())


class SceneTask(BaseTask):
    def batches(
        self, schedule: Schedule, first_step: int, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        recipe, data = self.recipe, self.recipe.data
        block, pooling = recipe.shape.block, recipe.shape.pooling
        scenes = TrainingScenes(
            count=Pool.size_at(schedule.steps, data.scenes),
            seed=recipe.seed,
            task=self.purpose.finds,
            block=block,
            stride=block * pooling,
            camera_share=data.camera_share,
            sidereal_share=data.sidereal_share,
            crowding=data.crowding,
            conditioner=recipe.conditioner,
            own=self._own_tiles().training,
            own_share=data.own_share,
            fwhm=data.fwhm,
        )
        scene_pool = Pool(scenes, device)
        codes, labels = scene_pool.parts
        side = data.crop // (block * pooling)
        code_crops = codes.unfold(2, side * pooling, pooling).unfold(3, side * pooling, pooling)
        label_crops = labels.unfold(2, side, 1).unfold(3, side, 1)
        for step in range(first_step, schedule.steps):
            rng = np.random.default_rng((recipe.seed, step))
            choices = rng.integers((scene_pool.fill(step), *label_crops.shape[2:4]), size=(schedule.batch, 3))
            scene, top, left = torch.from_numpy(choices).to(device, non_blocking=True).T
            inputs = code_crops[scene, :, top, left].to(torch.float32, memory_format=torch.channels_last)
            yield inputs, label_crops[scene, :, top, left]

    def validate(self, finder: Finder) -> Calibration:
        """Return the lowest threshold for 1 false alarm a frame over all mixes, and the card's entries.

        A camera's own frames can only lower it, as a real satellite in them would count as a false alarm.
        """
        data, finds = self.recipe.data, self.purpose.finds
        finder.threshold = DEEP_THRESHOLD

        def matched(scenes: list[Scene]) -> Matches:
            found = finder.find_many(scene.pixels for scene in scenes)
            return match_frames(found, [scene.targets for scene in scenes], finds)

        mixes = ("paper", "camera", "sidereal") if data.sidereal_share else ("paper", "camera")
        results = {mix: matched(validation_scenes(mix, data.validation_scenes, finds)) for mix in mixes}
        threshold = pool(results.values()).threshold_for(1)
        source = "scenes from SkySieve's own simulator"
        if own := self._own_tiles().validation:
            results["own"] = matched(own_validation_scenes(own, data.validation_scenes, finds, data.fwhm))
            threshold = min(threshold, results["own"].threshold_for(1))
            source += ", and a camera's frames with simulated targets"
        validation = {mix: matches.summary() for mix, matches in results.items()}
        return Calibration(
            (max(DEEP_THRESHOLD, threshold),), {"trained_on": source, "validation": validation}
        )

    def _own_tiles(self) -> OwnTiles:
        data = self.recipe.data
        if not data.own_share:
            return OwnTiles([], [])
        tiles = OwnTiles.read(Path(data.folder))
        if tiles.fingerprint() != data.fingerprint:
            raise SkySieveError(
                f"{data.folder}: these are not the frames that {self.recipe.name} was trained on"
            )
        return tiles
