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
from ..files import append_whole
from ..tracking.summaries import Summaries, Summary

_FORMAT = 2
#: Format 1 does not record its models. These are the starts of the hashes that were shipped with it.
_MODELS_OF_FORMAT_1 = {
    "fullres-lite": "7e5628c32586b0bb",
    "fullres": "31ffff1b5f5a71a9",
    "s3od-streaks": "08e769cd318aaaaf",
    "s3od": "dabb28fde6837c8e",
}
_START_BYTES = 8


class _Entry(NamedTuple):
    """One batch of rows in the ledger.

    It has the output's `size` and `checksum` after the batch, the bytes that the batch `starts` with, in hex,
    the highest `track` number so far, and its frames' `marks`. `tracks` summarise its own rows.
    """

    size: int = 0
    checksum: int = 0
    starts: str = ""
    track: int = 0
    marks: Sequence[Sequence[int]] = ()
    tracks: Sequence[Any] = ()


class Ledger:
    """The ledger of one output file. With `resume`, it continues an earlier run's.

    `options` are those that decide the rows. `models` has the start of each model's hash by its name, for the
    run that began the file.
    """

    def __init__(self, output: Path, options: Mapping[str, str], *, resume: bool) -> None:
        self.path = output.with_name(f".{output.name}.ledger")
        self.follows = False
        self.models: Mapping[str, str] = {}
        self._output, self._options = output, options
        self._file: BinaryIO | None = None
        self._last = _Entry()
        self.resumed = resume and output.is_file() and self.path.is_file() and self._take_up()

    @property
    def last_track(self) -> int:
        return self._last.track

    def marks(self) -> Iterator[Sequence[int]]:
        """Yield the marks of the frames that earlier runs wrote, in order."""
        return (mark for entry in self._earlier() for mark in entry.marks)

    def tracks(self) -> Summaries:
        """Return the summaries of the tracks that earlier runs wrote."""
        summaries = Summaries()
        summaries.extend(Summary.parse(track) for entry in self._earlier() for track in entry.tracks)
        return summaries

    def _earlier(self) -> Iterator[_Entry]:
        if self.resumed:
            with self.path.open("rb") as file:
                file.readline()
                yield from (entry for _, entry in _entries(file))

    def open_output(self) -> BinaryIO:
        file = self._opened()
        output = self._output.open("ab" if self.resumed else "wb", buffering=0)
        if not self.resumed:
            file.truncate(0)
            self._append(
                {"format": _FORMAT, "follows": self.follows, "options": self._options, "models": self.models}
            )
        return output

    def commit(
        self, output: BinaryIO, content: bytes, marks: Sequence[Sequence[int]], tracks: Summaries
    ) -> None:
        size, checksum = self._last.size + len(content), zlib.crc32(content, self._last.checksum)
        highest = max([self.last_track, *tracks])
        self._last = _Entry(
            size, checksum, content[:_START_BYTES].hex(), highest, marks, list(tracks.values())
        )
        self._append(self._last)
        if content:
            # Syncing the ledger before the output keeps them consistent after a power cut too.
            os.fsync(self._opened().fileno())
            append_whole(output, content)
            os.fsync(output.fileno())

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # what a full disk left unwritten has been reported
                self._file.close()

    def _append(self, record: Any) -> None:
        self._opened().write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        self._opened().flush()

    def _opened(self) -> BinaryIO:
        self._file = self._file or self.path.open("a+b")
        return self._file

    def _take_up(self) -> bool:
        file = self._opened()
        file.seek(0)
        try:
            heading = json.loads(file.readline())
            known, self.follows, before = heading["format"] <= _FORMAT, heading["follows"], heading["options"]
        except (ValueError, KeyError, TypeError):
            known = False
        if not known:
            return False
        self.models = heading.get("models") or _unrecorded_models(before)
        if changed := [
            name for name, value in self._options.items() if not _agree(name, before.get(name, ""), value)
        ]:
            was = ", ".join(f"{name} {before.get(name) or 'not given'}" for name in changed)
            raise SkySieveError(
                f"{self._output}: already exists, from a run with other options ({was}); "
                "give the same to add to it, or another --out"
            )
        self._cut_back(file)
        return True

    def _cut_back(self, file: BinaryIO) -> None:
        """Drop what a kill left unfinished from both files. Raises SkySieveError if the output was edited."""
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


def _unrecorded_models(options: Mapping[str, str]) -> dict[str, str]:
    default = ["s3od-streaks"] + ["fullres-lite"] * (options.get("--stars") != "points")
    names = [options["--model"]] if options.get("--model") else default
    return {name: _MODELS_OF_FORMAT_1[name] for name in names if name in _MODELS_OF_FORMAT_1}


def _agree(option: str, before: str, now: str) -> bool:
    """Return whether an option is the same as in the earlier run.

    A file may have moved with its folder, and format 1 has 1.0 for a scale that was not given.
    """
    if option in ("--model", "--dark", "--ignore"):
        return Path(before).name == Path(now).name
    return before == now or (option, before, now) == ("--scale", "1.0", "")


def _entries(file: BinaryIO) -> Iterator[tuple[int, _Entry]]:
    """Yield each complete entry, with the file position after it."""
    while (line := file.readline()).endswith(b"\n"):
        try:
            entry = _Entry(*json.loads(line))
        except (ValueError, TypeError):
            return
        yield file.tell(), entry
