"""Checks the errors that rows state against their true misses, on simulated scenes."""

import numpy as np

from ..host.detector import Detector
from ..host.imaging.geometry import Floats, from_columns
from .scoring import MATCH_DISTANCE
from .simulator import simulate

_ERRORS = 0x7A16  # the first word of a seed, as in examples.py
_MOST_TURN = 0.15  # radians
_CROWDING = 0.2


def position_errors(task: str, frames: int, seed: int) -> tuple[Floats, Floats]:
    """Return the true misses and the stated errors of the default detector's rows, in pixels.

    Each has a row of along and across the track, for each target of the `task` that lies whole in its frame.
    """
    mixes = ("paper", "camera", "sidereal")[: 3 if task == "streaks" else 2]
    rows = []
    with Detector() as detector:
        for index in range(frames):
            scene = simulate(
                (_ERRORS, seed, index), mix=mixes[index % len(mixes)], task=task, crowding=_CROWDING
            )
            ends = scene.targets[:, :4]
            whole = (ends.min(axis=1) > 0) & (ends.max(axis=1) < len(scene.pixels) - 1)
            starts, stops = from_columns(ends[whole]).T
            directions = np.exp(1j * np.angle(stops - starts))
            for found in detector.detect(scene.pixels):
                misses = (complex(found.x, found.y) - (starts + stops) / 2) / directions
                on_it = (np.abs(misses.imag) < MATCH_DISTANCE) & (
                    np.abs(misses.real) < np.abs(stops - starts) / 2 + MATCH_DISTANCE
                )
                if found.kind == "streak":
                    span = complex(found.x - (found.x1 or 0), found.y - (found.y1 or 0))
                    on_it &= np.abs(np.sin(np.angle(span / directions))) < _MOST_TURN
                if f"{found.kind}s" == task and not found.cut and on_it.any():
                    miss = misses[on_it][np.abs(misses[on_it]).argmin()]
                    rows.append((abs(miss.real), abs(miss.imag), found.along_error, found.across_error))
    table = np.array(rows, float).reshape(-1, 4)
    return table[:, :2], table[:, 2:]
