"""`skysieve detect`: files in; rows, pictures and progress out."""

import argparse
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial

from ..board.fpga import on_board
from ..errors import SkySieveError
from ..files import refuse_existing, sole_writer
from ..writers.preview import Previews
from ..writers.suffixes import choose_format
from .command import Interruption
from .output import Output
from .parallel import Workers, cluster_workers, local_workers
from .plan import Part, frames_of, list_files, plan
from .progress import Progress
from .recorder import Recorder
from .threads import Inbox, Source, feed_part, run_pipeline
from .work import FrameDetector, Work


def run_archive(options: argparse.Namespace) -> int:
    """Returns the exit status: 1 if any file or frame was not done in full."""
    make_format, work = choose_format(options, live=False), Work.from_options(options)
    with ExitStack() as stack:
        if options.out:
            stack.enter_context(sole_writer(options.out))
            refuse_existing(options.out, overwrite=options.overwrite)
        if options.scheduler or options.jobs > 1:
            workers = stack.enter_context(_workers(options, work))
            description, classes = workers.describe()
            search = workers.run
        else:
            detector = stack.enter_context(closing(FrameDetector(work)))
            description, classes = detector.description, detector.classes
            search = partial(_search_here, detector)
        output = Output(options.out, make_format(classes))
        progress = stack.enter_context(closing(Progress(description, live=False, to_file=bool(options.out))))
        files = list_files(options.paths, progress, recursive=options.recursive)
        parts = plan(files, work.clock, by_time=work.link)
        previews = options.preview and Previews(
            options.preview, options.paths, overwrite=options.overwrite, recursive=options.recursive
        )
        recorder = Recorder(work, output, progress, boxes=bool(classes), previews=previews)
        with Interruption() as interruption, recorder.recording(interruption):
            search(parts, recorder, progress, interruption)
    return interruption.status or int(progress.failed)


def _workers(options: argparse.Namespace, work: Work) -> AbstractContextManager[Workers]:
    if options.scheduler:
        return cluster_workers(work, options.scheduler)
    if options.engine == "fpga" or (not options.engine and on_board()):
        raise SkySieveError("only one process can use the FPGA: leave out --jobs")
    return local_workers(work, options.jobs)


def _search_here(
    detector: FrameDetector,
    parts: list[Part],
    recorder: Recorder,
    progress: Progress,
    interruption: Interruption,
) -> None:
    def feed(inbox: Inbox) -> None:
        for done, part in enumerate(parts, 1):
            progress.unread = len(parts) - done
            if not feed_part(inbox, part, frames_of(part, progress.fail)):
                return

    run_pipeline(Source(feed), detector, recorder, progress, interruption)
