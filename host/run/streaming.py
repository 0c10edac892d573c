"""`skysieve stream`: one source in; rows as they come, a ledger of them, and a page out."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ..errors import SkySieveError
from ..files import refuse_existing, sole_writer
from ..io.folders import scan
from ..io.live.raw import STANDARD_INPUT, RawSource
from ..io.live.video import VideoSource
from ..writers.format import Format
from ..writers.preview import Previews
from ..writers.suffixes import choose_format
from .arrivals import Arrivals
from .command import Interruption
from .ledger import Ledger
from .memory import Memory
from .old_rows import OldRows
from .output import Output
from .progress import Progress
from .recorder import Recorder
from .threads import Source, run_pipeline
from .watching import FileSource
from .work import FrameDetector, Work

#: A run may add to an earlier one's output only if these are the same.
_DECIDING_OPTIONS = (
    *("model", "threshold", "scale", "stars", "dark", "link", "size", "pixel_format"),
    *("time_offset", "row_time", "exposure", "stamp", "utc_offset"),
)


def run_live(options: argparse.Namespace) -> int:
    """Returns the exit status: 1 if any file or frame was not done in full, or was dropped."""
    make_format, work = choose_format(options, live=True), Work.from_options(options)
    camera = _camera(options)
    with ExitStack() as stack:
        if options.out:
            stack.enter_context(sole_writer(options.out))
        ledger = stack.enter_context(closing(_ledger(options, camera is not None))) if options.out else None
        resumed = bool(ledger and ledger.resumed)
        if options.out and not resumed:
            refuse_existing(options.out, overwrite=options.overwrite)
        follows = camera is None and _follows(options, ledger)
        detector = stack.enter_context(closing(FrameDetector(work)))
        if isinstance(camera, RawSource):
            camera.read_into(detector)
        output = Output(options.out, make_format(detector.classes), ledger)
        progress = stack.enter_context(
            closing(Progress(detector.description, live=True, to_file=bool(options.out)))
        )
        page = None
        if options.serve:
            from ..web.page import Page

            page = Page(options.serve, detector.description, progress, colour=bool(detector.classes))
            stack.callback(page.close)
            progress.say(f"the page is at {page.url}" + " for anyone on the network" * (not page.is_private))
        recorder = Recorder(
            work,
            output,
            progress,
            boxes=bool(detector.classes),
            # A kill may have come between a frame's picture and its rows.
            previews=options.preview
            and Previews(
                options.preview,
                options.paths,
                overwrite=options.overwrite or resumed,
                recursive=options.recursive,
            ),
            show=page.show if page else None,
            first_track=ledger.last_track + 1 if ledger else 1,
        )
        if ledger and resumed:
            output.format.continue_from(options.out)
            progress.say(f"{options.out}: adding to it, from where the last run stopped")
            if ledger.models and detector.models.items() - ledger.models.items():
                progress.say(_change_of_model(options, ledger.models, detector.models))
        elif ledger:
            ledger.models = detector.models
        marks = ledger.marks() if ledger else ()
        source = _source(options, camera, work, progress, marks, output.format, follows=follows)
        with Interruption() as interruption, recorder.recording(interruption):
            if ledger:
                ledger.follows = follows
            if follows:
                output.start()
                progress.say(f"following {', '.join(map(str, options.paths))}; Ctrl-C stops")
            run_pipeline(source, detector, recorder, progress, interruption)
        if not (source.endless or interruption.status) and options.follow is None and _folders(options):
            progress.say("done with the files that are there; --follow waits for more")
    return interruption.status or int(progress.failed)


def _change_of_model(options: argparse.Namespace, before: Mapping[str, str], now: Mapping[str, str]) -> str:
    old, new = (
        " and ".join(f"{name} ({start[:8]})" for name, start in some.items()) for some in (before, now)
    )
    return (
        f"{options.out}: the {'' if options.model else 'default '}model has changed; "
        f"its first rows are by {old}, and new ones will be by {new}"
    )


def _camera(options: argparse.Namespace) -> RawSource | VideoSource | None:
    """None if the frames come as files."""
    path: Path = options.paths[0]
    if not (options.size or any(path == STANDARD_INPUT or path.is_char_device() for path in options.paths)):
        return None
    if len(options.paths) > 1 or path.is_dir():
        raise SkySieveError("a video device or a source of raw frames (with --size) must be the only SOURCE")
    return (VideoSource if path.is_char_device() else RawSource)(path, options.size, options.pixel_format)


def _ledger(options: argparse.Namespace, from_camera: bool) -> Ledger:
    deciding = {f"--{name.replace('_', '-')}": getattr(options, name) for name in _DECIDING_OPTIONS}
    deciding["SOURCE"] = "a camera" if from_camera else "files"
    texts = {name: "" if value is None or value is False else str(value) for name, value in deciding.items()}
    return Ledger(options.out, texts, resume=not options.overwrite)


def _folders(options: argparse.Namespace) -> list[Path]:
    return [path for path in options.paths if path.is_dir()]


def _follows(options: argparse.Namespace, ledger: Ledger | None) -> bool:
    """Scripts count on a run over finished files to end, so it waits only where that is plainly meant."""
    folders, follows = _folders(options), options.follow
    if follows is None:
        is_empty = folders == options.paths and not any(any(scan(path, recursive=True)) for path in folders)
        follows = bool(
            is_empty or options.serve or options.wcs_wait or (ledger and ledger.resumed and ledger.follows)
        )
    if follows:
        for path in options.paths:
            path.stat()  # a mistyped name would be waited for all night
        watched = [folder.resolve() for folder in folders]
        pictures = options.preview and options.preview.resolve()
        if pictures and (pictures in watched or (options.recursive and set(pictures.parents) & set(watched))):
            raise SkySieveError(
                "--preview must be outside the folder that is followed, which is the camera's"
            )
    return bool(follows)


def _source(
    options: argparse.Namespace,
    camera: RawSource | VideoSource | None,
    work: Work,
    progress: Progress,
    marks: Iterable[Sequence[int]],
    layout: Format,
    *,
    follows: bool,
) -> Source:
    if camera:
        name = Path("stdin") if options.paths == [STANDARD_INPUT] else options.paths[0]
        arrivals = Arrivals(name, marks, progress, drop=options.drop or isinstance(camera, VideoSource))
        return Source(partial(camera.feed, arrivals=arrivals), endless=True, fleeting=True)
    memory = Memory(marks, work.clock, partial(OldRows, options.out, layout))
    files = FileSource(
        options.paths, work, memory, progress, recursive=options.recursive, wcs_wait=options.wcs_wait
    )
    return Source(files.follow if follows else files.feed_once, endless=follows)
