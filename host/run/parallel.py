"""Shares an archive among processes or a Dask cluster, a sequence to a worker, and keeps its order."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from ..config import ArchiveJob, Config
from ..errors import SkySieveError, needs_extra
from ..pipeline import Description, Pipeline
from ..record import Record
from ..writers.preview import marked_png, with_track_numbers
from .command import Interruption, complain
from .plan import Sequence, frames_of, is_linked, split
from .progress import Progress
from .recorder import Recorder

CONNECT_SECONDS = 10
#: Each thread of a worker keeps its own pipeline, for as long as one run lasts.
_held = threading.local()


@dataclass(frozen=True)
class _Work:
    """What every worker is told. Relative paths start from `base`, and `run` identifies the run."""

    config: Config
    draws_previews: bool
    base: Path = field(default_factory=Path.cwd)
    run: uuid.UUID = field(default_factory=uuid.uuid4)


class Workers:
    """A pool of workers that search an archive.

    `size` returns how many workers there are now. `losses` are the errors that mean that one died.
    """

    def __init__(
        self, job: ArchiveJob, pool: Executor, size: Callable[[], int], losses: tuple[type[Exception], ...]
    ) -> None:
        self._pool, self._size, self._losses = pool, size, losses
        self._work = _Work(job.config.with_full_paths(), bool(job.outputs.previews))
        self._tracks = 0

    def describe(self) -> Description:
        """Return the pipeline's description. Asking every worker has them all load at once."""
        asked = [self._pool.submit(_describe, self._work) for _ in range(max(self._size(), 1))]
        described: Description = self._result(asked[0], "loading the model")
        return described

    def run(
        self, sequences: list[Sequence], recorder: Recorder, progress: Progress, interruption: Interruption
    ) -> None:
        pending: deque[tuple[Sequence, Future[Any]]] = deque()
        pieces, window, broken = self._pieces(progress.counting_off(sequences)), self._window(), None
        progress.unread = len(sequences)
        while not interruption.status:
            while len(pending) < window and (piece := next(pieces, None)):
                pending.append((piece, self._pool.submit(_search, self._work, piece)))
            progress.queued = len(pending)
            progress.tick()
            if not pending:
                return
            if not wait([pending[0][1]], timeout=0.2).done:
                window = self._window()  # a cluster may have grown
                continue
            (part, *_), future = pending.popleft()
            records, problems, cut_off = self._result(future, f"working on {part.path}")
            # A serial run abandons a file at its first error, so its later parts are dropped here too.
            follows_error = broken == (part.path, part.first)
            if not follows_error:
                for problem in problems:
                    progress.fail(problem)
                for record in self._renumbered(records):
                    recorder.add(record)
            broken = (part.path, part.stop) if cut_off or follows_error else None
            recorder.flush()

    def _renumbered(self, records: list[Record]) -> Iterator[Record]:
        """Yield the records with run-wide track numbers, as a worker numbers each sequence's from 1."""
        earlier = self._tracks
        for record in records:
            if tracks := [row.found.track for row in record.rows if row.found.track]:
                self._tracks = max(self._tracks, earlier + max(tracks))
                record.renumber({track: earlier + track for track in tracks})
                record.preview = record.preview and with_track_numbers(record.preview, record.listed())
            yield record

    def _window(self) -> int:
        return 2 * self._size() + 2

    def _pieces(self, sequences: Iterable[Sequence]) -> Iterator[Sequence]:
        for sequence in sequences:
            is_whole = is_linked(sequence, self._work.config)
            yield from [sequence] if is_whole else ([piece] for piece in split(*sequence))

    def _result(self, future: Future[Any], task: str) -> Any:
        try:
            return future.result()
        except self._losses as error:
            raise SkySieveError(f"a worker was lost while {task}, perhaps for want of memory") from error


@contextmanager
def local_workers(job: ArchiveJob) -> Iterator[Workers]:
    others = set(multiprocessing.active_children())
    # A fork would copy ONNX Runtime's locks without its threads.
    pool = ProcessPoolExecutor(job.processes, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield Workers(job, pool, lambda: job.processes, (BrokenExecutor,))
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()  # after Ctrl-C, one may have hours of its sequence left
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(job: ArchiveJob, address: str) -> Iterator[Workers]:
    with needs_extra("dask", "--scheduler"):
        from distributed import Client, KilledWorker
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkySieveError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            complain(f"the cluster at {address} has no workers yet; waiting for one")
        pool = client.get_executor(pure=False)
        try:
            yield Workers(job, pool, lambda: sum(client.nthreads().values()), (KilledWorker, CancelledError))
        finally:
            pool.shutdown(wait=False)


def _follow_parent() -> None:
    """Make this worker ignore Ctrl-C, which the parent handles, and exit if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _pipeline(work: _Work) -> Pipeline:
    if getattr(_held, "run", None) != work.run:
        _held.pipeline, _held.run = Pipeline(work.config, keep_pixels=work.draws_previews), work.run
    pipeline: Pipeline = _held.pipeline
    return pipeline


def _describe(work: _Work) -> Description:
    return _pipeline(work).describe()


def _search(work: _Work, sequence: Sequence) -> tuple[list[Record], list[SkySieveError], bool]:
    """Return the finished records with no pixels, the problems, and whether a file failed."""
    pipeline, problems, failures = _pipeline(work), list[SkySieveError](), list[SkySieveError]()
    pipeline.on_error, pipeline.link.track_numbers, records = problems.append, count(1), []
    for record in pipeline.run(frames_of(sequence, failures.append, base=work.base)):
        if work.draws_previews:
            unnumbered = [replace(found, track=None) for found in record.listed()]
            record.preview = marked_png(record.frame, unnumbered, colour=bool(pipeline.models.classes))
        record.drop_pixels()
        record.wcs = None
        records.append(record)
    return records, problems + failures, bool(failures)
