"""Scores detections against targets. docs/results.md gives the rules."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..host.imaging.geometry import Floats
from ..host.inference.decode.points import Points

MATCH_DISTANCE = 3.0
COUNTED_SNR = 2.0


def average_precision(scores: Floats, hits: NDArray[np.bool_], targets: int, repeats: ArrayLike = 1) -> float:
    """Return the area under the precision-recall curve, with precision made monotone.

    The detections are in falling score, and each counts `repeats` times.
    """
    # Equal scores are one point of the curve, so the order of frames cannot matter.
    ends, counts = np.flatnonzero(np.diff(scores, append=-np.inf)), np.broadcast_to(repeats, hits.shape)
    found = np.cumsum(counts * hits)[ends]
    precision = np.maximum.accumulate((found / np.cumsum(counts)[ends].clip(min=1))[::-1])[::-1]
    return float((precision * np.diff(found, prepend=0)).sum() / targets)


@dataclass(frozen=True)
class Matches:
    """Detections matched with targets, over all frames, best first. A false alarm's SNR and error are NaN.

    A point's error is its distance from the target's midpoint, and a streak's the mean of its two ends'.
    """

    scores: Floats
    snrs: Floats
    errors: Floats
    target_snrs: Floats
    frames: int

    @property
    def hits(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.snrs)

    def average_precision(self) -> float | None:
        targets = len(self.target_snrs)
        return average_precision(self.scores, self.hits, targets) if targets else None

    def threshold_for(self, false_alarms_per_frame: float) -> float:
        """Return the lowest threshold that gives no more false alarms than this."""
        false_scores = self.scores[~self.hits]
        allowed = int(false_alarms_per_frame * self.frames)
        return float(np.nextafter(false_scores[allowed], 2)) if allowed < len(false_scores) else 0.0

    def recall(self, threshold: float, low: float = COUNTED_SNR, high: float = np.inf) -> float | None:
        """Return the share found of the targets with SNR in [low, high), or None if there are none."""
        wanted = np.count_nonzero((self.target_snrs >= low) & (self.target_snrs < high))
        found = np.count_nonzero((self.scores >= threshold) & (self.snrs >= low) & (self.snrs < high))
        return float(found / wanted) if wanted else None

    def false_alarms_per_frame(self, threshold: float) -> float:
        return float(np.count_nonzero(~self.hits & (self.scores >= threshold)) / self.frames)

    def summary(self) -> dict[str, float | None]:
        threshold = self.threshold_for(1)
        errors = self.errors[self.snrs >= 5]
        return {
            "frames": self.frames,
            "targets": len(self.target_snrs),
            "ap": self.average_precision(),
            "recall": self.recall(threshold),
            "recall_snr_3_to_5": self.recall(threshold, 3, 5),
            "median_error_px_snr_5_up": float(np.median(errors)) if len(errors) else None,
            "threshold_for_one_false_alarm": threshold,
        }


def match(frames: Iterable[tuple[Points, Floats]]) -> Matches:
    """Match each frame's rows of x, y, score and any ends with its targets (x1, y1, x2, y2, peak SNR)."""
    return pool([_match_frame(points, targets) for points, targets in frames])


def pool(parts: Collection[Matches]) -> Matches:
    scores, snrs, errors, target_snrs = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("scores", "snrs", "errors", "target_snrs")
    )
    order = np.argsort(-scores, kind="stable")
    return Matches(scores[order], snrs[order], errors[order], target_snrs, sum(part.frames for part in parts))


def _match_frame(points: Points, targets: Floats) -> Matches:
    counted = targets[:, 4] >= COUNTED_SNR
    free = counted.copy()
    starts, spans = targets[:, :2], targets[:, 2:4] - targets[:, :2]
    squared_lengths = np.maximum((spans**2).sum(axis=1), 1e-12)
    rows = []
    for point in points[np.argsort(-points[:, 2], kind="stable")]:
        offsets = point[:2] - starts
        along = ((offsets * spans).sum(axis=1) / squared_lengths).clip(0, 1)
        distances = np.hypot(*(offsets - along[:, None] * spans).T)
        near = distances <= MATCH_DISTANCE
        if (near & free).any():
            hit = np.where(free, distances, np.inf).argmin()
            free[hit] = False
            rows.append((point[2], targets[hit, 4], _error(point, targets[hit, :4].reshape(2, 2))))
        elif not (near & ~counted).any():
            rows.append((point[2], np.nan, np.nan))
    scores, snrs, errors = np.array(rows).reshape(-1, 3).T
    return Matches(scores, snrs, errors, targets[counted, 4], frames=1)


def _error(found: Floats, ends: Floats) -> float:
    if np.isnan(found[3:]).all():
        return float(np.hypot(*(found[:2] - ends.mean(axis=0))))
    return min(float(np.hypot(*(found[3:].reshape(2, 2) - order).T).mean()) for order in (ends, ends[::-1]))
