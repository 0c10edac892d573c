"""What a run tells the user, on standard error: problems, remarks, and how far it has come."""

import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ..astrometry.wcs import NO_WCS
from ..record import Record
from .command import complain
from .plan import UNREAD_TYPE

Item = TypeVar("Item")

#: In seconds: a terminal's line is redrawn at each _SAMPLE, and a log gets a line for each _WINDOW.
_SAMPLE, _WINDOW = 0.5, 10
_FILES_NAMED = 20


class Progress:
    """A run's counts and messages. Any thread may call it.

    `unread` counts the files that wait, and `queued` the frames.
    """

    def __init__(self, description: str, *, live: bool, to_file: bool) -> None:
        print(description, file=sys.stderr)
        self.frames = self.rows = self.dropped = self.unread = self.queued = 0
        self.rate = 0.0
        self.failed = False
        self._live, self._started = live, time.monotonic()
        self._samples = deque([(self._started, 0)], maxlen=int(_WINDOW / _SAMPLE))
        self._logged = self._started, self._counts()
        self._lock = threading.RLock()
        self._last_problem, self._notes = "", frozenset[str]()
        self._remarks: set[str] = set()
        self._gaps: Counter[str] = Counter()
        self._unsearched: Counter[str] = Counter()
        self._passed_over: set[Path] = set()
        self._named: dict[str, set[Path]] = {}
        # A line that is redrawn would break up rows that go to the same terminal.
        hidden = not sys.stderr.isatty() or (not to_file and sys.stdout.isatty())
        self._line = None if hidden else tqdm(bar_format="{desc}", leave=False)

    @property
    def backlog(self) -> int:
        return self.unread + self.queued

    def status(self) -> dict[str, float]:
        """Return the counts, for the web page."""
        counts = {"frames": self.frames, "detections": self.rows, "rate": round(self.rate, 2)}
        return counts | {"backlog": self.backlog, "dropped": self.dropped}

    def counting_off(self, parts: Iterable[Item]) -> Iterator[Item]:
        """Yield the parts, and take each off the count of those `unread`."""
        for part in parts:
            self.unread -= 1
            yield part

    def say(self, message: object) -> None:
        with self._lock, tqdm.external_write_mode(sys.stderr):
            complain(message)

    def fail(self, problem: object) -> None:
        """Report a problem and mark the run as failed.

        One that repeats from frame to frame is reported once.
        """
        with self._lock:
            if str(problem) != self._last_problem:
                self.say(problem)
            self.failed, self._last_problem = True, str(problem)

    def remark(self, message: str) -> None:
        with self._lock:
            if message not in self._remarks:
                self._remarks.add(message)
                self.say(message)

    def pass_over(self, path: Path) -> None:
        """Count a picture or video of a type that cannot be read, and name the first few of each type."""
        if path not in self._passed_over:
            self._passed_over.add(path)
            self._name(path.suffix.lower(), path, UNREAD_TYPE)

    def drop(self, cause: str, count: int = 1) -> None:
        with self._lock:
            self.dropped, self.failed = self.dropped + count, True
            self.remark(f"dropping frames: {cause}")

    def count(self, record: Record, *, say_gaps: bool) -> None:
        self.frames, self.rows = self.frames + 1, self.rows + len(record.rows)
        self._unsearched.update(record.unsearched)
        for note in record.detections.notes:
            if note not in self._notes:
                self.say(f"{record.path}: {note}")
        self._notes = frozenset(record.detections.notes)
        for remark in record.said():
            self.remark(remark)
        if record.wcs_check:
            self._name(
                "checked" if record.wcs_check.stars else "unverified", record.path, record.wcs_check.report
            )
        if lost := record.detections.dropped:
            self.fail(
                f"{record.path}: frame {record.frame.index} overflowed and lost {lost} events; "
                "raise --threshold"
            )
        if say_gaps and record.timing.middle is None:
            self._gap("time", record.path, record.timing.remark)
        elif say_gaps and record.timing.remark:
            self.remark(record.timing.remark)
        if say_gaps and record.no_wcs:
            self._gap("sky position", record.path, "" if record.no_wcs == NO_WCS else record.no_wcs)

    def tick(self) -> None:
        """Update the rate and the status line if they are due. Call it often."""
        now = time.monotonic()
        if now - self._samples[-1][0] < _SAMPLE:
            return
        then, frames = self._samples[0]
        self.rate = (self.frames - frames) / (now - then)
        self._samples.append((now, self.frames))
        with self._lock:
            if self._line is not None:
                self._line.set_description_str(self._status(self.rate))
            elif self._live and now - self._logged[0] >= _WINDOW and self._counts() != self._logged[1]:
                print(self._status(self.rate), file=sys.stderr)
                self._logged = now, self._counts()

    def close(self) -> None:
        if self._line is not None:
            self._line.close()
        for what, frames in self._gaps.items():
            self.say(f"{frames} of {self.frames} frames have no {what}")
        seconds = time.monotonic() - self._started
        summary = f"frames: {self.frames}, detections: {self.rows}"
        for what, frames in self._unsearched.items():
            summary += f", frames not searched for {what}: {frames}"
        if self._passed_over:
            summary += f", files of unread types: {len(self._passed_over)}"
        summary += f", seconds: {seconds:.2f}"
        pace = f", {self._pace(self.frames / max(seconds, 1e-9))}" if self._live else ""
        print(summary + pace, file=sys.stderr)

    def _counts(self) -> tuple[int, int, int]:
        return self.frames, self.backlog, self.dropped

    def _status(self, rate: float) -> str:
        return f"frames: {self.frames}, detections: {self.rows}, {self._pace(rate)}"

    def _pace(self, rate: float) -> str:
        return (
            f"rate: {rate:.1f} frames/s, backlog: {self.backlog}" + f", dropped: {self.dropped}" * self._live
        )

    def _gap(self, what: str, path: Path, cause: str) -> None:
        self._gaps[what] += 1
        if cause:
            self._name(what, path, f"no {what}: {cause}")

    def _name(self, topic: str, path: Path, message: str) -> None:
        named = self._named.setdefault(topic, set())
        if path not in named and len(named) < _FILES_NAMED:
            named.add(path)
            self.say(f"{path}: {message}" + "; no more such files are named" * (len(named) == _FILES_NAMED))
