"""What a detector finds in a frame."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Detection:
    """Pixel centres are whole numbers from 0: x the column, y the row as stored. `score` is in 0..1.

    `x1` to `y2` are a streak's ends or a box's outer edges. A streak that is `cut` leaves the frame, so
    its `x` and `y` are only the middle of what shows. `flux` is in the image's own units, less the sky,
    and `snr` is the flux over its error; a box has neither. One that is not `sure` is under the model's
    threshold, and counts only if a Linker gives it a `track`.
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
    flux: float | None = None
    snr: float | None = None
    sure: bool = True
    track: int | None = None


class Detections(list[Detection]):
    """A frame's detections, best first. `dropped` counts the events that an overflowing buffer lost.

    `stars` is "points" or "trails", or None if they were not judged. `notes` are lines for the user,
    which stay the same from frame to frame while their cause does.
    """

    def __init__(
        self,
        detections: Iterable[Detection] = (),
        dropped: int = 0,
        notes: Iterable[str] = (),
        stars: str | None = None,
    ) -> None:
        super().__init__(detections)
        self.dropped, self.notes, self.stars = dropped, list(notes), stars

    def with_only(self, detections: Iterable[Detection]) -> "Detections":
        return Detections(detections, self.dropped, self.notes, self.stars)
