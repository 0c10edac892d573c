"""One object's mean elements, from a TLE's two lines or an OMM's fields. `sgp4` propagates them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ..io.headers.participants import catalogue_number, designator
from ..io.text_tables import read_number, read_utc

_NUMBER = r"(?P<number>[A-HJ-NP-Z\d ][\d ]{3}\d)"
_ANGLE, _POWER = r"[ \d]{3}\.\d{4}", r"[-+ ][ \d]{5}[-+ \d]\d"
_TLE_LINES = (
    re.compile(
        rf"1 {_NUMBER}. (?P<launch>.{{8}}) \d\d[ \d]{{3}}\.\d{{8}} [-+ 0]\.\d{{8}} {_POWER} {_POWER} "
        r"(?P<model>[ \d]) [ \d]{4}\d?"
    ),
    re.compile(rf"2 {_NUMBER} {_ANGLE} {_ANGLE} [ \d]{{7}} {_ANGLE} {_ANGLE} [ \d]\d\.\d{{8}}[ \d]{{5}}\d?"),
)
_CHECKED_COLUMNS = 68
_NEEDED = (
    "MEAN_MOTION",
    "ECCENTRICITY",
    "INCLINATION",
    "RA_OF_ASC_NODE",
    "ARG_OF_PERICENTER",
    "MEAN_ANOMALY",
)
_OPTIONAL = ("MEAN_MOTION_DOT", "MEAN_MOTION_DDOT")
#: What `sgp4` asks for and does not use. It refuses large catalogue numbers, so it is given none.
_UNUSED = {
    "CLASSIFICATION_TYPE": "U",
    "OBJECT_ID": "",
    **dict.fromkeys(("EPHEMERIS_TYPE", "ELEMENT_SET_NO", "REV_AT_EPOCH", "NORAD_CAT_ID"), 0),
}
_CONVENTIONS = {
    "MEAN_ELEMENT_THEORY": ("SGP4", "SGP/SGP4"),
    "REF_FRAME": ("TEME",),
    "TIME_SYSTEM": ("UTC",),
    "CENTER_NAME": ("EARTH",),
}
_SGP4_XP = "4"


@dataclass(frozen=True)
class Satellite:
    """What an object is called. `designator` has the form 98 067A."""

    number: int
    name: str | None = None
    designator: str | None = None

    def __str__(self) -> str:
        return f"{self.number} ({self.name})" if self.name else str(self.number)


@dataclass(frozen=True)
class Elements:
    satellite: Satellite
    satrec: Any


def from_tle(name: str, first: str, second: str) -> Elements:
    """Return the elements in a TLE. Raises ValueError if it is garbled, which `sgp4` would not notice."""
    from sgp4.api import Satrec
    from sgp4.io import compute_checksum

    fields = []
    for place, (line, pattern) in enumerate(zip((first, second), _TLE_LINES, strict=True), 1):
        if not (match := pattern.fullmatch(line.ljust(_CHECKED_COLUMNS))):
            raise ValueError(f"its line {place} does not have a TLE's columns")
        if line[_CHECKED_COLUMNS:] not in ("", str(compute_checksum(line))):
            raise ValueError(f"its line {place} fails its checksum")
        fields.append(match.groupdict())
    number, other = (catalogue_number(each["number"].strip()) for each in fields)
    if number is None or number != other:
        raise ValueError("its two lines are of different objects")
    _check_model(fields[0]["model"])
    satellite = Satellite(number, name.removeprefix("0 ").strip() or None, designator(fields[0]["launch"]))
    return _checked(satellite, Satrec.twoline2rv(first, second))


def from_omm(fields: Mapping[str, str]) -> Elements:
    """Return the elements in an OMM's fields, named in upper case. Raises ValueError if it is bad."""
    from sgp4 import omm
    from sgp4.api import Satrec

    for name, allowed in _CONVENTIONS.items():
        if (value := fields.get(name, "").upper()) and value not in allowed:
            raise ValueError(f"its {name} is {value}, and not {allowed[0]}")
    _check_model(fields.get("EPHEMERIS_TYPE", ""))
    if (number := catalogue_number(fields.get("NORAD_CAT_ID", ""))) is None:
        raise ValueError("its NORAD_CAT_ID is no catalogue number")
    numbers = {name: read_number(name, fields.get(name, "")) for name in (*_NEEDED, "BSTAR")}
    numbers |= {name: read_number(name, fields.get(name) or "0") for name in _OPTIONAL}
    minute, second = read_utc("EPOCH", fields.get("EPOCH", ""))
    epoch = (minute + timedelta(seconds=second)).isoformat(timespec="microseconds")
    omm.initialize(satrec := Satrec(), {**_UNUSED, **numbers, "EPOCH": epoch})
    satellite = Satellite(number, fields.get("OBJECT_NAME") or None, designator(fields.get("OBJECT_ID", "")))
    return _checked(satellite, satrec)


def _check_model(ephemeris_type: str) -> None:
    if ephemeris_type == _SGP4_XP:
        raise ValueError("it is for SGP4-XP, which is another model than SGP4")


def _checked(satellite: Satellite, satrec: Any) -> Elements:
    is_orbit = satrec.no_kozai > 0 and 0 <= satrec.ecco < 1 and 0 <= satrec.inclo <= math.pi
    if satrec.error or not (is_orbit and math.isfinite(satrec.a + satrec.bstar)):
        raise ValueError("its elements are of no orbit about the Earth")
    return Elements(satellite, satrec)
