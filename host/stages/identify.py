"""The identify stage: it names tracks and lone streaks by a catalogue of orbits."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from ..errors import OnError, SkySieveError
from ..io.headers.location import Location, header_location
from ..io.headers.participants import Participants
from ..orbits.catalogue import Catalogue
from ..orbits.naming import SAME_PASS, Verdict, judge
from ..orbits.sightings import Seen
from ..record import Record, Row
from ..tracking.sequences import CERTAIN_GAP, Camera
from .cameras import CameraStage

#: A frame with a track waits for this many later frames, and this many seconds of them, ...
_LATER_FRAMES, _LATER_SECONDS = 6, 20
#: ... unless that would hold more than so many frames, or so many pixels for pictures.
_MOST_FRAMES, _MOST_PIXELS = 2000, 1 << 27
#: A track's rows so far are halved when they pass this many.
_MOST_ROWS = 256
_NO_SITE = "its header does not say where the camera is, so nothing is named; give --location LAT,LON,METRES"


class Identify(CameraStage):
    """The identify stage. With no `location`, each frame's header must give one.

    Frames come late from the `link` stage, so only that can tell whether a camera has stopped.
    """

    def __init__(
        self, catalogue: Catalogue, location: Location | None, link: CameraStage, on_error: OnError
    ) -> None:
        super().__init__()
        self._catalogue, self._location, self._link, self._on_error = catalogue, location, link, on_error
        self._has_complained = False

    def _new_sequence(self) -> "_Camera":
        return _Camera(self._catalogue)

    def has_stopped(self, camera: Camera) -> bool:
        return self._link.has_stopped(camera)

    def __call__(self, records: Iterator[Record]) -> Iterator[Record]:
        return super().__call__(map(self._with_lone_names, records))

    def _with_lone_names(self, record: Record) -> Record:
        if not (seen := [(row, each) for row in record.rows if (each := record.seen(row))]):
            return record
        record.location = self._location or header_location(record.participants.location)
        if not record.location:
            if not self._has_complained:
                self._on_error(SkySieveError(f"{record.path}: {_NO_SITE}"))
            self._has_complained = True
            return record
        if not self._location:
            record.remarks.append(f"the site is {record.location}, by the header")
        if (header := record.participants).number in self._catalogue:
            # The header says what the telescope was aimed at, and the catalogue whether that is what it saw.
            record.participants = Participants(header.site, header.station, header.location)
        lone = [(row, each) for row, each in seen if row.found.track is None]
        verdicts = judge([([each], record.location) for _, each in lone], self._catalogue)
        names = {
            id(row): verdict.identities([each])[0]
            for (row, each), verdict in zip(lone, verdicts, strict=True)
            if verdict
        }
        record.rows = [replace(row, identity=names.get(id(row))) for row in record.rows]
        return record


class _Camera:
    """Holds one camera's frames until their tracks are long enough to name."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._held, self._pixels = catalogue, deque[Record](), 0
        self._rows: dict[int, list[Seen]] = {}
        self._last_seen: dict[int, float] = {}

    def add(self, record: Record) -> list[Record]:
        self._held.append(record)
        self._pixels += record.frame.image.size
        for row, track in _unnamed(record):
            rows, self._last_seen[track] = self._rows.setdefault(track, []), row.instant or 0
            if (seen := record.seen(row)) and not row.found.flags:
                rows.append(seen)
            if len(rows) > _MOST_ROWS:
                del rows[1:-1:2]
        done = []
        while self._held and self._is_due(self._held[0], record):
            done.append(self._release())
        return done

    def finish(self) -> list[Record]:
        return [self._release() for _ in range(len(self._held))]

    def _is_due(self, first: Record, last: Record) -> bool:
        if not _unnamed(first) or len(self._held) > _MOST_FRAMES or self._pixels > _MOST_PIXELS:
            return True
        seconds = abs((last.timing.seconds or 0) - (first.timing.seconds or 0))
        return len(self._held) > _LATER_FRAMES and seconds > _LATER_SECONDS

    def _release(self) -> Record:
        first = self._held[0]
        if first.location and (due := {track for _, track in _unnamed(first)}):
            self._name(due, first.location)
        self._pixels -= first.frame.image.size
        return self._held.popleft()

    def _name(self, due: set[int], location: Location) -> None:
        """Name these tracks in all the held frames. Others are judged too, as they may be rivals."""
        now = self._held[0].timing.middle or 0
        for track, instant in list(self._last_seen.items()):
            if now - instant > CERTAIN_GAP and track not in due:
                del self._rows[track], self._last_seen[track]
        tracks = [
            track
            for track, rows in self._rows.items()
            if rows and (track in due or now - self._last_seen[track] < SAME_PASS)
        ]
        verdicts = judge([(self._rows[track], location) for track in tracks], self._catalogue)
        for track, verdict in zip(tracks, verdicts, strict=True):
            if verdict and track in due:
                self._apply(track, verdict)

    def _apply(self, track: int, verdict: Verdict) -> None:
        waiting = [
            (rows, index, seen)
            for record in self._held
            for rows in (record.rows, record.fitted)
            for index, row in enumerate(rows)
            if row.found.track == track and not row.identity and (seen := record.seen(row))
        ]
        identities = verdict.identities([seen for _, _, seen in waiting])
        for (rows, index, _), identity in zip(waiting, identities, strict=True):
            rows[index] = replace(rows[index], identity=identity)


def _unnamed(record: Record) -> list[tuple[Row, int]]:
    """Return the rows that are in tracks and could be named, but are not yet, with their tracks."""
    rows = record.rows if record.location else []
    return [
        (row, row.found.track) for row in rows if row.found.track and not row.identity and record.seen(row)
    ]
