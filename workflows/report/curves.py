"""Whether a large model has levelled off, judged by its AP after shorter runs."""

from collections.abc import Sequence

#: A model has levelled off if its last fourfold budget changed its AP by less than this.
LEVEL_GAIN = 0.015
#: A curve that is flat under this AP is that of a model which has not begun to learn.
LEAST_AP = 0.05


def last_gain(curve: Sequence[Sequence[float]]) -> float | None:
    """Return the whole run's AP less that of a run a quarter as long, or None if there was none."""
    if len(curve) < 2 or 4 * curve[-2][0] > curve[-1][0]:
        return None
    return curve[-1][1] - curve[-2][1]


def has_levelled_off(curve: Sequence[Sequence[float]]) -> bool:
    gain = last_gain(curve)
    return gain is not None and abs(gain) < LEVEL_GAIN and curve[-1][1] >= LEAST_AP
