"""What is done to each frame, wherever it is done: here, in another process or on a cluster."""

import argparse
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..astrometry.shared_wcs import Turns
from ..detections import Detections
from ..detector import Detector
from ..errors import SkySieveError
from ..io import Frame, read_frames
from ..io.headers.timing import Clock
from ..writers.preview import marked_png
from ..writers.report import Report, make_report

Found = tuple[Frame, Detections]


@dataclass(frozen=True)
class Work:
    """Relative paths start from `base`. `pictures` says whether each frame gets a preview."""

    model: str | None
    detector_options: dict[str, Any]
    dark: Path | None
    link: bool
    clock: Clock
    pictures: bool
    base: Path = field(default_factory=Path.cwd)

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> "Work":
        names = ("engine", "threshold", "scale", "device", "stars")
        clock = Clock(
            options.time_offset,
            options.row_time,
            options.exposure,
            options.stamp,
            options.utc_offset,
            options.trust_clock,
        )
        detector_options = {name: getattr(options, name) for name in names}
        return cls(options.model, detector_options, options.dark, options.link, clock, bool(options.preview))

    def report(self, frame: Frame, detections: Detections, *, boxes: bool) -> Report:
        report = make_report(frame, detections, self.clock)
        return (
            replace(report, picture=marked_png(frame, detections, colour=boxes)) if self.pictures else report
        )


class FrameDetector:
    """A Detector that keeps each frame with its detections."""

    def __init__(self, work: Work) -> None:
        dark = _mean_frame(work.dark, work.base) if work.dark else None
        self._dark_shape = None if dark is None else dark.shape[:2]
        elsewhere = work.model and work.base != Path.cwd() and (work.base / work.model).exists()
        model = work.base / work.model if work.model and elsewhere else work.model
        self._detector = Detector(model, dark=dark, link=work.link, **work.detector_options)
        self._turns = Turns(work.clock)
        self.description, self.classes = self._detector.description, self._detector.classes
        self.models, self.frame_maker = self._detector.models, self._detector.frame_maker

    def detect(self, frames: Iterable[Frame], on_error: Callable[[SkySieveError], None]) -> Iterator[Found]:
        in_flight: deque[Frame] = deque()

        def images() -> Iterator[NDArray[Any]]:
            for frame in frames:
                if self._dark_shape in (None, frame.header.shape):
                    in_flight.append(frame)
                    yield frame.image
                else:
                    sizes = (
                        "{1}x{0}".format(*shape) for shape in (frame.header.shape, self._dark_shape or ())
                    )
                    on_error(
                        SkySieveError(f"{frame.path}: " + "it is {}, but the dark frame is {}".format(*sizes))
                    )

        for detections in self._detector.detect_many(images()):
            frame = in_flight.popleft()
            yield frame if self.classes else replace(frame, turn=self._turns.of(frame)), detections

    def close(self) -> None:
        self._detector.close()


def _mean_frame(path: Path, base: Path) -> NDArray[Any]:
    """A dark may be a cube or a video of several."""
    frames = read_frames(path, base=base)
    total, count = next(frames).image, 1
    for frame in frames:
        if frame.header.sensor or frame.image.shape != total.shape:
            raise SkySieveError(f"{path}: a dark must be of one sensor, and this has several")
        total, count = np.add(total, frame.image, dtype=np.float32), count + 1
    return total if count == 1 else total / count
