"""A model's figures on a bench, each with its 95% interval from resampling the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ...host.detections import Detections
from ...host.imaging.geometry import Floats
from ...scenes.evaluation import match_frames
from ...scenes.overhead.scoring import match_boxes
from ...scenes.scoring import Matches, pool
from .benches import Bench

_RESAMPLINGS = 400
_SNR_EDGES = (2, 3, 4, 5, 7, 10, 20, 50, 200)
_RECALLS = np.linspace(0, 1, 101)
_FIGURES = ("ap", "recall", "recall_snr_3_to_5", "median_error_px_snr_5_up")


@dataclass(frozen=True)
class Estimate:
    """A value and its bootstrap `samples`.

    The draws depend only on the number of frames, so differences are paired.
    """

    value: float
    samples: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.samples - other.samples)

    def figure(self) -> dict[str, float | None]:
        """Return the value and its 95% interval. A single frame has no spread, so it gives no interval."""
        known = self.samples[~np.isnan(self.samples)]
        low, high = np.percentile(known, [2.5, 97.5]).tolist() if len(known) else (None, None)
        return {"value": self.value, "low": low, "high": high}


@dataclass(frozen=True)
class Score:
    """A model's score. `threshold` is the working point: 1 false alarm a frame, or for boxes the best F1."""

    ap: Estimate
    threshold: float
    figures: dict[str, Any]


def draws(frames: int) -> list[list[int]]:
    return np.random.default_rng(0).integers(frames, size=(_RESAMPLINGS * (frames > 1), frames)).tolist()


def score(bench: Bench, found: Sequence[Detections]) -> Score | None:
    """Return the score on the bench's frames, or None if there is nothing to find.

    The bench may have fewer frames than were run.
    """
    if bench.truths is None:
        return None
    found = found[: len(bench)]
    if bench.finds == "boxes":
        return _score_boxes(bench, bench.truths, found)
    parts = [
        match_frames([each], [truth], bench.finds) for each, truth in zip(found, bench.truths, strict=True)
    ]
    matches = pool(parts)
    if not len(matches.target_snrs):
        return None
    summary, drawn = (
        matches.summary(),
        [pool([parts[i] for i in draw]).summary() for draw in draws(len(parts))],
    )
    estimates = {
        key: Estimate(value, np.array([each[key] for each in drawn], np.float64))
        for key in _FIGURES
        if (value := summary[key]) is not None
    }
    threshold = matches.threshold_for(1)
    figures = {
        **{key: estimates[key].figure() if key in estimates else None for key in _FIGURES},
        "targets": len(matches.target_snrs),
        "precision_recall": _precision_recall(matches.hits, len(matches.target_snrs)),
        **_against_snr(matches, threshold),
    }
    return Score(estimates["ap"], threshold, figures)


def _score_boxes(bench: Bench, truths: Sequence[Any], found: Sequence[Detections]) -> Score | None:
    matches = match_boxes(found, truths, bench.classes)
    targets = int(matches.objects.sum())
    if not targets:
        return None
    ap = Estimate(matches.mean_average_precision(), matches.resampled() if len(bench) > 1 else np.empty(0))
    figures = {
        "ap": ap.figure(),
        "class_ap": matches.average_precisions(),
        "targets": targets,
        "precision_recall": _precision_recall(matches.hits, targets),
    }
    return Score(ap, matches.best_threshold(), figures)


def _precision_recall(hits: Any, targets: int) -> list[list[float]]:
    """Return the best precision at each recall that is reached, in steps of 0.01."""
    found = np.cumsum(hits)
    precision = np.maximum.accumulate((found / np.arange(1, len(hits) + 1))[::-1])[::-1]
    places = np.searchsorted(found, _RECALLS * targets)
    reached = places < len(hits)
    return np.column_stack([_RECALLS[reached], precision[places[reached]]]).round(4).tolist()


def _against_snr(matches: Matches, threshold: float) -> dict[str, list[list[float]]]:
    recalls, errors = [], []
    for low, high in pairwise(_SNR_EDGES):
        middle, recall = round((low * high) ** 0.5, 2), matches.recall(threshold, low, high)
        own = (matches.snrs >= low) & (matches.snrs < high) & (matches.scores >= threshold)
        if recall is not None:
            recalls.append([middle, round(recall, 4)])
        if own.sum() >= 5:
            errors.append([middle, round(float(np.median(matches.errors[own])), 4)])
    return {"recall_by_snr": recalls, "error_by_snr": errors}
