"""Files as a source: those that are there, or a folder that a camera is writing into."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path

from ..astrometry.wcs import solution_files
from ..config import StreamJob
from ..errors import SkySieveError
from ..io.folders import is_preview, natural_order, scan
from ..io.live.unfinished import unfinished
from ..io.video import is_video
from ..record import Record
from .memory import Memory, Version, version_of
from .plan import Part, list_files, plan
from .progress import Progress
from .resuming import REPLAYED_FILES
from .threads import Inbox, feed_all, feed_sequences

#: Seconds for which a file must not change: before it is read; before it is reported, if it cannot be
#: read; and before it is read in spite of signs that it is unfinished.
SETTLE, REPORT_AFTER, PATIENCE = 0.2, 5, 30
_LEAST_PAUSE = 0.1
#: The share of the time that may go to scanning a large folder.
_SCANNING_SHARE = 0.1


@dataclass
class _Sighting:
    """A file that is not done yet."""

    version: Version
    inode: int
    since: float
    queued: bool = False
    problem: SkySieveError | None = None
    reported: bool = False


class FileSource:
    def __init__(self, job: StreamJob, memory: Memory, progress: Progress) -> None:
        self._paths, self._config, self._memory, self._progress = job.paths, job.config, memory, progress
        self._recursive, self._wcs_wait = job.recursive, job.wcs_wait
        self._done: dict[str, Version] = {}
        self._waiting: dict[str, _Sighting] = {}
        self._folders = set(filter(Path.is_dir, job.paths))
        self._missing: set[Path] = set()
        self._queue: deque[tuple[Part, _Sighting]] = deque()

    def feed_once(self, inbox: Inbox) -> None:
        files = list_files(
            self._paths, self._progress.fail, self._progress.pass_over, recursive=self._recursive
        )
        versions = {path: _version(path) for path in files}
        new = [path for path in files if not self._memory.is_done(path, versions[path])]
        wanted = {*new, *self._to_replay(set(files) - set(new))} if new else ()
        files = [path for path in files if path in wanted]

        def read(parts: Iterable[Part]) -> Iterator[Record]:
            for part in parts:
                yield from self._memory.new_records(part, versions[part.path], self._progress.fail)

        feed_sequences(inbox, plan(files, self._config), read, self._progress, self._config)

    def follow(self, inbox: Inbox) -> None:
        next_scan = 0.0
        self._scan()
        for part in chain.from_iterable(plan(self._to_replay(map(Path, self._done)), self._config)):
            feed_all(inbox, self._memory.new_records(part, self._done[str(part.path)], lambda _: None))
        while inbox.pause(0 if self._queue else next_scan - time.monotonic()):
            if time.monotonic() >= next_scan:
                started = time.thread_time()
                self._scan()
                next_scan = time.monotonic() + max(
                    (time.thread_time() - started) / _SCANNING_SHARE, _LEAST_PAUSE
                )
                self._queue_ready()
            if self._queue:
                self._read(inbox, *self._queue.popleft())
        for path in self._missing:
            self._progress.fail(f"{path}: it was still gone when the run ended")
        for sighting in self._waiting.values():
            if sighting.problem and sighting.reported:
                self._progress.failed = True
            elif sighting.problem:
                self._progress.fail(sighting.problem)

    def _to_replay(self, done: Iterable[Path]) -> list[Path]:
        """Return the last of the files that earlier runs finished, whose tracks may go on in new ones."""
        last = sorted(done, key=natural_order)[-REPLAYED_FILES:] if self._config.link else []
        # A file of many frames is read whole to reach its last, so only one such is.
        return [
            path
            for path in last
            if not is_preview(path)
            and not is_video(path)
            and (path == last[-1] or path.suffix.lower() != ".ser")
        ]

    def _scan(self) -> None:
        now, done, waiting = time.monotonic(), {}, {}
        inodes: dict[int, Version | None] = {sighting.inode: None for sighting in self._waiting.values()}
        try:
            for name, status in self._files():
                version = version_of(status)
                if status.st_ino in inodes:
                    inodes[status.st_ino] = version
                if (sighting := self._waiting.get(name)) and sighting.version == version:
                    waiting[name] = sighting
                elif self._done.get(name) == version:
                    done[name] = self._done[name]  # sharing it saves memory in a folder of many thousands
                elif self._memory.is_done(Path(name), version) or is_preview(Path(name)):
                    done[name] = version
                else:
                    waiting[name] = _Sighting(version, status.st_ino, now)
        except OSError as error:
            self._progress.remark(f"{error.filename}: {error.strerror}; still trying")
            return
        for name, sighting in self._waiting.items():
            # A deleted file's inode may go to a new file. An unfinished one may grow, then be renamed.
            heir = inodes[sighting.inode]
            renamed = heir == sighting.version if sighting.queued else heir is not None
            if name not in waiting and name not in done and not renamed:
                self._progress.drop("files were deleted before they could be read")
        self._done, self._waiting = done, waiting
        self._progress.unread = sum(not sighting.reported for sighting in waiting.values())

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        for given in self._paths:
            self._check_presence(given)
            found = scan(given, recursive=self._recursive, on_unread=self._progress.pass_over)
            for file in found if given.is_dir() else [given]:
                with suppress(FileNotFoundError):
                    # Path's own spelling, which is what the table shows.
                    yield os.fspath(file).removeprefix(f".{os.sep}"), file.stat()

    def _check_presence(self, given: Path) -> None:
        """Report when a followed folder vanishes or returns.

        A file may come and go as the camera replaces it.
        """
        if given not in self._folders:
            return
        # A folder that is deleted while it is the current one still seems to exist, but has no links.
        is_there = given.is_dir() and given.stat().st_nlink > 0
        if not is_there and given not in self._missing:
            self._missing.add(given)
            self._progress.say(f"{given}: the folder is gone; waiting for it to come back")
        elif is_there and given in self._missing:
            self._missing.remove(given)
            self._progress.say(f"{given}: the folder is back")

    def _queue_ready(self) -> None:
        now, still = time.monotonic(), {}
        for name, sighting in self._waiting.items():
            age = now - sighting.since
            if sighting.problem and not sighting.reported and age > REPORT_AFTER:
                self._progress.say(f"{sighting.problem}; it will be read if it changes")
                sighting.reported = True
            if sighting.queued or age < SETTLE:
                continue
            if age >= self._wcs_wait or any(map(_has_settled, solution_files(Path(name)))):
                still[Path(name)] = sighting
        held = unfinished(path for path, sighting in still.items() if now - sighting.since < PATIENCE)
        # More frames may come from any camera, so no sequence is marked as ended.
        for part in chain.from_iterable(plan(sorted(still.keys() - held, key=natural_order), self._config)):
            still[part.path].queued = True
            self._queue.append((part, still[part.path]))

    def _read(self, inbox: Inbox, part: Part, sighting: _Sighting) -> None:
        def unchanged(_: object = None) -> bool:
            return _version(part.path) == sighting.version

        problems: list[SkySieveError] = []
        records = self._memory.new_records(part, sighting.version, problems.append)
        # If the file has changed, the next scan finds it again.
        if not (unchanged() and feed_all(inbox, takewhile(unchanged, records)) and unchanged()):
            return
        if problems:
            sighting.problem = problems[0]
        elif part.stop is None and str(part.path) in self._waiting:
            del self._waiting[str(part.path)]
            self._done[str(part.path)] = sighting.version
            self._progress.unread -= 1


def _version(path: Path) -> Version:
    try:
        return version_of(path.stat())
    except OSError:
        return -1, -1


def _has_settled(path: Path) -> bool:
    size, changed = _version(path)
    return size > 0 and abs(time.time_ns() - changed) > SETTLE * 1e9
