"""Points and streaks at once, from simulated skies and real frames, with a network's own false alarms."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...host.config import Config
from ...host.detections import Kind
from ...host.errors import SkySieveError
from ...host.inference.engine import EngineChoice
from ...host.inference.finder import BundleFinder, Finder
from ...host.pipeline import Pipeline
from ...scenes.evaluation import DEEP_THRESHOLD
from ...scenes.examples import SIDE
from ...scenes.labels import OFFSET_UNIT, PIECE_UNIT
from ...scenes.skies.examples import BLOCK, STRIDE, Example, Shares, SkyExamples
from ...scenes.skies.real import RealSet, read_sets
from ...scenes.skies.validation import Validation
from ..purpose import POINTS_AND_STREAKS
from ..recipe import Recipe, Schedule, Weights
from .base import BaseTask, Calibration
from .points import heat_loss
from .pool import Pool

_POOLING = STRIDE // BLOCK
#: Each head's weight on position, and its usual heat, which divides its loss.
_POINT_WEIGHTS, _STREAK_WEIGHTS = (0.2, 0.0035), (0.6, 0.04)
#: A cell with no target is a false alarm if its logit is over this. A scene gives its worst few.
_ALARM_LOGIT, _MOST_ALARMS = -0.5, 12
_FIRST_ROUND_SEED = 1 << 16


@dataclass(frozen=True)
class Data:
    """The [data] of a recipe that learns both points and streaks. docs/training.md describes its fields.

    `fitted_to` fills in the `fingerprint` of the real frames.
    """

    scenes: int
    crop: int
    shares: Shares
    real_share: float = 0.0
    needs_real: bool = False
    notable_share: float = 0.3
    first_round: int = 0
    validation_scenes: int = 200
    fingerprint: str = ""
    folders: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if min(self.scenes, self.validation_scenes) < 1 or self.first_round < 0:
            raise SkySieveError("scenes and validation_scenes must be positive, and first_round not negative")
        if not 16 <= self.crop <= SIDE or self.crop % STRIDE:
            raise SkySieveError(f"crop must be a multiple of {STRIDE} from 16 to {SIDE}, not {self.crop}")
        simulated = tuple(vars(self.shares).values())
        if not all(
            0 <= share <= 1 for share in (*simulated, sum(simulated), self.real_share, self.notable_share)
        ):
            raise SkySieveError("each share must be from 0 to 1, and so must the sum of those in `shares`")

    @property
    def learns_from(self) -> str | None:
        """Return what the folders given as --data must hold, or None if training can do without."""
        return "your cameras' frames" if self.needs_real else None

    def fitted_to(self, *paths: Path) -> "Data":
        return replace(self, folders=tuple(map(str, paths)), fingerprint=_fingerprint(read_sets(paths)))


class Task(BaseTask):
    purpose = POINTS_AND_STREAKS

    def pretraining(self) -> Recipe | None:
        """Return the first round of training, whose false alarms the second round learns from."""
        recipe = self.recipe
        if not recipe.data.first_round:
            return None
        steps = min(recipe.data.first_round, recipe.train.steps)
        return replace(
            recipe,
            data=replace(recipe.data, first_round=0),
            train=replace(recipe.train, steps=steps, optimizer="adamw", frozen_norms=False),
            weights=Weights(),
            seed=recipe.seed + _FIRST_ROUND_SEED,
        )

    def batches(
        self, schedule: Schedule, first_step: int, device: torch.device
    ) -> Iterator[tuple[Tensor, tuple[Tensor, Tensor]]]:
        recipe, data = self.recipe, self.recipe.data
        examples = SkyExamples(
            count=Pool.size_at(schedule.steps, data.scenes),
            seed=recipe.seed,
            shares=data.shares,
            conditioner=recipe.conditioner,
            real=self._real_sets(),
            real_share=data.real_share,
        )
        pool, side = Pool(_Mined(examples, self.earlier_network), device), data.crop // STRIDE
        cells, points, streaks, notable = pool.parts
        for step in range(first_step, schedule.steps):
            rng = np.random.default_rng((recipe.seed, step))
            crops = []
            for scene in rng.integers(pool.fill(step), size=schedule.batch).tolist():
                top, left = _corner(rng, notable[scene], side, data.notable_share)
                parts = ((cells, _POOLING), (points, _POOLING), (streaks, 1))
                crops.append(
                    [
                        part[scene, :, k * top : k * (top + side), k * left : k * (left + side)]
                        for part, k in parts
                    ]
                )
            inputs, point_labels, streak_labels = map(torch.stack, zip(*crops, strict=True))
            yield inputs.to(torch.float32, memory_format=torch.channels_last), (point_labels, streak_labels)

    def loss(self, outputs: tuple[Tensor, Tensor], labels: tuple[Tensor, Tensor]) -> Tensor:
        points = heat_loss(outputs[0], labels[0], OFFSET_UNIT, _POINT_WEIGHTS[0]) / _POINT_WEIGHTS[1]
        return points + heat_loss(outputs[1], labels[1], PIECE_UNIT, _STREAK_WEIGHTS[0]) / _STREAK_WEIGHTS[1]

    def validate(self, finder: Finder) -> Calibration:
        """Return the thresholds at which the whole pipeline gives few false rows, and the card's entries."""
        assert isinstance(finder, BundleFinder)
        real = self._real_sets()
        # The pipeline is not closed, as the engine is the caller's.
        engine = EngineChoice("cpu", lambda bundle: finder.runner)
        pipeline = Pipeline(Config(finder.bundle, engine, threshold=DEEP_THRESHOLD))
        found = Validation.run(pipeline, self.recipe.data.validation_scenes, real)
        thresholds = found.threshold(Kind.POINT), found.threshold(Kind.STREAK)
        sources = ["scenes from SkySieve's own simulator"]
        sources += [f"{len(each.training)} real frames of the set {each.name!r}" for each in real]
        return Calibration(
            thresholds,
            {"trained_on": ", and ".join(sources), "validation": found.summary(thresholds)},
            found.slope(),
        )

    def _real_sets(self) -> list[RealSet]:
        data = self.recipe.data
        sets = read_sets([Path(folder) for folder in data.folders])
        if _fingerprint(sets) != data.fingerprint:
            given = ", ".join(data.folders) or "no --data"
            raise SkySieveError(f"{given}: these are not the frames that {self.recipe.name} was trained on")
        return sets


def _fingerprint(sets: list[RealSet]) -> str:
    digests = "".join(each.digest for each in sets)
    return hashlib.sha256(digests.encode()).hexdigest()[:16] if sets else ""


def _corner(rng: np.random.Generator, notable: Tensor, side: int, share: float) -> list[int]:
    """Return a crop's top and left, in streak cells. A `share` of crops hold a notable cell."""
    last = len(notable) - side
    if rng.random() < share and len(places := notable.nonzero().cpu().numpy()):
        corner = places[rng.integers(len(places))] - rng.integers(side // 4, side - side // 4, 2)
    else:  # the range overhangs, or a tile's edges would seldom be seen
        corner = rng.integers(-side // 4, last + side // 4 + 1, 2)
    return list(corner.clip(0, last).tolist())


@dataclass(frozen=True)
class _Mined:
    """Examples in which the worst false alarms of `network`, if there is one, are notable too."""

    examples: SkyExamples
    network: nn.Module | None

    def __len__(self) -> int:
        return len(self.examples)

    @torch.no_grad()
    def __getitem__(self, index: int) -> Example:
        example = self.examples[index]
        if self.network is None:
            return example
        outputs = self.network(
            torch.from_numpy(example.cells)[None].to(torch.float32, memory_format=torch.channels_last)
        )
        alarms = []
        for output, labels in zip(outputs, (example.points, example.streaks), strict=True):
            # A cell beside a target may well fire.
            near_target = functional.max_pool2d(torch.from_numpy(labels[:1] != 0).float(), 3, 1, 1)
            logits = torch.where(near_target > 0, -torch.inf, output[0, :1])
            alarms.append(functional.adaptive_max_pool2d(logits, example.notable.shape)[0])
        worst = torch.maximum(*alarms)
        least = max(_ALARM_LOGIT, worst.flatten().topk(_MOST_ALARMS + 1).values[-1].item())
        return example._replace(notable=example.notable | (worst > least).numpy())
