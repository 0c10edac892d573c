"""Shares the parts of an archive among processes or a Dask cluster, and keeps their order."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from ..errors import SkySieveError, needs_extra
from .command import Interruption, complain
from .plan import Part, frames_of, split
from .progress import Progress
from .recorder import Recorder, Result
from .work import FrameDetector, Work

_CONNECT_SECONDS = 10
#: Each thread of a worker keeps its own detector, for as long as one run lasts.
_held = threading.local()


class Workers:
    """`size` gives how many parts can be worked on now. `losses` are the errors that mean a worker died."""

    def __init__(
        self, work: Work, pool: Executor, size: Callable[[], int], losses: tuple[type[Exception], ...]
    ) -> None:
        self._work, self._pool, self._size, self._losses = work, pool, size, losses
        self._run = uuid.uuid4().hex

    def describe(self) -> tuple[str, tuple[str, ...]]:
        """The detector's description and classes. Asking every worker has them all load the model at once."""
        asked = [self._pool.submit(_describe, self._run, self._work) for _ in range(max(self._size(), 1))]
        described: tuple[str, tuple[str, ...]] = self._result(asked[0], "loading the model")
        return described

    def run(
        self, parts: list[Part], recorder: Recorder, progress: Progress, interruption: Interruption
    ) -> None:
        pending: deque[tuple[Part, Future[Any]]] = deque()
        pieces, window, broken = self._pieces(parts, progress), self._window(), None
        progress.unread = len(parts)
        while not interruption.status:
            while len(pending) < window and (piece := next(pieces, None)):
                pending.append((piece, self._pool.submit(_search, self._run, self._work, piece)))
            progress.queued = len(pending)
            progress.tick()
            if not pending:
                return
            if not wait([pending[0][1]], timeout=0.2).done:
                window = self._window()  # a cluster may have grown
                continue
            piece, future = pending.popleft()
            results, problems, cut_off = self._result(future, f"working on {piece.path}")
            # A serial run leaves a file at its first error.
            if broken != (piece.path, piece.first):
                for problem in problems:
                    progress.fail(problem)
                for result in results:
                    recorder.add(result)
            broken = (piece.path, piece.stop) if cut_off or broken == (piece.path, piece.first) else None
            recorder.add(piece)
            recorder.flush()

    def _window(self) -> int:
        return 2 * self._size() + 2

    @staticmethod
    def _pieces(parts: Iterable[Part], progress: Progress) -> Iterator[Part]:
        for part in parts:
            progress.unread -= 1
            yield from split(part)

    def _result(self, future: Future[Any], task: str) -> Any:
        try:
            return future.result()
        except self._losses as error:
            raise SkySieveError(f"a worker was lost while {task}, perhaps for want of memory") from error


@contextmanager
def local_workers(work: Work, jobs: int) -> Iterator[Workers]:
    # A fork would copy ONNX Runtime's locks without its threads.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield Workers(work, pool, lambda: jobs, (BrokenExecutor,))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(work: Work, address: str) -> Iterator[Workers]:
    with needs_extra("dask", "--scheduler"):
        from distributed import Client, KilledWorker
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkySieveError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            complain(f"the cluster at {address} has no workers yet; waiting for one")
        pool = client.get_executor(pure=False)
        try:
            yield Workers(work, pool, lambda: sum(client.nthreads().values()), (KilledWorker, CancelledError))
        finally:
            pool.shutdown(wait=False)


def _follow_parent() -> None:
    """The parent decides what Ctrl-C means. If it is killed, its workers must not stay."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _detector(run: str, work: Work) -> FrameDetector:
    if getattr(_held, "run", None) != run:
        _held.detector, _held.run = FrameDetector(work), run
    detector: FrameDetector = _held.detector
    return detector


def _describe(run: str, work: Work) -> tuple[str, tuple[str, ...]]:
    detector = _detector(run, work)
    return detector.description, detector.classes


def _search(run: str, work: Work, part: Part) -> tuple[list[Result], list[SkySieveError], bool]:
    """The part's results and problems, and whether its file failed. Frames to link must go back whole."""
    detector, problems, failures = _detector(run, work), list[SkySieveError](), list[SkySieveError]()
    found = detector.detect(frames_of(part, failures.append, base=work.base), problems.append)
    results = [pair if work.link else work.report(*pair, boxes=bool(detector.classes)) for pair in found]
    return list(results), problems + failures, bool(failures)
