"""Carries tracks over a restart: the last frames that were written are searched again, and not written."""

from collections import deque
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from ..record import Record
from ..tracking.movers import VIDEO_DELAY
from ..tracking.summaries import Summary

#: So many frames of one file or pipe are replayed, but with no more than so many pixels; or so many files.
REPLAYED_FRAMES, _REPLAYED_PIXELS, REPLAYED_FILES = 2 * VIDEO_DELAY, 1 << 27, 16
#: A replayed row is a track's last written row if it lies within this many pixels of that.
_SAME_PLACE = 3.0


def keep_for_replay(records: deque[Record], record: Record) -> None:
    """Add a frame that was already written to the latest such frames, if it is linked."""
    if record.linked:
        record.replayed = True
        records.append(record)
        height, width = record.frame.header.shape
        while len(records) > min(REPLAYED_FRAMES, _REPLAYED_PIXELS // (height * width) + 1):
            records.popleft()


class TrackNumbers:
    """Numbers a resumed run's tracks. One that an `earlier` run began keeps its number."""

    def __init__(self, earlier: Iterable[Summary], first: int) -> None:
        self._ends: dict[int, list[Summary]] = {}
        for summary in earlier:
            self._ends.setdefault(summary.end.frame, []).append(summary)
        self._numbers: dict[int, int] = {}
        self._new = count(first)

    def apply(self, record: Record) -> None:
        """Learn the earlier numbers from a replayed record, or else renumber it."""
        tracked = [(row.found.track, row.found) for row in record.rows if row.found.track]
        if not record.replayed:
            for track, _ in tracked:
                self._numbers[track] = self._numbers.get(track) or next(self._new)
            record.renumber(self._numbers)
            return
        for summary in self._ends.get(record.frame.index, ()) if tracked else ():
            end = summary.end
            distance, track = min(
                (abs(complex(found.x - end.x, found.y - end.y)), track) for track, found in tracked
            )
            if distance < _SAME_PLACE and Path(end.file).name == Path(record.name).name:
                self._numbers[track] = summary.track
