"""The end of the pipeline: it writes each finished record's rows and picture, and counts it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import SkySieveError
from ..record import Record
from .command import Interruption
from .name_log import NameLog
from .output import Output
from .previews import Previews
from .progress import Progress
from .resuming import TrackNumbers
from .track_log import TrackLog


class Recorder:
    """Writes and counts finished records.

    `show` is given each record once it is written. With `boxes`, a missing time or WCS is not reported.
    A run that resumes another has `numbers`. The rows with no name also go to `unknown`.
    """

    def __init__(
        self,
        output: Output,
        progress: Progress,
        tracks: TrackLog,
        *,
        boxes: bool,
        previews: Previews | None = None,
        show: Callable[[Record], None] | None = None,
        numbers: TrackNumbers | None = None,
        unknown: Output | None = None,
    ) -> None:
        self._output, self._progress, self._boxes = output, progress, boxes
        self._previews, self._show, self._tracks, self._numbers = previews, show, tracks, numbers
        self._unknown, self._names = unknown, NameLog()

    def add(self, record: Record) -> None:
        if self._numbers:
            self._numbers.apply(record)
        if record.replayed:
            return
        refused = False
        try:
            self._output.add(record)
            self._tracks.add(record)
            self._names.add(record)
            if self._unknown:
                self._unknown.add(record.unnamed())
            for remark in self._output.format.remarks(record):
                self._progress.remark(remark)
        except SkySieveError as error:
            self._progress.fail(error)
            refused = True
        self._progress.count(record, say_gaps=not (refused or self._boxes))
        if self._previews:
            try:
                self._previews.add(record)
            except SkySieveError as error:
                self._progress.fail(error)
        if self._show:
            self._show(record)

    def flush(self) -> None:
        self._output.flush()
        if self._unknown:
            self._unknown.flush()
        if not self._output.replaces:
            self._tracks.update()

    @contextmanager
    def recording(self, interruption: Interruption) -> Iterator[None]:
        """Close the output when the block ends. If it ends early, an earlier file is not replaced."""
        finished = False
        try:
            yield
            finished = not interruption.status
        finally:
            self._output.close(finished=finished)
            if self._unknown:
                self._unknown.close(finished=finished)
        if self._output.replaces and not finished:
            self._progress.say(f"{self._output.path}: the run was stopped, so the earlier file is kept")
            return
        self._tracks.write()
        for line in self._tracks.lines() + self._names.lines() + self._output.closing_remarks():
            self._progress.say(line)
