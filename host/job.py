"""The job behind `skysieve detect` and `stream.py`: files in; a table, pictures and progress out."""

import argparse
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .command import complain
from .detector import Detector
from .errors import SkySieveError
from .files import refuse_existing
from .frames import Frame, read_all
from .preview import Previews
from .table import Table


def run_detection(options: argparse.Namespace) -> int:
    """Returns the exit status: 1 if any file or frame was not done in full."""
    if options.out:
        if options.out.suffix.lower() not in (".csv", ".txt", ""):
            raise SkySieveError(f"{options.out}: the table is CSV, so its name should end in .csv")
        refuse_existing(options.out, overwrite=options.overwrite)
    previews = options.preview and Previews(options.preview, overwrite=options.overwrite)
    in_flight: deque[Frame] = deque()
    failed = False

    def report(problem: object) -> None:
        nonlocal failed
        failed = True
        with tqdm.external_write_mode(sys.stderr):
            complain(problem)

    def images() -> Iterator[NDArray[np.uint16]]:
        for frame in read_all(options.paths, report):
            in_flight.append(frame)
            yield frame.pixels

    with Detector(options.model, engine=options.engine, threshold=options.threshold) as detector:
        print(detector.description, file=sys.stderr)
        started, frames, rows = time.perf_counter(), 0, 0
        # A bar would break up rows that go to the same terminal.
        hidden = not sys.stderr.isatty() or (not options.out and sys.stdout.isatty())
        with ExitStack() as files:
            table = None
            for detections in tqdm(
                detector.detect_many(images()), unit=" frames", disable=hidden, leave=False
            ):
                frame = in_flight.popleft()
                # Opened this late, so that a run which reads nothing leaves no file and replaces none.
                table = table or Table(files.enter_context(_opened(options.out)))
                table.add(frame, detections)
                frames, rows = frames + 1, rows + len(detections)
                if detections.dropped:
                    report(
                        f"{frame.path}: frame {frame.index} overflowed and lost {detections.dropped} events; "
                        "raise --threshold"
                    )
                if previews:
                    try:
                        previews.add(frame, detections)
                    except SkySieveError as error:
                        report(error)
    print(
        f"frames: {frames}, detections: {rows}, seconds: {time.perf_counter() - started:.2f}", file=sys.stderr
    )
    return int(failed)


def _opened(path: Path | None) -> AbstractContextManager[TextIO]:
    if path is None:
        return nullcontext(sys.stdout)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="")
