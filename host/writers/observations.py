"""What TDM and IOD share: which rows are observations, and of what."""

from dataclasses import dataclass, replace

from ..errors import SkySieveError
from ..io.headers.participants import Participants
from .format import Format
from .report import Place, Report, Row


@dataclass(frozen=True)
class Observation:
    row: Row
    instant: float
    place: Place
    participants: Participants


class ObservationFormat(Format):
    """`given` is what the user said of the site and the object, which goes before the header."""

    may_be_empty = False
    title: str

    def __init__(self, given: Participants) -> None:
        self._given = given
        self._names_object = bool(given.name or given.designator)

    def observations(self, report: Report) -> list[Observation]:
        timing = report.timing
        reasons = [timing.remark] * (timing.middle is None or timing.doubtful) + [report.no_sky] * bool(
            report.no_sky
        )
        if reasons:
            raise SkySieveError(
                f"{report.path}: {self.title} needs a time and a sky position, but {', and '.join(reasons)}"
            )
        usable = [(row, row.instant, row.place) for row in report.rows if not row.found.cut]
        return [
            Observation(row, instant, place, self._parties(report, row))
            for row, instant, place in usable
            if instant is not None and place
        ]

    def remarks(self, report: Report) -> list[str]:
        remarks = [report.participants.remark] * bool(report.participants.remark and not self._names_object)
        if any(row.found.cut for row in report.rows):
            remarks.append(f"a streak that leaves the frame has no known midpoint, so {self.title} omits it")
        if self._names_object and sum(not row.found.cut for row in report.rows) > 1:
            remarks.append("a frame has several objects, and all get the identity that you gave: check them")
        return remarks

    def _parties(self, report: Report, row: Row) -> Participants:
        header, given = report.participants, self._given
        # A header names what the telescope was aimed at. That may be a galaxy, or any of several rows.
        is_target = len(report.rows) == 1 and (
            header.number or header.designator or row.found.kind == "point"
        )
        target = given if self._names_object or not is_target else header
        return replace(
            target,
            site=given.site or header.site,
            station=header.station if given.station is None else given.station,
            location=header.location,
        )
