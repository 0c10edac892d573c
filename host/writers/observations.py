"""What TDM and IOD share: which rows are observations, and of what."""

from dataclasses import dataclass, replace

from ..detections import Kind
from ..errors import SkySieveError
from ..io.headers.participants import Participants
from ..orbits.sightings import Place
from ..record import Record, Row
from .format import Format


@dataclass(frozen=True)
class Observation:
    row: Row
    instant: float
    place: Place
    participants: Participants


class ObservationFormat(Format):
    """A format for observations.

    `given` is what the user said of the site and the object, which overrides the header.
    """

    may_be_empty = False
    title: str

    def __init__(self, given: Participants) -> None:
        self._given = given
        self._names_object = bool(given.name or given.designator)

    def observations(self, record: Record) -> list[Observation]:
        timing = record.timing
        reasons = [timing.remark] * (timing.middle is None or timing.doubtful) + [record.no_wcs] * bool(
            record.no_wcs and record.observed
        )
        if reasons:
            raise SkySieveError(
                f"{record.path}: {self.title} needs a time and a sky position, but {', and '.join(reasons)}"
            )
        rows = record.observed
        usable = [(row, row.instant, row.place) for row in rows if not row.found.cut]
        return [
            Observation(row, instant, place, self._participants(record, row, alone=_is_alone(record)))
            for row, instant, place in usable
            if instant is not None and place
        ]

    def remarks(self, record: Record) -> list[str]:
        remarks = [record.participants.remark] * bool(record.participants.remark and not self._names_object)
        if any(row.found.cut for row in record.observed):
            remarks.append(f"a streak that leaves the frame has no known midpoint, so {self.title} omits it")
        if self._names_object and sum(not row.found.cut for row in record.observed) > 1:
            remarks.append("a frame has several objects, and all get the identity that you gave: check them")
        return remarks

    def _participants(self, record: Record, row: Row, *, alone: bool) -> Participants:
        header, given = record.participants, self._given
        # A header names what the telescope was aimed at. That may be a galaxy, or any of several rows.
        is_target = alone and (header.number or header.designator or row.found.kind == Kind.POINT)
        target = given if self._names_object or not is_target else header
        if not self._names_object and row.identity and (named := row.identity.satellite):
            target = Participants(name=named.name, number=named.number, designator=named.designator)
        return replace(
            target,
            site=given.site or header.site,
            station=header.station if given.station is None else given.station,
            location=header.location,
        )


def _is_alone(record: Record) -> bool:
    return sum(not row.found.is_rejected for row in record.rows) == 1
