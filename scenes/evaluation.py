"""Runs a detector over frames with known targets, and scores it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.detections import Detections
from ..host.errors import SkySieveError
from ..host.inference.decode.points import Points
from ..host.inference.finder import BundleFinder, Finder, open_finder
from .frames import complete, only_frame
from .labelled import read_set
from .mixes import TARGET_LENGTHS
from .overhead.labels import class_key
from .overhead.scoring import match_boxes
from .overhead.sets import read_box_set, read_rgb
from .scoring import Matches, match

#: Low enough to draw the whole precision-recall curve.
DEEP_THRESHOLD = 0.02
_LONGEST_POINT = TARGET_LENGTHS["points"][1] + 0.01  # truth files round their coordinates


def match_frames(found: Iterable[Detections], targets: Sequence[NDArray[np.float64]], finds: str) -> Matches:
    """A model that `finds` points or streaks may find or miss the other kind: they are too faint to count."""
    pairs: list[tuple[Points, NDArray[np.float64]]] = []
    for detections, truth in zip(complete(found), targets, strict=True):
        rows = [(d.x, d.y, d.score, d.x1, d.y1, d.x2, d.y2) for d in detections]
        counted = truth.copy()
        is_point = np.hypot(*(truth[:, 2:4] - truth[:, :2]).T) <= _LONGEST_POINT
        counted[is_point != (finds == "points"), 4] = 0
        pairs.append((np.array(rows, np.float64).reshape(-1, 7), counted))
    return match(pairs)


def evaluate(
    path: Path,
    model: str | None,
    *,
    engine: str | None,
    threshold: float | None,
    scale: float | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Return the figures of `model` on the labelled set at `path`, ready to print as JSON."""
    with closing(
        open_finder(model, engine=engine, threshold=threshold, scale=scale, device=device)
    ) as finder:
        threshold, finder.threshold = finder.threshold, min(finder.threshold, DEEP_THRESHOLD)
        bundle = finder.bundle if isinstance(finder, BundleFinder) else None
        if bundle and bundle.picker.classes:
            figures = _box_figures(path, finder, bundle.picker.classes, threshold)
        else:
            figures = _target_figures(path, finder, threshold)
    return {
        "model": finder.name,
        "bundle_hash": bundle.hash if bundle else None,
        "engine": finder.engine,
        "data": str(path),
        **figures,
    }


def _target_figures(path: Path, finder: Finder, threshold: float) -> dict[str, Any]:
    frames = read_set(path)
    found = finder.find_many(only_frame(frame.path).pixels for frame in frames)
    matches = match_frames(found, [frame.targets for frame in frames], finder.finds)
    return {
        **matches.summary(),
        "threshold": threshold,
        "recall_at_threshold": matches.recall(threshold),
        "false_alarms_per_frame_at_threshold": matches.false_alarms_per_frame(threshold),
    }


def _box_figures(path: Path, finder: Finder, classes: Sequence[str], threshold: float) -> dict[str, Any]:
    labelled = read_box_set(path, training=False)
    truths = [image.boxes(classes) for image in labelled.images]
    kinds = {label.kind for image in labelled.images for label in image.labels}
    if all(truth.crowds.all() for truth in truths):
        raise SkySieveError(
            f"{path}: {finder.name} finds {', '.join(classes)}, "
            f"but the labels are of {', '.join(sorted(kinds)) or 'nothing'}"
        )
    found = list(finder.find_many(map(read_rgb, labelled.images)))
    matches, scales = match_boxes(found, truths, classes), Counter(boxes.scale for boxes in found)
    unknown = sorted(kind for kind in kinds if class_key(kind) not in map(class_key, classes))
    return {
        "scale": scales.most_common(1)[0][0],
        "images_by_scale": dict(scales),
        "part": labelled.part,
        **matches.summary(threshold),
        "classes_not_scored": unknown,
    }
