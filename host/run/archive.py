"""Runs `skysieve detect`: reads files, and writes rows, previews and progress."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace

from ..config import ArchiveJob
from ..errors import SkySieveError
from ..pipeline import Pipeline
from ..record import Record
from ..stages.models import choose_engine
from ..writers.suffixes import choose_format
from .command import Interruption
from .output import Output, claimed, unknown_output
from .parallel import Workers, cluster_workers, local_workers
from .plan import Part, Sequence, frames_of, list_files, plan, with_positions
from .previews import Previews
from .progress import Progress
from .recorder import Recorder
from .threads import Source, feed_sequences, run_in_threads
from .track_log import TrackLog, check_tracks_file


def run_archive(job: ArchiveJob) -> int:
    """Return the exit status, which is 1 if any file or frame was not done in full."""
    job = replace(job, config=with_positions(job.config, job.paths, recursive=job.recursive))
    make_format, table = choose_format(job.outputs, live=False), job.outputs.table
    check_tracks_file(job, overwrite=job.outputs.overwrite)
    with ExitStack() as stack:
        stack.enter_context(claimed(job.outputs))
        unknown = unknown_output(job.outputs, job.config)
        searcher: Workers | Pipeline
        if job.scheduler or job.processes > 1:
            searcher = stack.enter_context(_workers(job))
        else:
            searcher = stack.enter_context(
                closing(Pipeline(job.config, keep_pixels=bool(job.outputs.previews)))
            )
        description, classes, remarks = searcher.describe()
        progress = stack.enter_context(closing(Progress(description, live=False, to_file=bool(table))))
        for remark in remarks:
            progress.say(remark)
        files = list_files(job.paths, progress.fail, progress.pass_over, recursive=job.recursive)
        sequences = plan(files, job.config)
        previews = Previews.for_job(job, overwrite=job.outputs.overwrite, colour=bool(classes))
        output, tracks = Output(table, make_format(classes)), TrackLog(job.outputs.tracks)
        recorder = Recorder(output, progress, tracks, boxes=bool(classes), previews=previews, unknown=unknown)
        with Interruption() as interruption, recorder.recording(interruption):
            if isinstance(searcher, Workers):
                searcher.run(sequences, recorder, progress, interruption)
            else:
                run_in_threads(
                    _source(sequences, searcher, progress), searcher, recorder, progress, interruption
                )
    return interruption.status or int(progress.failed)


def _workers(job: ArchiveJob) -> AbstractContextManager[Workers]:
    if job.scheduler:
        return cluster_workers(job, job.scheduler)
    if choose_engine(job.config).name == "fpga":
        raise SkySieveError("only one process can use the FPGA: leave out --jobs")
    return local_workers(job)


def _source(sequences: list[Sequence], pipeline: Pipeline, progress: Progress) -> Source:
    def read(parts: Iterable[Part]) -> Iterator[Record]:
        return pipeline.read(frames_of(parts, progress.fail))

    return Source(lambda inbox: feed_sequences(inbox, sequences, read, progress, pipeline.config))
