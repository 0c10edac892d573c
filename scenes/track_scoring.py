"""Scores tracks against the objects that they should follow. docs/results.md gives the rule."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..host.detections import Detections
from ..host.imaging.geometry import Floats, Indices, from_columns
from .scoring import MATCH_DISTANCE

#: An object counts if it shows in this many frames, as no track has fewer.
_LEAST_FRAMES = 3


def score_tracks(
    found: Sequence[Detections], targets: Sequence[Floats], identities: Sequence[Indices]
) -> dict[str, Any]:
    """Return how many objects are tracked or split, and how many tracks and rows follow none.

    Each frame has its `targets`, as rows that start with x1, y1, x2 and y2, and their `identities`.
    """
    shown = Counter(np.concatenate([np.zeros(0, int), *identities]).tolist())
    hits: defaultdict[int, Counter[int | None]] = defaultdict(Counter)
    for rows, truth, numbers in zip(found, targets, identities, strict=True):
        ends = from_columns(truth[:, :4])
        for row in (row for row in rows if row.track):
            distances = (
                np.abs(ends.mean(axis=1) - complex(row.x, row.y)) - np.abs(ends[:, 1] - ends[:, 0]) / 2
            )
            is_hit = distances.min(initial=np.inf) <= MATCH_DISTANCE
            hits[row.track or 0][int(numbers[distances.argmin()]) if is_hit else None] += 1
    followers: defaultdict[int | None, list[int]] = defaultdict(list)
    for counts in hits.values():
        ((identity, count),) = counts.most_common(1)
        followers[identity].append(count)
    objects = [identity for identity, frames in shown.items() if frames >= _LEAST_FRAMES]
    return {
        "objects": len(objects),
        "tracked": sum(sum(followers[identity]) >= shown[identity] / 2 for identity in objects),
        "split": sum(len(followers[identity]) > 1 for identity in objects),
        "tracks": len(hits),
        "false_tracks": len(followers[None]),
        "false_rows_per_frame": sum(counts[None] for counts in hits.values()) / max(len(found), 1),
    }
