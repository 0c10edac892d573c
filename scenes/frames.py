"""What scoring needs of any labelled frame: that it is one frame, and that all it holds was reported."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..host.detections import Detections
from ..host.errors import SkySieveError
from ..host.frames import Frame, read_frames


def only_frame(path: Path) -> Frame:
    frames = read_frames(path)
    first = next(frames)
    if next(frames, None):
        raise SkySieveError(f"{path}: it holds several frames, and its labels do not say which they are for")
    return first


def complete(found: Iterable[Detections]) -> Iterator[Detections]:
    for index, detections in enumerate(found):
        if detections.dropped:
            raise SkySieveError(f"frame {index} overflowed the event buffer, so its score would be wrong")
        yield detections
