"""PASCAL VOC's average precision, at IoU 0.5 and over all points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...host.detections import Detections
from ...host.imaging.geometry import Floats
from ...host.inference.decode.boxes import areas, overlaps
from ..frames import complete
from ..scoring import average_precision
from .labels import Boxes

_HIT = 0.5  # IoU
_PAIRS_AT_ONCE = 1 << 20
_RESAMPLINGS = 1000


@dataclass(frozen=True)
class BoxMatches:
    """The detections of a set, best first. `objects` counts its labels, by image and class."""

    classes: Sequence[str]
    images: NDArray[np.int64]
    kinds: NDArray[np.int64]
    scores: Floats
    hits: NDArray[np.bool_]
    objects: NDArray[np.int64]

    def average_precisions(self, repeats: NDArray[np.int64] | None = None) -> dict[str, float]:
        """Return the AP of each class that has an object, with each image counted `repeats` times."""
        repeats = np.ones(len(self.objects), np.int64) if repeats is None else repeats
        figures = {}
        for kind, total in enumerate(repeats @ self.objects):
            if total:
                own = self.kinds == kind
                figures[self.classes[kind]] = average_precision(
                    self.scores[own], self.hits[own], total, repeats[self.images[own]]
                )
        return figures

    def mean_average_precision(self, repeats: NDArray[np.int64] | None = None) -> float:
        figures = self.average_precisions(repeats)
        return sum(figures.values()) / max(len(figures), 1)

    def resampled(self) -> Floats:
        """Return the mAP of bootstrap resamplings of the images. Sets of one size get the same draws."""
        count = len(self.objects)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLINGS)
        return np.array([self.mean_average_precision(draw) for draw in draws if (draw @ self.objects).any()])

    def best_threshold(self) -> float:
        """Return the middle of the thresholds whose F1 is within 0.01 of the peak, which is noisy."""
        if not self.hits.any():
            return 0.5
        f1 = 2 * self.hits.cumsum() / (np.arange(1, len(self.hits) + 1) + self.objects.sum())
        good = np.flatnonzero(f1 >= f1.max() - 0.01)
        return float(self.scores[good[0]] + np.append(self.scores, 0)[good[-1] + 1]) / 2

    def summary(self, threshold: float) -> dict[str, Any]:
        reported = self.hits[self.scores >= threshold]
        return {
            "images": len(self.objects),
            "objects": dict(zip(self.classes, self.objects.sum(axis=0).tolist(), strict=True)),
            "map": self.mean_average_precision(),
            "map_interval_95": np.percentile(self.resampled(), [2.5, 97.5]).tolist(),
            "ap": self.average_precisions(),
            "threshold": threshold,
            "recall_at_threshold": float(reported.sum() / self.objects.sum()),
            "precision_at_threshold": float(reported.mean()) if len(reported) else None,
        }


def match_boxes(found: Iterable[Detections], truths: Sequence[Boxes], classes: Sequence[str]) -> BoxMatches:
    """Match each image's detections with its labels.

    A detection hits the label of its class that it overlaps most, unless a better one has. One that hits
    nothing and lies mostly within a crowd is left out, as in COCO.
    """
    rows = [np.empty((0, 4))]
    for image, (detections, truth) in enumerate(zip(complete(found), truths, strict=True)):
        for kind, name in enumerate(classes):
            own = np.array([(d.score, d.x1, d.y1, d.x2, d.y2) for d in detections if d.kind == name]).reshape(
                -1, 5
            )
            own = own[np.argsort(-own[:, 0], kind="stable")]
            labels, crowds = truth.edges[truth.kinds == kind], truth.crowds[truth.kinds == kind]
            hits = _hits(own[:, 1:], labels[~crowds])
            counted = hits | ~_within(own[:, 1:], labels[crowds])
            rows.append(np.column_stack(np.broadcast_arrays(image, kind, own[:, 0], hits))[counted])
    table = np.concatenate(rows)
    images, kinds, scores, hit = table[np.argsort(-table[:, 2], kind="stable")].T
    objects = np.array([np.bincount(truth.kinds[~truth.crowds], minlength=len(classes)) for truth in truths])
    return BoxMatches(classes, images.astype(np.int64), kinds.astype(np.int64), scores, hit > 0, objects)


def _hits(boxes: Floats, labels: Floats) -> NDArray[np.bool_]:
    hits = np.zeros(len(boxes), bool)
    if len(boxes) and len(labels):
        parts = np.array_split(boxes, len(boxes) * len(labels) // _PAIRS_AT_ONCE + 1)
        nearest = np.concatenate([overlaps(part[:, None], labels).argmax(axis=1) for part in parts])
        close = np.flatnonzero(overlaps(boxes, labels[nearest]) >= _HIT)
        hits[close[np.unique(nearest[close], return_index=True)[1]]] = True
    return hits


def _within(boxes: Floats, regions: Floats) -> NDArray[np.bool_]:
    inside = boxes[:, None].clip(np.tile(regions[:, :2], 2), np.tile(regions[:, 2:], 2))
    return np.asarray((areas(inside) >= _HIT * areas(boxes)[:, None]).any(axis=1))
