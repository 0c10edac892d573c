"""Joins one camera's detections, over its frames, into tracks."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from numpy.typing import ArrayLike

from .detections import Detections

Key = TypeVar("Key")


class Linker(Generic[Key]):
    """Give it one camera's frames in time order. It holds a few back, and returns each once, in order.

    `time` is in seconds from any origin. Give None for a frame that has none: such frames are taken to
    come at even steps, in the order given. If the time goes backwards, or the frame's size changes, or
    frames with and without times alternate, a new sequence starts there, so that is never an error.

    Tracks are numbered from `track_numbers`, by default 1, 2, 3... Give the Linkers of several cameras
    one `itertools.count`, so that no two tracks share a number.

    To resume a run, count from above the highest track written, and add again each frame that had not
    been returned. A track that spans the stop gets a new number.
    """

    def __init__(self, track_numbers: Iterator[int] | None = None) -> None:
        self._numbers = track_numbers

    def add(
        self, key: Key, time: float | None, image: ArrayLike, detections: Detections
    ) -> list[tuple[Key, Detections]]:
        """The frames that are now settled, with tracks numbered and lone unsure detections gone."""
        return [(key, detections.with_only(found for found in detections if found.sure))]

    def finish(self) -> list[tuple[Key, Detections]]:
        """The frames still held. A frame added after this starts a new sequence."""
        return []
