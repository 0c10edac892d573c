"""Runs a detector over frames with known targets, and scores it."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.detections import Detections
from ..host.errors import SkySieveError
from ..host.finder import BundleFinder, open_finder
from ..host.frames import Frame, read_frames
from ..host.points import Points
from .labelled import read_set
from .mixes import TARGET_LENGTHS
from .scoring import Matches, match

#: Low enough to draw the whole precision-recall curve.
DEEP_THRESHOLD = 0.02
_LONGEST_POINT = TARGET_LENGTHS["points"][1] + 0.01  # truth files round their coordinates


def match_frames(found: Iterable[Detections], targets: Sequence[NDArray[np.float64]], finds: str) -> Matches:
    """A model that `finds` points or streaks may find or miss the other kind: they are too faint to count."""
    pairs: list[tuple[Points, NDArray[np.float64]]] = []
    for detections, truth in zip(found, targets, strict=True):
        if detections.dropped:
            raise SkySieveError(
                f"frame {len(pairs)} overflowed the event buffer, so its score would be wrong"
            )
        rows = [(d.x, d.y, d.score, d.x1, d.y1, d.x2, d.y2) for d in detections]
        counted = truth.copy()
        is_point = np.hypot(*(truth[:, 2:4] - truth[:, :2]).T) <= _LONGEST_POINT
        counted[is_point != (finds == "points"), 4] = 0
        pairs.append((np.array(rows, np.float64).reshape(-1, 7), counted))
    return match(pairs)


def evaluate(path: Path, model: str | None, *, engine: str | None, threshold: float | None) -> dict[str, Any]:
    with closing(open_finder(model, engine=engine, threshold=threshold)) as finder:
        frames = read_set(path)
        threshold, finder.threshold = finder.threshold, min(finder.threshold, DEEP_THRESHOLD)
        found = finder.find_many(only_frame(frame.path).pixels for frame in frames)
        matches = match_frames(found, [frame.targets for frame in frames], finder.finds)
    return {
        "model": finder.name,
        "bundle_hash": finder.bundle.hash if isinstance(finder, BundleFinder) else None,
        "engine": finder.engine,
        "data": str(path),
        **matches.summary(),
        "threshold": threshold,
        "recall_at_threshold": matches.recall(threshold),
        "false_alarms_per_frame_at_threshold": matches.false_alarms_per_frame(threshold),
    }


def only_frame(path: Path) -> Frame:
    frames = read_frames(path)
    first = next(frames)
    if next(frames, None):
        raise SkySieveError(f"{path}: it holds several frames, and its labels do not say which they are for")
    return first
