"""The last stage of a run: it links detections, and writes rows and pictures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from ..errors import SkySieveError
from ..tracking.sequences import Sequences
from ..writers.preview import Previews
from ..writers.report import Report
from .command import Interruption
from .output import Output
from .plan import Part
from .progress import Progress
from .work import Found, Work

#: A frame that is searched, one that is ready to write, or the end of a part.
Result = Found | Report | Part


class Recorder:
    """`show` is given each frame once it is written."""

    def __init__(
        self,
        work: Work,
        output: Output,
        progress: Progress,
        *,
        boxes: bool,
        previews: Previews | None = None,
        show: Callable[[Found, Report], None] | None = None,
        first_track: int = 1,
    ) -> None:
        self._work, self._output, self._progress, self._boxes = work, output, progress, boxes
        self._previews, self._show = previews, show
        keep_images = work.pictures or bool(show)
        self._sequences = Sequences(work.clock, keep_images=keep_images, first_track=first_track)

    def add(self, result: Result) -> None:
        if isinstance(result, Report):
            self._write(result)
        elif isinstance(result, Part):
            self._settle(self._sequences.finish(result.ends))
        else:
            self._settle(self._sequences.add(*result) if self._work.link else [result])

    def end_silent_sequences(self) -> None:
        self._settle(self._sequences.finish(self._sequences.silent()))

    def flush(self) -> None:
        self._output.flush()

    @contextmanager
    def recording(self, interruption: Interruption) -> Iterator[None]:
        """Write what is still held when the block ends, and close the output."""
        finished = False
        try:
            try:
                yield
            finally:
                self._settle(self._sequences.finish())
            finished = not interruption.status
        finally:
            self._output.close(finished=finished)
        if self._output.replaces and not finished:
            self._progress.say(f"{self._output.path}: the run was stopped, so the earlier file is kept")
        elif self._output.is_empty and not self._output.format.may_be_empty:
            self._progress.say(f"{self._output.path}: not written, as there is no observation to put in it")

    def _settle(self, settled: Iterable[Found]) -> None:
        for found in settled:
            report = self._work.report(*found, boxes=self._boxes)
            self._write(report)
            if self._show:
                self._show(found, report)

    def _write(self, report: Report) -> None:
        refused = False
        try:
            self._output.add(report)
            for remark in self._output.format.remarks(report):
                self._progress.remark(remark)
        except SkySieveError as error:
            self._progress.fail(error)
            refused = True
        self._progress.count(report, say_gaps=not (refused or self._boxes))
        if self._previews and report.picture:
            try:
                self._previews.add(report.path, report.index, report.picture)
            except SkySieveError as error:
                self._progress.fail(error)
