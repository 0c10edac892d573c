"""Which frames are read, in what order, and which of them must be searched together."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ..config import Config
from ..errors import OnError, SkySieveError
from ..io import Frame, read_frames, read_headers
from ..io.folders import image_files
from ..io.headers.participants import read_participants
from ..io.headers.timing import Clock, frame_timing
from ..io.video import is_video
from ..record import Record
from ..tracking.sequences import CERTAIN_GAP, Camera, camera_of, target_of

#: Frames that are not linked are shared among workers in parts of about this many pixels.
PART_PIXELS = 1 << 22
UNREAD_TYPE = "not searched, as files of this type cannot be read"


@dataclass(frozen=True)
class Part:
    """A file's frames from `first` to before `stop`, or to its end."""

    path: Path
    first: int = 0
    stop: int | None = None


#: Parts whose frames may be linked with each other, and with no others.
Sequence = list[Part]


def list_files(
    paths: Iterable[Path], on_error: OnError, on_unread: Callable[[Path], None], *, recursive: bool
) -> list[Path]:
    files = []
    for path in paths:
        try:
            files += image_files(path, recursive=recursive, on_unread=on_unread)
        except SkySieveError as error:
            on_error(error)
    return files


def with_positions(config: Config, paths: Iterable[Path], *, recursive: bool) -> Config:
    """Return the configuration with the order of the files, if their times are to be counted from it."""
    clock = config.clock
    if clock.start is None and clock.frame_rate is None:
        return config
    # The run itself reports what cannot be listed.
    files = list_files(paths, lambda _: None, lambda _: None, recursive=recursive)
    if clock.start is not None and len(files) > 1 and any(map(is_video, files)):
        raise SkySieveError("--start is the time of one video's first frame, so give each a run of its own")
    # No file has the empty name, which keeps a folder that is still empty from passing for a lone file.
    positions = {"": -1} | {os.path.abspath(path): place for place, path in enumerate(files)}  # noqa: PTH100
    return replace(config, clock=replace(clock, positions=positions))


def is_linked(sequence: Sequence, config: Config) -> bool:
    return is_video(sequence[0].path) if config.link is None else config.link


def frames_of(parts: Iterable[Part], on_error: OnError, *, base: Path = Path()) -> Iterator[Frame]:
    """Yield the parts' frames, skipping the rest of a part that fails. Relative paths start from `base`."""
    for part in parts:
        try:
            yield from read_frames(part.path, part.first, part.stop, base=base)
        except SkySieveError as error:
            on_error(error)


def as_one_sequence(records: Iterator[Record]) -> Iterator[Record]:
    """Yield the records, with the last marked as the end of a sequence."""
    following = next(records, None)
    while record := following:
        following = next(records, None)
        record.ends_sequence = following is None
        yield record


def plan(files: Iterable[Path], config: Config) -> list[Sequence]:
    """Return the files' frames in sequences. To link them, it reads every header for its time and camera.

    Sequences come in the order of their first times. Frames with no time follow, in the order given.
    """
    if not config.link:
        return [[Part(path)] for path in files]
    spans = [span for path in files for span in _spans(path, config.clock)]
    spans.sort(key=lambda span: span.first_time)
    # Cameras that share a file, as the sensors of a mosaic do, are read together.
    groups: dict[Camera, frozenset[Camera]] = {}
    for cameras in {span.cameras for span in spans}:
        group = cameras.union(*(groups.get(camera, ()) for camera in cameras))
        groups.update(dict.fromkeys(group, group))
    sequences: list[Sequence] = []
    latest: dict[frozenset[Camera], tuple[Sequence, float, object]] = {}
    for span in spans:
        group = groups[next(iter(span.cameras))] if span.cameras else span.cameras
        sequence, last_time, target = latest.get(group, ([], -math.inf, None))
        if (
            not sequence
            or span.first_time - last_time > CERTAIN_GAP
            or (len(group) == 1 and span.targets[0] != target)
        ):
            sequences.append(sequence := [])
        sequence.append(span.part)
        latest[group] = sequence, max(last_time, span.last_time), span.targets[-1]
    return sequences


def split(part: Part) -> Iterator[Part]:
    """Yield the part in pieces that several workers can share."""
    starts, pixels = [part.first], 0
    with suppress(SkySieveError, OSError):  # the worker will meet it too, and report it
        # A zipped file or a video can only be read from its start.
        is_serial = part.path.suffix.lower() in (".gz", ".bz2") or is_video(part.path)
        if part.path.stat().st_size > PART_PIXELS and not is_serial:
            for index, header in enumerate(read_headers(part.path, part.first, part.stop), part.first):
                if pixels >= PART_PIXELS:
                    starts.append(index)
                    pixels = 0
                pixels += header.shape[0] * header.shape[1]
    yield from (Part(part.path, first, stop) for first, stop in pairwise([*starts, part.stop]))  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Span:
    """A part, with the times and targets of its first and last frames. A missing time is infinite."""

    part: Part
    first_time: float
    last_time: float
    cameras: frozenset[Camera]
    targets: tuple[object, object]


def _spans(path: Path, clock: Clock) -> Iterator[_Span]:
    """Yield one span for a file whose frames are in time order, and otherwise one for each frame."""
    times: list[float] = []
    targets: list[object] = []
    latest: dict[Camera, float] = {}
    in_order = True
    with suppress(SkySieveError):  # reading it will report this
        # A video's frames are in order, and each would have to be decoded for its header.
        for header in read_headers(path, 0, 1 if is_video(path) else None):
            instant = frame_timing(header, clock).middle
            camera, time = (
                camera_of(path, header, timed=instant is not None),
                math.inf if instant is None else instant,
            )
            in_order &= time >= latest.get(camera, time)
            latest[camera] = time
            times.append(time)
            targets.append(target_of(read_participants(header.cards)))
    cameras = frozenset(latest)
    if in_order:
        times, targets = times or [math.inf], targets or [None]
        yield _Span(Part(path), times[0], times[-1], cameras, (targets[0], targets[-1]))
        return
    for index, (time, target) in enumerate(zip(times, targets, strict=True)):
        part = Part(path, index, index + 1 if index + 1 < len(times) else None)
        yield _Span(part, time, time, cameras, (target, target))
