"""A record, beside an output file, of which frames it holds, so that a later run can go on from there.

Each batch of rows is entered here before it is written. An entry counts only if the file has all of its
bytes, so a kill at any moment leaves each frame either whole or still to do.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..errors import SkySieveError

_FORMAT = 1
_START_BYTES = 8


class _Entry(NamedTuple):
    """The file's `size` and `checksum` after a batch, how that `starts`, and the highest `track` yet."""

    size: int = 0
    checksum: int = 0
    starts: str = ""
    track: int = 0
    marks: Sequence[Sequence[int]] = ()


class Ledger:
    """`options` are those that decide the rows. If `resume`, an earlier run's record is taken up."""

    def __init__(self, output: Path, options: Mapping[str, str], *, resume: bool) -> None:
        self.path = output.with_name(f".{output.name}.ledger")
        self.follows = False
        self._output, self._options = output, options
        self._file: BinaryIO | None = None
        self._last = _Entry()
        self.resumed = resume and output.is_file() and self.path.is_file() and self._take_up()

    @property
    def last_track(self) -> int:
        return self._last.track

    def marks(self) -> Iterator[Sequence[int]]:
        """Of the frames that earlier runs wrote, in order."""
        if self.resumed:
            with self.path.open("rb") as file:
                file.readline()
                yield from (mark for _, entry in _entries(file) for mark in entry.marks)

    def open_output(self) -> BinaryIO:
        file = self._locked()
        output = self._output.open("ab" if self.resumed else "wb")
        if not self.resumed:
            file.truncate(0)
            self._append({"format": _FORMAT, "follows": self.follows, "options": self._options})
        return output

    def commit(self, output: BinaryIO, content: bytes, marks: Sequence[Sequence[int]], track: int) -> None:
        size, checksum = self._last.size + len(content), zlib.crc32(content, self._last.checksum)
        self._last = _Entry(size, checksum, content[:_START_BYTES].hex(), max(track, self.last_track), marks)
        self._append(self._last)
        if content:
            # In this order, they agree after a power cut too.
            os.fsync(self._locked().fileno())
            output.write(content)
            output.flush()
            os.fsync(output.fileno())

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # what a full disk left unwritten has been reported
                self._file.close()

    def _append(self, record: Any) -> None:
        self._locked().write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        self._locked().flush()

    def _locked(self) -> BinaryIO:
        if not self._file:
            self._file = self.path.open("a+b")
            if os.name == "posix":
                import fcntl

                try:
                    fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    self._file.close()
                    raise SkySieveError(f"{self._output}: another run is writing to it") from None
        return self._file

    def _take_up(self) -> bool:
        file = self._locked()
        file.seek(0)
        try:
            heading = json.loads(file.readline())
            known, self.follows, before = heading["format"] == _FORMAT, heading["follows"], heading["options"]
        except (ValueError, KeyError, TypeError):
            known = False
        if not known:
            return False
        if changed := [name for name, value in self._options.items() if before.get(name, "") != value]:
            was = ", ".join(f"{name} {before.get(name) or 'not given'}" for name in changed)
            raise SkySieveError(
                f"{self._output}: already exists, from a run with other options ({was}); "
                "give the same to add to it, or another --out"
            )
        self._cut_back(file)
        return True

    def _cut_back(self, file: BinaryIO) -> None:
        """Drop what a kill left unfinished, from both files. Anything else in the output is not ours."""
        end, unfinished = file.tell(), b""
        with self._output.open("r+b") as output:
            for after, entry in _entries(file):
                content = output.read(entry.size - self._last.size)
                if len(content) < entry.size - self._last.size:
                    unfinished = bytes.fromhex(entry.starts)
                    break
                if zlib.crc32(content, self._last.checksum) != entry.checksum:
                    break
                end, self._last = after, entry
            output.seek(self._last.size)
            if not unfinished.startswith(output.read(_START_BYTES)):
                raise SkySieveError(
                    f"{self._output}: already exists, and was changed since the last run wrote to it; "
                    "give another --out, or --overwrite to replace it"
                )
            output.truncate(self._last.size)
        file.truncate(end)


def _entries(file: BinaryIO) -> Iterator[tuple[int, _Entry]]:
    """Each whole entry, with the position after it."""
    while (line := file.readline()).endswith(b"\n"):
        try:
            entry = _Entry(*json.loads(line))
        except (ValueError, TypeError):
            return
        yield file.tell(), entry
