"""What a detector finds in a frame."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Detection:
    """Pixel centres are whole numbers from 0: x the column, y the row as stored. `score` is in 0..1.

    `x1` to `y2` are a streak's ends or a box's outer edges. A streak that is `cut` leaves the frame, so
    its `x` and `y` are only the middle of what shows.
    """

    kind: str
    x: float
    y: float
    score: float
    x1: float | None = None
    y1: float | None = None
    x2: float | None = None
    y2: float | None = None
    cut: bool = False


class Detections(list[Detection]):
    """A frame's detections, best first. `dropped` counts the events that an overflowing buffer lost."""

    def __init__(self, detections: Iterable[Detection] = (), dropped: int = 0) -> None:
        super().__init__(detections)
        self.dropped = dropped
