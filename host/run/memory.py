"""Recognises the frames that were already written, so that none is written twice."""

import hashlib
import os
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import OnError, SkySieveError
from ..io import Frame
from ..io.headers.timing import Timing
from ..pipeline import Pipeline
from ..record import Record
from .old_rows import OldRows
from .plan import Part, as_one_sequence, frames_of
from .resuming import keep_for_replay

#: A file's size and the time of its last change.
Version = tuple[int, int]
#: A ledger of format 1 identifies a frame by this many of its pixel rows.
_ROWS_OF_FORMAT_1 = 16


def version_of(status: os.stat_result) -> Version:
    return status.st_size, status.st_mtime_ns


class Memory:
    """The frames already seen, each known by its index and pixels, and its path or its file's name and time.

    So no row is repeated when a file grows, its header is edited or its folder moves, and a file that is
    replaced is new. A frame's mark has its file's key, its key by path, the count of the file's frames if
    it is the last, and its key by name. `old_rows` is called if a mark is of format 1, which lacks that.
    """

    def __init__(
        self, marks: Iterable[Sequence[int]], pipeline: Pipeline, old_rows: Callable[[], OldRows]
    ) -> None:
        self._frames: set[int] = set()
        self._pipeline, has_old_marks = pipeline, False
        missing: Counter[int] = Counter()
        for file, by_path, count, *by_name in marks:
            self._frames.update([by_path, *by_name])
            missing[file] += count - 1
            has_old_marks |= not by_name
        #: The frames of earlier runs that have not been met yet.
        self._earlier = set(self._frames)
        self._files = {file for file, count in missing.items() if count == 0}
        self._old_rows = old_rows() if has_old_marks else None

    def is_done(self, path: Path, version: Version) -> bool:
        """Return whether an earlier run finished the file, which then need not be read."""
        return bool(self._files) and _key(path.resolve(), version) in self._files

    def new_records(self, part: Part, version: Version, on_error: OnError) -> Iterator[Record]:
        """Yield a marked record for each of the part's frames that was not seen before.

        If they are linked, the last frames that an earlier run wrote come first, as `replayed`.
        """
        path, failures, replays = part.path.resolve(), list[SkySieveError](), deque[Record]()
        for record in as_one_sequence(self._pipeline.read(frames_of([part], failures.append))):
            frame, timing, pixels = record.frame, record.timing, _checksum(record.frame.image)
            by_path = _key(path, frame.index, pixels)
            by_name = _key(part.path.name, (frame.index, round(timing.middle or 0, 3)), pixels)
            is_last = record.ends_sequence and not failures and part.stop is None
            record.ends_sequence &= frame.header.elapsed is not None  # a video file is a sequence of its own
            if {by_path, by_name} & self._earlier:
                self._earlier -= {by_path, by_name}
                keep_for_replay(replays, record)
            elif not ({by_path, by_name} & self._frames or self._is_old(path, frame, timing)):
                record.mark = _key(path, version), by_path, (frame.index + 1) * is_last, by_name
                yield from (replays.popleft() for _ in range(len(replays)))
                yield record
                self._frames.update([by_path, by_name])
        yield from replays
        for failure in failures:
            on_error(failure)

    def _is_old(self, path: Path, frame: Frame, timing: Timing) -> bool:
        if not self._old_rows:
            return False
        rows = frame.image[:: len(frame.image) // _ROWS_OF_FORMAT_1 + 1]
        return _key(path, frame.index, _checksum(rows)) in self._frames or self._old_rows.hold(frame, timing)


def _checksum(image: NDArray[Any]) -> int:
    return zlib.crc32(np.ascontiguousarray(image).data)


def _key(path: Path | str, detail: object, checksum: int = 0) -> int:
    digest = hashlib.blake2b(os.fsencode(f"{path}\0{detail}\0{checksum}"), digest_size=7)
    return int.from_bytes(digest.digest(), "little")
