"""Knows the frames of files again, so that none is written twice."""

import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import SkySieveError
from ..frames import Frame
from ..jobs.plan import Part, frames_of

#: A file's size and the time of its last change.
Version = tuple[int, int]
_ROWS_COMPARED = 16


def version_of(status: os.stat_result) -> Version:
    return status.st_size, status.st_mtime_ns


class Memory:
    """A frame is known by its file, its index and some of its pixels.

    So a file that grows, or whose header is edited, repeats no rows, and one that is replaced is new.
    A frame's mark is its file's key, its own key and, for the file's last frame, the count of its frames.
    """

    def __init__(self, marks: Iterable[Sequence[int]]) -> None:
        self._frames: set[int] = set()
        missing: Counter[int] = Counter()
        for file, frame, count in marks:
            self._frames.add(frame)
            missing[file] += count - 1
        self._files = {file for file, count in missing.items() if count == 0}

    def is_done(self, path: Path, version: Version) -> bool:
        """Whether an earlier run finished the file, which need then not be read."""
        return bool(self._files) and _key(path.resolve(), version) in self._files

    def new_frames(
        self, part: Part, version: Version, on_error: Callable[[SkySieveError], None]
    ) -> Iterator[Frame]:
        """Those not seen before, marked."""
        path, failures = part.path.resolve(), list[SkySieveError]()
        frames = frames_of(part, failures.append)
        following = next(frames, None)
        while frame := following:
            following = next(frames, None)
            rows = frame.image[:: len(frame.image) // _ROWS_COMPARED + 1]
            key = _key(path, frame.index, content=rows.tobytes())
            is_last = not (following or failures) and part.stop is None
            if key not in self._frames:
                yield replace(frame, mark=(_key(path, version), key, (frame.index + 1) * is_last))
                self._frames.add(key)
        for failure in failures:
            on_error(failure)


def _key(path: Path, detail: object, content: bytes = b"") -> int:
    digest = hashlib.blake2b(os.fsencode(f"{path}\0{detail}\0{zlib.crc32(content)}"), digest_size=7)
    return int.from_bytes(digest.digest(), "little")
