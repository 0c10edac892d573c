"""A table of detections that is read back, from SkySieve or from elsewhere."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..detections import Detection, Flag, Kind
from ..errors import SkySieveError
from ..io import Frame
from ..io.headers.header import Header
from ..io.headers.instants import to_instant, utc_text
from ..io.headers.timing import Timing
from ..io.text_tables import NumberedRow, column_name, find_table, read_number, read_text, read_utc
from ..orbits.sightings import Place
from ..record import NO_PIXELS, Record, Row
from ..writers.tables import COLUMNS, NAME_COLUMNS, Column, Value

NEEDED = ("track", "time_utc", "ra_deg", "dec_deg")
_KNOWN = {column.name: column for column in COLUMNS}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_FLAGS = {str(flag): flag for flag in Flag}
#: Programs write these in a cell that has no value.
_BLANKS = ("", "nan", "null", "none", "n/a", "na", "--")


@dataclass(frozen=True)
class SavedTable:
    """A table's `columns` and each row's `values`, without any earlier names.

    Each row is also the one row of a record.
    """

    columns: list[Column]
    values: list[list[Value]]
    records: list[Record]


def read_table(path: Path, time_offset: float = 0) -> SavedTable:
    """Return a CSV, ECSV or JSON Lines table. Raises SkySieveError, with the line, if a cell is bad."""
    text = read_text(path)
    try:
        if not (table := _json_lines(text) if text.lstrip().startswith("{") else find_table(text, NEEDED)):
            raise SkySieveError(f"a table needs the columns {', '.join(NEEDED)}")
        return _parsed(path, table[0], list(table[1]), time_offset)
    except SkySieveError as error:
        raise SkySieveError(f"{path}: {error}") from error


def _json_lines(text: str) -> tuple[list[str], Iterator[NumberedRow]] | None:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cells = json.loads(line).items() if line.strip() else ()
        except (ValueError, AttributeError, RecursionError) as error:
            raise SkySieveError(f"line {number} is cut off, or is not a JSON object") from error
        if cells:
            rows.append(
                (number, {column_name(name): "" if cell is None else str(cell) for name, cell in cells})
            )
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    return (names, iter(rows)) if set(NEEDED) <= set(names) else None


def _parsed(path: Path, names: list[str], rows: list[NumberedRow], time_offset: float) -> SavedTable:
    names = [name for name in names if name and _KNOWN.get(name) not in NAME_COLUMNS]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SkySieveError(f"it has two columns named {twice}")
    labels = dict.fromkeys(label for _, row in rows if (label := row.get("track", "")).lower() not in _BLANKS)
    numbers = {label: _whole(label) or 0 for label in labels}
    columns = [_KNOWN.get(name, Column(name, "string")) for name in names]
    if not all(numbers.values()):  # another program's tracks may have names, or count from 0
        numbers = {label: number for number, label in enumerate(labels, 1)}
        columns[names.index("track")] = Column("track", "string")
    table = SavedTable(columns, [], [])
    for line, row in rows:
        try:
            if row.get(""):
                raise ValueError("it has more cells than there are columns")
            if missing := next((name for name in NEEDED if name not in row), None):
                raise ValueError(f"it has no {missing}")
            cells = {column.name: _value(column, row.get(column.name, "")) for column in columns}
            record = _record(path, line, cells, numbers.get(row["track"]), time_offset)
        except ValueError as error:
            raise SkySieveError(f"line {line}: {error}") from error
        if time_offset and record.timing.middle is not None:
            cells["time_utc"] = utc_text(record.timing.middle)
        table.values.append(list(cells.values()))
        table.records.append(record)
    return table


def _whole(text: str) -> int | None:
    """Return the whole number in text such as 7 or 7.0, as pandas writes a column with gaps."""
    digits = text.removesuffix(".0").removesuffix(",0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def _value(column: Column, text: str) -> Value:
    if column.datatype == "string":
        return text or None
    if text.lower() in _BLANKS:
        return None
    if column.datatype == "float64":
        return read_number(column.name, text)
    value = _TRUTHS.get(text.lower()) if column.datatype == "bool" else _whole(text)
    if value is None:
        wanted = "True or False" if column.datatype == "bool" else "a whole number"
        raise ValueError(f"{column.name} is {text!r}, which is not {wanted}")
    return value


def _record(path: Path, line: int, cells: dict[str, Value], track: int | None, time_offset: float) -> Record:
    def number(name: str) -> float | None:
        return value if isinstance(value := cells.get(name), float) else None

    def place(ra_name: str, dec_name: str) -> Place | None:
        ra, dec = number(ra_name), number(dec_name)
        if dec is not None and abs(dec) > 90:
            raise ValueError(f"{dec_name} is {dec}, which is beyond the pole")
        return None if ra is None or dec is None else (ra % 360, dec)

    time = str(cells["time_utc"] or "")
    instant = None if time.lower() in _BLANKS else to_instant(read_utc("time_utc", time), "UTC") + time_offset
    ends = place("ra1_deg", "dec1_deg"), place("ra2_deg", "dec2_deg")
    found = Detection(
        Kind.STREAK if all(ends) else Kind.POINT,
        x=number("x") or 0,
        y=number("y") or 0,
        score=number("score") or 0,
        cut=bool(cells.get("cut")),
        track=track,
        flags=tuple(_FLAGS[word] for word in str(cells.get("flags")).split() if word in _FLAGS),
    )
    magnitude = number("mag")
    row = Row(
        found,
        instant,
        place("ra_deg", "dec_deg"),
        ends,
        error=number("error_arcsec"),
        magnitude=None if magnitude is None else (magnitude, number("mag_error") or 1),
        star_trail=number("star_trail_arcsec"),
        label=f"track {cells['track']}" if track else f"the streak on line {line}",
    )
    frame = Frame(
        Path(str(cells.get("file") or path)), int(cells.get("frame") or 0), NO_PIXELS, Header((0, 0))
    )
    source = str(cells.get("time_source") or "the table")
    return Record(frame, Timing(instant, number("exposure_s"), source), rows=[row])
