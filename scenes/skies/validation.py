"""Scores a model of points and streaks on held-back frames, and sets its thresholds by its false rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from ...host.detections import Detections, Kind
from ...host.imaging.geometry import Floats
from ...host.io import Frame
from ...host.pipeline import Pipeline
from ..evaluation import DEEP_THRESHOLD, match_frames
from ..examples import SIDE, validation_scenes
from ..scoring import Matches
from ..trail_scoring import score_trails
from .exposure import Pixels
from .real import RealSet
from .simulated import empty_frame

_VALIDATION = 0x7A14
#: Each head may give this many false rows in an empty frame.
FALSE_ROWS = 0.1
#: How the threshold must rise with a frame's area is measured between that rate and this many times it.
_SLOPE_RANGE = 5


@dataclass(frozen=True)
class Validation:
    """The pipeline's rows on `empty` simulated frames, the `paper` mix, and `real` frames with `trails`."""

    empty: list[Detections]
    paper: dict[str, Matches]
    real: list[Detections]
    trails: list[Floats]

    @classmethod
    def run(cls, pipeline: Pipeline, count: int, sets: Sequence[RealSet]) -> "Validation":
        """Search `count` frames of each simulated kind, and the real frames that were held back."""

        def rows(frames: Iterable[Pixels]) -> list[Detections]:
            return [record.listed() for record in pipeline.run(map(Frame.from_array, frames))]

        empty = rows(
            empty_frame(np.random.default_rng((_VALIDATION, index)), (SIDE, SIDE), trailed=index % 2 == 0)
            for index in range(2 * count)
        )
        paper = {}
        for task in ("points", "streaks"):
            scenes = validation_scenes("paper", count, task)
            paper[task] = match_frames(
                rows(each.pixels for each in scenes), [each.targets for each in scenes], None
            )
        held = [frame for each in sets for frame in each.validation]
        trails = [frame.targets * (1, 1, 1, 1, 0) for frame in held]
        return cls(empty, paper, rows(frame.pixels for frame in held), trails)

    def threshold(self, kind: Kind) -> tuple[float, float]:
        """Return the threshold for one kind of row, and the rise of its logit for each e-fold of area."""
        scores = [row.score for rows in self.empty for row in rows if row.kind is kind]
        ranked = np.append(np.sort(scores)[::-1], DEEP_THRESHOLD).clip(max=0.999)
        allowed = (np.array([1, _SLOPE_RANGE]) * FALSE_ROWS * len(self.empty)).astype(int)
        strict, lax = ranked[allowed.clip(max=len(scores))]
        return float(strict), round(float(logit(strict) - logit(lax)) / math.log(_SLOPE_RANGE), 3)

    def summary(self, thresholds: Sequence[float]) -> dict[str, Any]:
        figures: dict[str, Any] = {f"paper {task}": matches.summary() for task, matches in self.paper.items()}
        if self.real:
            least = dict(zip((Kind.POINT, Kind.STREAK), thresholds, strict=True))
            listed = [[row for row in rows if row.score >= least[Kind(row.kind)]] for rows in self.real]
            figures["real"] = {"frames": len(listed), **score_trails(listed, self.trails)}
        return figures
