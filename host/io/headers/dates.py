"""Parses dates and times of day in the forms that cameras write. An ambiguous date gives each reading."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIRST_SATELLITE = 57
_ZONE = r"(?:Z|UTC?|GMT)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"
_FRACTION = r"(?:[.,](?P<fraction>\d*))?"
_AFTER = r"\s*(?P<half>[AP]M\b)?\s*(?P<zone>.*)"
_TIMES = tuple(
    re.compile(pattern + _AFTER, re.IGNORECASE)
    for pattern in (
        r"(?P<hour>\d\d?)(?P<mark>[-:_. ]) ?(?P<minute>\d\d?)(?P=mark) ?(?P<second>\d\d?)" + _FRACTION,
        r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)" + _FRACTION,
        r"(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>)(?P<fraction>)",
    )
)
_DATE = re.compile(
    r"(?:\d{1,4}(?P<mark>[-/._])\d\d?(?P=mark)\d{1,4}|\d{4}:\d\d:\d\d|\d{8}|\d{4}[-.]\d{3})(?!\d)"
    r"|(?P<words>(?:\d{1,4}[-/ ][a-z]{3,9}[-/ ]|[a-z]{3,9} +\d\d?,? )\d{1,4})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TimeOfDay:
    """A time of day as a header writes it.

    `step` is the resolution of its last digit, in seconds. `zone` is the text that follows, if any.
    """

    minutes: timedelta
    second: float
    step: float
    zone: str


def read_date(text: str, comment: str = "") -> tuple[list[datetime], TimeOfDay | None]:
    """Return the days that `text` can mean, and any time that follows. Raises ValueError if it is no date."""
    # C's ctime has the time before the year.
    text = re.sub(r"^[A-Za-z]{3} ([A-Za-z]{3} +\d+) (\S+) (\d{4})$", r"\1 \3 \2", text)
    if not (match := _DATE.match(text)):
        raise ValueError(text)
    days = set()
    for year, month, day in _fields(match, comment):
        with suppress(ValueError):
            days.add(datetime(year, month, day) if month else datetime.strptime(f"{year} {day}", "%Y %j"))
    if not days:
        raise ValueError(text)
    rest = text[match.end() :].lstrip("Tt ,_-:")
    return sorted(days), read_time(rest) if rest.strip("Z") else None


def read_time(text: str) -> TimeOfDay:
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in _TIMES)), None)):
        raise ValueError(text)
    hour, minute, fraction = int(match["hour"]), int(match["minute"]), match["fraction"] or ""
    second = float(f"{match['second'] or 0}.{fraction}")
    if hour > (12 if match["half"] else 23) or minute > 59 or second >= 61:
        raise ValueError(text)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    zone = match["zone"].strip("() ")
    if zone and not zone.isalpha():
        zone_offset(zone)
    step = 10.0 ** -len(fraction) if match["second"] else 60
    return TimeOfDay(timedelta(hours=hour, minutes=minute), second, step, zone)


def zone_offset(zone: str) -> timedelta:
    """Return how far a zone is ahead of UTC.

    Raises ValueError for a name such as CST, which several zones share.
    """
    if not zone or not (match := re.fullmatch(_ZONE, zone, re.IGNORECASE)):
        raise ValueError(zone)
    hours, minutes = int(match["hours"] or 0), int(match["minutes"] or 0)
    if hours > 14 or minutes > 59:
        raise ValueError(zone)
    return timedelta(hours=hours, minutes=minutes) * (-1 if match["sign"] == "-" else 1)


def _fields(match: re.Match[str], comment: str) -> list[tuple[int, int, int]]:
    """Return each possible (year, month, day). A month of 0 means that the day is a day of the year."""
    parts = re.findall(r"\d+|[a-z]+", match[0].lower())
    if match["words"]:
        (name,) = (part for part in parts if part.isalpha())
        day, year = sorted((part for part in parts if part.isdigit()), key=len)
        if len(year) != 4:
            raise ValueError(match[0])
        return [(int(year), _MONTHS.index(name[:3]) + 1, int(day))]
    if len(parts) == 1:
        return [(int(parts[0][:4]), int(parts[0][4:6]), int(parts[0][6:]))]
    if len(parts) == 2:
        return [(int(parts[0]), 0, int(parts[1]))]
    readings = (dict(zip(order, parts, strict=True)) for order in _orders(parts, match["mark"], comment))
    return [(_year(read["y"]), int(read["m"]), int(read["d"])) for read in readings if int(read["m"])]


def _orders(parts: list[str], mark: str, comment: str) -> list[str]:
    if len(parts[0]) > 2:
        return ["ymd"]
    spelled = re.search(r"(d)d\W(m)m\W(?:cc)?(y)y|(m)m\W(d)d\W(y)y|\b(y)y\W(m)m\W(d)d", comment.lower())
    if spelled:
        return ["".join(filter(None, spelled.groups()))]
    # The first FITS standard's DD/MM/YY, whose year some programs let run past 99.
    if mark == "/" and len(parts[2]) < 4 and int(parts[2]) >= _FIRST_SATELLITE:
        return ["dmy"]
    day_first = ["dmy"] if mark == "." else ["dmy", "mdy"]
    return day_first if len(parts[2]) > 2 else [*day_first, "ymd"]


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < _FIRST_SATELLITE else 1900)
