"""What the stages that work on sequences share: a state for each camera, and frames that are held back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from ..record import Record
from ..tracking.sequences import Camera

#: A live camera has stopped once it is silent for this many of its intervals, and this many seconds.
MISSED_FRAMES, LEAST_WAIT = 5, 20


class Sequence(Protocol):
    """One camera's frames in one stage. Each method returns the records that it is done with."""

    def add(self, record: Record) -> list[Record]: ...

    def finish(self) -> list[Record]: ...


@dataclass
class _Watched:
    sequence: Sequence
    last_seen: float
    interval: float = 0


class CameraStage(ABC):
    """A stage that sorts the linked frames by camera. All other frames pass straight through."""

    def __init__(self) -> None:
        self._cameras: dict[Camera, _Watched] = {}

    @abstractmethod
    def _new_sequence(self) -> Sequence: ...

    def __call__(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            yield from _in_order(self._add(record)) if record.linked else [record]
            if record.ends_sequence:
                yield from self.release()

    def release(self, *, only_silent: bool = False) -> Iterator[Record]:
        """End every camera's sequence, or only those of stopped live cameras, and yield the frames."""
        ended = [camera for camera in self._cameras if not only_silent or self.has_stopped(camera)]
        return _in_order([held for camera in ended for held in self._cameras.pop(camera).sequence.finish()])

    def has_stopped(self, camera: Camera) -> bool:
        if not (watched := self._cameras.get(camera)):
            return True
        return time.monotonic() - watched.last_seen > max(MISSED_FRAMES * watched.interval, LEAST_WAIT)

    def _add(self, record: Record) -> list[Record]:
        camera = record.camera
        if camera not in self._cameras:
            self._cameras[camera] = _Watched(self._new_sequence(), record.read_at)
        watched = self._cameras[camera]
        watched.interval = max(record.read_at - watched.last_seen, record.timing.exposure or 0)
        watched.last_seen = record.read_at
        return watched.sequence.add(record)


def _in_order(records: Iterable[Record]) -> Iterator[Record]:
    return iter(sorted(records, key=lambda record: record.serial))
