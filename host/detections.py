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

    `along_error` and `across_error` are the standard errors of `x` and `y`, in pixels, along a streak and
    across it. A point's are equal. A box has none, and a `cut` streak none along it.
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
    along_error: float | None = None
    across_error: float | None = None


class Detections(list[Detection]):
    """A frame's detections, best first. `dropped` counts the events that an overflowing buffer lost.

    `stars` is "points" or "trails", or None if they were not judged. `notes` are lines for the user,
    which stay the same from frame to frame while their cause does. `unsearched` says why the frame was not
    searched for a kind of satellite. `scale` is the factor by which an overhead image was resampled.
    """

    def __init__(
        self,
        detections: Iterable[Detection] = (),
        dropped: int = 0,
        notes: Iterable[str] = (),
        stars: str | None = None,
        unsearched: Iterable[str] = (),
        scale: float = 1,
    ) -> None:
        super().__init__(detections)
        self.dropped, self.notes, self.stars = dropped, list(notes), stars
        self.unsearched, self.scale = tuple(unsearched), scale

    def with_only(self, detections: Iterable[Detection]) -> "Detections":
        return Detections(detections, self.dropped, self.notes, self.stars, self.unsearched, self.scale)
