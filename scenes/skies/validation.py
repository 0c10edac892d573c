"""Scores a model of points and streaks on held-back frames, and sets its thresholds by its false rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from ...host.detections import Detection, Detections, Kind
from ...host.imaging.geometry import Floats
from ...host.io import Frame
from ...host.pipeline import Pipeline
from ..evaluation import DEEP_THRESHOLD, match_frames
from ..examples import SIDE, validation_scenes
from ..mixes import are_points
from ..scoring import MATCH_DISTANCE, Matches
from ..simulator import simulate
from ..trail_scoring import score_trails, trail_hits
from .exposure import Pixels
from .real import RealFrame, RealSet

_VALIDATION = 0x7A14
#: The false rows allowed in 512² pixels: from both heads in a simulated frame, and from each in a real one.
#: That is no empty sky, as it may hold a landscape or a trail that has no label.
_SIMULATED_FALSE_ROWS, _REAL_FALSE_ROWS = 0.1, 0.2
#: A small set is allowed this many in all, or one satellite with no label would blind the model.
_UNLABELLED = 5
#: How a threshold must rise with a frame's area is measured between that rate and this many times it.
_SLOPE_RANGE = 10


@dataclass(frozen=True)
class Validation:
    """The pipeline's rows on `empty` simulated frames, on the `paper` mix, and on the `held` real frames."""

    empty: list[Detections]
    paper: dict[str, Matches]
    real: list[Detections]
    held: list[RealFrame]

    @classmethod
    def run(cls, pipeline: Pipeline, count: int, sets: Sequence[RealSet]) -> "Validation":
        """Search `count` frames of each simulated kind, and the real frames that were held back."""

        def rows(frames: Iterable[Pixels]) -> list[Detections]:
            return [record.listed() for record in pipeline.run(map(Frame.from_array, frames))]

        empty = rows(simulate((_VALIDATION, index), crowding=0).pixels for index in range(2 * count))
        paper = {}
        for task in ("points", "streaks"):
            scenes = validation_scenes("paper", count, task)
            found = rows(each.pixels for each in scenes)
            paper[task] = match_frames(found, [each.targets for each in scenes], None)
        held = [frame for each in sets for frame in each.validation]
        return cls(empty, paper, rows(frame.pixels for frame in held), held)

    def threshold(self, kind: Kind) -> float:
        """Return the threshold for one kind of row, in a frame of 512² pixels."""
        simulated = [row.score for rows in self.empty for row in rows]
        false_rows = (row for pair in zip(self.real, self.held, strict=True) for row in _false_rows(*pair))
        real = [row.score for row in false_rows if row.kind is kind]
        tiles = sum(frame.pixels.size for frame in self.held) / SIDE**2
        return max(
            _passed_by(simulated, _SIMULATED_FALSE_ROWS * len(self.empty)),
            _passed_by(real, max(_REAL_FALSE_ROWS * tiles, _UNLABELLED)),
        )

    def slope(self) -> float:
        """Return the rise in a threshold's logit that keeps false rows as few in e times the area.

        The real frames cannot tell it, as their best false rows are mostly trails that have no label.
        """
        scores = [row.score for rows in self.empty for row in rows]
        allowed = _SIMULATED_FALSE_ROWS * len(self.empty)
        strict, lax = (logit(_passed_by(scores, times * allowed)) for times in (1, _SLOPE_RANGE))
        return round(float(strict - lax) / math.log(_SLOPE_RANGE), 3)

    def summary(self, thresholds: Sequence[float]) -> dict[str, Any]:
        figures: dict[str, Any] = {f"paper {task}": matches.summary() for task, matches in self.paper.items()}
        if self.real:
            least = dict(zip((Kind.POINT, Kind.STREAK), thresholds, strict=True))
            listed = [[row for row in rows if row.score >= least[Kind(row.kind)]] for rows in self.real]
            figures["real"] = {"frames": len(listed), **score_trails(listed, list(map(_lines, self.held)))}
        return figures


def _lines(frame: RealFrame) -> Floats:
    """Return a frame's labelled trails, as `trail_hits` takes them."""
    return np.asarray(frame.targets[~are_points(frame.targets)] * (1, 1, 1, 1, 0))


def _false_rows(rows: Detections, frame: RealFrame) -> list[Detection]:
    points = frame.targets[are_points(frame.targets), :2]
    return [
        row
        for row, hit in zip(rows, trail_hits(rows, _lines(frame)), strict=True)
        if not hit and (np.hypot(*(points - (row.x, row.y)).T) > MATCH_DISTANCE).all()
    ]


def _passed_by(scores: Sequence[float], allowed: float) -> float:
    """Return the highest of the scores but for the `allowed` number, within the range of a threshold."""
    ranked = sorted(scores, reverse=True)[int(allowed) :]
    return min(ranked[0], 0.999) if ranked else DEEP_THRESHOLD
