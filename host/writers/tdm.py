"""A CCSDS Tracking Data Message, in the keyword-value form of CCSDS 503.0-B-2."""

import re
from datetime import datetime, timezone

import numpy as np

from ..astrometry.earth import annual_aberration
from ..io.headers.instants import utc_text
from ..io.headers.participants import Participants
from ..orbits.naming import Identity
from ..record import Record
from .observations import Observation, ObservationFormat

_LONGEST_LINE = 254
_UNKNOWN = "UNKNOWN"


class Tdm(ObservationFormat):
    """The TDM format, with a segment for each observation.

    With `gather`, each track's observations share one segment, which is written in the ending.
    """

    title = "TDM"

    def __init__(self, given: Participants, *, gather: bool) -> None:
        super().__init__(given)
        self._gather = gather
        self._tracks: dict[int, list[tuple[str, Observation]]] = {}

    def heading(self) -> str:
        return _lines(
            "CCSDS_TDM_VERS = 2.0",
            "COMMENT Astrometric angles against the stars. No aberration or light time has been applied.",
            "COMMENT CORRECTION_ABERRATION_YEARLY is in degrees, towards the apex of the Earth's motion.",
            f"CREATION_DATE = {datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S}",
            "ORIGINATOR = SKYSIEVE",
        )

    def lines(self, record: Record) -> str:
        origin = f"From {record.name}, frame {record.frame.index}; time by {record.timing.source}"
        text = ""
        for seen in self.observations(record):
            if self._gather and (track := seen.row.found.track) is not None:
                self._tracks.setdefault(track, []).append((origin, seen))
            else:
                text += _segment([(origin, seen)])
        return text

    def ending(self) -> str:
        unnamed_last = sorted(
            self._tracks.values(),
            key=lambda track: all(seen.row.identity and not seen.row.identity.satellite for _, seen in track),
        )
        return "".join(map(_segment, unnamed_last))

    def remarks(self, record: Record) -> list[str]:
        unnamed = any(_site(seen.participants) == _UNKNOWN for seen in self.observations(record))
        return super().remarks(record) + [f"the site is written as {_UNKNOWN}; name it with --site"] * unnamed


def _segment(track: list[tuple[str, Observation]]) -> str:
    origin, first = track[0]
    number = first.row.found.track
    observations = sorted((seen for _, seen in track), key=lambda seen: seen.instant)
    names = map(_identity, (seen.participants for seen in observations))
    target = next(filter(None, names), _UNKNOWN if number is None else f"{_UNKNOWN}-{number}")
    return "\n" + _lines(
        "META_START",
        f"COMMENT {origin}",
        *(
            f"COMMENT Site card {card.name}: {card.text} {card.comment}"
            for card in first.participants.location
        ),
        *_error_comment(observations),
        *_name_comment(observations[-1].row.identity),
        *([] if number is None else [f"TRACK_ID = {number}"]),
        "TIME_SYSTEM = UTC",
        f"START_TIME = {utc_text(observations[0].instant)}",
        f"STOP_TIME = {utc_text(observations[-1].instant)}",
        f"PARTICIPANT_1 = {_value(_site(first.participants))}",
        f"PARTICIPANT_2 = {_value(str(target))}",
        "MODE = SEQUENTIAL",
        "PATH = 2,1",
        "TIMETAG_REF = RECEIVE",
        "ANGLE_TYPE = RADEC",
        "REFERENCE_FRAME = ICRF",
        f"CORRECTION_ABERRATION_YEARLY = {annual_aberration(first.place, first.instant):.7f}",
        "CORRECTIONS_APPLIED = NO",
        "META_STOP",
        "DATA_START",
        *(line for seen in observations for line in _data(seen)),
        "DATA_STOP",
    )


def _data(seen: Observation) -> list[str]:
    time, magnitude = utc_text(seen.instant), seen.row.magnitude
    angles = [
        f"ANGLE_1 = {time} {round(seen.place[0], 8) % 360:.8f}",
        f"ANGLE_2 = {time} {seen.place[1]:.8f}",
    ]
    return angles + ([f"MAG = {time} {magnitude[0]:.2f}"] if magnitude else [])


def _name_comment(identity: Identity | None) -> list[str]:
    if not identity:
        return []
    if identity.satellite:
        return [f"COMMENT By the catalogue, this is {identity.satellite}"]
    listed = " or ".join(map(str, identity.candidates))
    return [f"COMMENT By the catalogue, this may be {listed}" if listed else "COMMENT Not in the catalogue"]


def _identity(participants: Participants) -> int | str | None:
    """Return the object's catalogue number, name or designator.

    A name with no letter, such as an asteroid's 433, is skipped, as it would be read as a catalogue number.
    """
    name = participants.name if re.search(r"[^\W\d_]", participants.name or "") else None
    return participants.number or name or participants.designator


def _error_comment(observations: list[Observation]) -> list[str]:
    """Return a comment line with the largest position errors, as TDM 2.0 has no keyword for them."""
    errors = [
        np.multiply([row.found.along_error, row.found.across_error], row.pixel_deg * 3600)
        for row in (seen.row for seen in observations)
        if row.found.along_error and row.found.across_error and row.pixel_deg
    ]
    text = "COMMENT Largest standard errors in arcseconds: {:.2f} along the track, {:.2f} across it"
    return [text.format(*np.max(errors, axis=0))] if errors else []


def _site(participants: Participants) -> str:
    return participants.site or (_UNKNOWN if participants.station is None else f"{participants.station:04}")


def _value(text: str) -> str:
    """Replace square brackets, which readers take for a unit."""
    return text.replace("[", "(").replace("]", ")")


def _lines(*lines: str) -> str:
    """Join lines, cut to the longest length and to the printable ASCII that the standard allows."""
    return "".join(re.sub(r"[^ -~]", "?", line)[:_LONGEST_LINE].rstrip() + "\n" for line in lines)
