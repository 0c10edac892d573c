"""Frames that come with no file: they are numbered as they come, and stamped with when they came."""

import zlib
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..io import Frame
from ..io.headers.cards import Card
from ..io.headers.header import Header
from ..io.headers.stamps import ARRIVAL, UNSYNCHRONISED
from ..io.live.clock import is_synchronised
from .progress import Progress
from .threads import Inbox


class Arrivals:
    """Numbers go on from an earlier run's `marks`. A start with the same frame as that run is a replay.

    A mark is the first frame's checksum and number, and the frame's own number.
    """

    def __init__(self, name: Path, marks: Iterable[Sequence[int]], progress: Progress, *, drop: bool) -> None:
        self._name, self._progress, self._drop = name, progress, drop
        last: Sequence[int] = next(iter(deque(marks, maxlen=1)), (-1, 0, -1))
        self._earlier_checksum, self._earlier_first, self._last_done = last
        self._start: tuple[int, int] | None = None
        self._index = self._last_done + 1

    def add(self, inbox: Inbox, image: NDArray[Any], arrived: float) -> None:
        """`arrived` is a Unix time."""
        if not self._start:
            checksum = zlib.crc32(image.tobytes())
            if checksum == self._earlier_checksum:
                self._index = self._earlier_first
                self._progress.say(
                    f"{self._name}: the same frames as before; passing over those already done"
                )
            self._start = checksum, self._index
        index, self._index = self._index, self._index + 1
        if index <= self._last_done:
            return
        stamp = Card(
            ARRIVAL, datetime.fromtimestamp(arrived, timezone.utc).isoformat(timespec="microseconds")
        )
        doubt = {} if is_synchronised() else {UNSYNCHRONISED: Card(UNSYNCHRONISED, "True")}
        header = Header((image.shape[0], image.shape[1]), {ARRIVAL: stamp, **doubt})
        frame = Frame(self._name, index, image, header, (*self._start, index))
        if not self._drop:
            inbox.put(frame, image.nbytes)
        elif not inbox.offer(frame, image.nbytes) and not inbox.closed:
            self._progress.drop("they come faster than they can be searched")

    def miss(self, cause: str, count: int = 1) -> None:
        """A dropped frame keeps its number."""
        self._index += count
        self._progress.drop(cause, count)
