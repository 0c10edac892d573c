"""Scores rows against real trails, whose labels give a line but only rough ends."""

from collections.abc import Sequence

import numpy as np

from ..host.detections import Detection
from ..host.imaging.geometry import Floats, from_columns

#: A streak's ends must lie this near a label's line, in pixels, or within half the label's width.
_OFF_LINE = 8.0
_LEAST_COVER = 0.4


def trail_hits(found: Sequence[Detection], trails: Floats) -> list[bool]:
    """Return whether each row, best first, hits a trail that no better row has.

    `trails` has a row of x1, y1, x2, y2 and width for each label. A point hits none.
    """
    starts, stops = from_columns(trails[:, :4]).T
    lengths, free, hits = np.abs(stops - starts), np.ones(len(trails), bool), []
    for row in found:
        ends = from_columns(np.array([[row.x1, row.y1, row.x2, row.y2]], float)).T
        local = (ends - starts) * np.exp(-1j * np.angle(stops - starts))
        on_line = (np.abs(local.imag) <= np.maximum(_OFF_LINE, trails[:, 4] / 2)).all(axis=0)
        covered = np.ptp(local.real.clip(0, lengths), axis=0) >= _LEAST_COVER * lengths
        matched = np.flatnonzero(free & on_line & covered)[:1]
        free[matched] = False
        hits.append(len(matched) > 0)
    return hits


def score_trails(found: Sequence[Sequence[Detection]], trails: Sequence[Floats]) -> dict[str, float]:
    """Return the numbers of labels, rows and hits over all frames, and F1."""
    hits = sum(sum(trail_hits(rows, labels)) for rows, labels in zip(found, trails, strict=True))
    rows, labels = sum(map(len, found)), sum(map(len, trails))
    return {"labels": labels, "rows": rows, "hits": hits, "f1": 2 * hits / max(rows + labels, 1)}
