"""The link stage: it sorts frames by camera, and gives each camera's to a Linker of its own."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from ..detections import Detections
from ..record import Record
from ..tracking.linker import Linker
from ..tracking.sequences import Camera, Mount, Move, camera_of

#: A live camera has stopped once it is silent for this many of its intervals, and this many seconds.
MISSED_FRAMES, LEAST_WAIT = 5, 20

#: A held record, with its number in the order of arrival.
_Held = tuple[int, Record]


@dataclass
class _Sequence:
    linker: Linker[_Held]
    mount: Mount = field(default_factory=Mount)
    last_seen: float = field(default_factory=time.monotonic)
    interval: float = 0


class Link:
    """The link stage. It holds back 4 frames of each camera, without their pixels unless `keep_pixels`."""

    def __init__(self, first_track: int, *, keep_pixels: bool) -> None:
        self._keep_pixels, self._arrivals = keep_pixels, count()
        self._cameras: dict[Camera, _Sequence] = {}
        self.track_numbers: Iterator[int] = count(first_track)

    def __call__(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            yield from _in_order(self._add(record))
            if record.ends_sequence:
                yield from self.release()

    def release(self, *, only_silent: bool = False) -> Iterator[Record]:
        """End every camera's sequence, or only those of stopped live cameras, and yield the frames."""
        now = time.monotonic()
        ended = [
            camera
            for camera, sequence in self._cameras.items()
            if not only_silent
            or now - sequence.last_seen > max(MISSED_FRAMES * sequence.interval, LEAST_WAIT)
        ]
        return _in_order([held for camera in ended for held in self._cameras.pop(camera).linker.finish()])

    def _add(self, record: Record) -> list[tuple[_Held, Detections]]:
        header, instant, found = record.frame.header, record.timing.middle, record.detections
        camera = camera_of(record.path, header, timed=instant is not None)
        if camera not in self._cameras:
            self._cameras[camera] = _Sequence(Linker(self.track_numbers))
        sequence, now = self._cameras[camera], time.monotonic()
        sequence.interval, sequence.last_seen = (
            max(now - sequence.last_seen, record.timing.exposure or 0),
            now,
        )
        move = sequence.mount.move_to(header, record.participants, record.wcs, instant)
        settled = sequence.linker.finish() if move is Move.NEW_SEQUENCE else []
        held, candidates = (next(self._arrivals), record), found.with_only(d for d in found if not d.flags)
        settled += sequence.linker.add(held, instant, record.pixels, candidates, nudged=move is Move.NUDGE)
        if not self._keep_pixels:
            record.drop_pixels()
        return settled


def _in_order(settled: Iterable[tuple[_Held, Detections]]) -> Iterator[Record]:
    for (_, record), linked in sorted(settled, key=lambda each: each[0][0]):
        flagged = [found for found in record.detections if found.flags]
        record.detections[:] = sorted(linked + flagged, key=lambda found: -found.score)
        yield record
