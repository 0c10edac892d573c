"""Which frames are read, in what order, and in what parts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..errors import SkySieveError
from ..io import Frame, read_frames, read_headers
from ..io.folders import image_files
from ..io.headers.timing import Clock, frame_timing
from ..tracking.sequences import Camera, camera_of
from .progress import Progress

#: A larger file is shared among workers, in parts of about _PART_PIXELS.
_LARGE_FILE = 1 << 22
_PART_PIXELS = 1 << 22


@dataclass(frozen=True)
class Part:
    """Frames from `first` to before `stop`, or to the end. The cameras in `ends` have no later frame."""

    path: Path
    first: int = 0
    stop: int | None = None
    ends: tuple[Camera, ...] = ()


def list_files(paths: Iterable[Path], progress: Progress, *, recursive: bool) -> list[Path]:
    files = []
    for path in paths:
        try:
            files += image_files(path, recursive=recursive, on_unread=progress.pass_over)
        except SkySieveError as error:
            progress.fail(error)
    return files


def frames_of(
    part: Part, on_error: Callable[[SkySieveError], None], *, base: Path = Path()
) -> Iterator[Frame]:
    try:
        yield from read_frames(part.path, part.first, part.stop, base=base)
    except SkySieveError as error:
        on_error(error)


def plan(files: Iterable[Path], clock: Clock, *, by_time: bool) -> list[Part]:
    """If `by_time`, which takes a look at every header, frames with no time follow in the order given."""
    if not by_time:
        return [Part(path) for path in files]
    runs = [run for path in files for run in _runs(path, clock)]
    runs.sort(key=lambda run: (run[0] is None, run[0] or 0))
    last = {camera: number for number, (_, cameras, _) in enumerate(runs) for camera in cameras}
    return [
        Part(part.path, part.first, part.stop, tuple(camera for camera in cameras if last[camera] == number))
        for number, (_, cameras, part) in enumerate(runs)
    ]


def split(part: Part) -> Iterator[Part]:
    """Into parts that are small enough to send between processes."""
    starts, pixels = [part.first], 0
    with suppress(SkySieveError, OSError):  # the worker will meet it too, and report it
        # A zipped file can only be read from its start.
        if part.path.stat().st_size > _LARGE_FILE and part.path.suffix.lower() not in (".gz", ".bz2"):
            for index, header in enumerate(read_headers(part.path, part.first, part.stop), part.first):
                if pixels >= _PART_PIXELS:
                    starts.append(index)
                    pixels = 0
                pixels += header.shape[0] * header.shape[1]
    yield from (Part(part.path, first, stop) for first, stop in pairwise(starts))
    yield Part(part.path, starts[-1], part.stop, part.ends)


def _runs(path: Path, clock: Clock) -> Iterator[tuple[float | None, list[Camera], Part]]:
    """A file that is in time order is one run, with its first time. Any other is taken frame by frame."""
    times: list[float | None] = []
    cameras: dict[Camera, float | None] = {}
    in_order = True
    with suppress(SkySieveError):  # reading it will report this
        for header in read_headers(path):
            time = frame_timing(header, clock).middle
            camera = camera_of(path, header, timed=time is not None)
            in_order &= (time or 0) >= (cameras.get(camera, time) or 0)
            cameras[camera] = time
            times.append(time)
    if in_order:
        yield times[0] if times else None, list(cameras), Part(path)
        return
    for index, time in enumerate(times):
        yield time, list(cameras), Part(path, index, index + 1 if index + 1 < len(times) else None)
