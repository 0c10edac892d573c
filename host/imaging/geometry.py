"""Segments, as rows of x1, y1, x2, y2."""

import numpy as np

from ..inference.events import Floats


def frame_crossings(starts: Floats, steps: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """After how many `steps` from its start each line enters the frame, and after how many it leaves."""
    steps = np.where(np.abs(steps) < 1e-9, 1e-9, steps)
    edges = np.array([[-0.5, -0.5], [shape[1] - 0.5, shape[0] - 0.5]])
    crossings = (edges[:, None] - starts) / steps
    return crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)


def clip_segments(segments: Floats, shape: tuple[int, ...]) -> Floats:
    """The part of each that lies in the frame. All must touch it."""
    starts, spans = segments[:, :2], segments[:, 2:] - segments[:, :2]
    return np.hstack([starts + spans * t.clip(0, 1)[:, None] for t in frame_crossings(starts, spans, shape)])
