"""Sorts frames by camera, for `--link`."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from ..astrometry.pointing import Mount, Move
from ..detections import Detections
from ..io import Frame
from ..io.headers.header import Header
from ..io.headers.timing import Clock, frame_timing
from .linker import Linker

Camera = tuple[object, ...]

_CAMERA_CARDS = ("TELESCOP", "INSTRUME", "CAMERAID", "CAMID", "DETECTOR", "CCDNUM", "CCD-ID", "CHIP")
#: A live camera has stopped once it is silent for this many of its intervals, and this many seconds.
_MISSED_FRAMES, _LEAST_WAIT = 4, 20


def camera_of(path: Path, header: Header, *, timed: bool) -> Camera:
    """With no times, there is no telling how a stack of frames follows on from the file before it."""
    cards = header.cards
    names = tuple(card.text for card in filter(None, map(cards.get, _CAMERA_CARDS)))
    return path if header.stacked and not timed else path.parent, timed, header.sensor, header.shape, names


@dataclass
class _Sequence:
    linker: Linker[tuple[int, Frame]]
    mount: Mount = field(default_factory=Mount)
    last_seen: float = field(default_factory=time.monotonic)
    interval: float = 0


class Sequences:
    """A Linker for each camera. Frames come back with no pixels, unless it is to `keep_images`."""

    def __init__(self, clock: Clock, *, keep_images: bool, first_track: int = 1) -> None:
        self._clock, self._keep_images = clock, keep_images
        self._tracks, self._arrivals = count(first_track), count()
        self._cameras: dict[Camera, _Sequence] = {}

    def add(self, frame: Frame, detections: Detections) -> list[tuple[Frame, Detections]]:
        """The frames that are now settled."""
        timing = frame_timing(frame.header, self._clock)
        camera = camera_of(frame.path, frame.header, timed=timing.middle is not None)
        if camera not in self._cameras:
            self._cameras[camera] = _Sequence(Linker(self._tracks))
        sequence, now = self._cameras[camera], time.monotonic()
        sequence.interval, sequence.last_seen = max(now - sequence.last_seen, timing.exposure or 0), now
        kept = frame if self._keep_images else replace(frame, image=np.empty((0, 0)))
        move = sequence.mount.move_to(frame.header, timing.middle)
        settled = sequence.linker.finish() if move is Move.NEW_SEQUENCE else []
        key = (next(self._arrivals), kept)
        settled += sequence.linker.add(key, timing.middle, frame.image, detections, nudged=move is Move.NUDGE)
        return _in_order(settled)

    def finish(self, cameras: Iterable[Camera] | None = None) -> list[tuple[Frame, Detections]]:
        """The frames still held for these cameras, or for all."""
        ended = [
            self._cameras.pop(camera, None) for camera in list(self._cameras if cameras is None else cameras)
        ]
        return _in_order(held for sequence in ended if sequence for held in sequence.linker.finish())

    def silent(self) -> list[Camera]:
        now = time.monotonic()
        return [
            camera
            for camera, sequence in self._cameras.items()
            if now - sequence.last_seen > max(_MISSED_FRAMES * sequence.interval, _LEAST_WAIT)
        ]


def _in_order(settled: Iterable[tuple[tuple[int, Frame], Detections]]) -> list[tuple[Frame, Detections]]:
    return [(frame, detections) for (_, frame), detections in sorted(settled, key=lambda held: held[0][0])]
