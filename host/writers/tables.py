"""The table of detections, as CSV, ECSV or JSON Lines."""

import csv
import io
import json
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

from ..io.headers.instants import utc_text
from ..record import Record
from .format import Format

Value = str | int | float | bool | None


class Column(NamedTuple):
    """A column of the table. `datatype` and `unit` are as ECSV names them, and `spec` formats a float."""

    name: str
    datatype: str
    spec: str = ""
    unit: str = ""


def _pixels(*names: str) -> Iterator[Column]:
    return (Column(name, "float64", ".3f", "pix") for name in names)


def _degrees(*names: str) -> Iterator[Column]:
    return (Column(name, "float64", ".8f", "deg") for name in names)


COLUMNS = (
    Column("file", "string"),
    Column("frame", "int64"),
    Column("kind", "string"),
    *_pixels("x", "y"),
    Column("score", "float64", ".6f"),
    *_pixels("x1", "y1", "x2", "y2"),
    Column("time_utc", "string"),
    *_degrees("ra_deg", "dec_deg"),
    Column("flux", "float64", ".6g"),
    Column("snr", "float64", ".2f"),
    Column("cut", "bool"),
    Column("track", "int64"),
    *_degrees("ra1_deg", "dec1_deg", "ra2_deg", "dec2_deg"),
    Column("exposure_s", "float64", ".9g", "s"),
    Column("time_source", "string"),
    Column("wcs_source", "string"),
    *_pixels("along_error_px", "across_error_px"),
    Column("flags", "string"),
)


def _values(record: Record) -> Iterator[list[Value]]:
    """Yield each row's values, in the order of COLUMNS."""
    for row in record.rows:
        found = row.found
        place, *ends = (place or (None, None) for place in (row.place, *row.ends))
        yield [
            *(record.name, record.frame.index, found.kind, found.x, found.y, found.score),
            *(found.x1, found.y1, found.x2, found.y2),
            None if row.instant is None else utc_text(row.instant),
            *(*place, found.flux, found.snr, bool(found.cut), found.track, *ends[0], *ends[1]),
            *(record.timing.exposure, record.timing.source or None, record.wcs_source or None),
            *(found.along_error, found.across_error, " ".join(found.flags) or None),
        ]


class Table(Format):
    """A table format.

    When it adds to a file, it keeps that file's columns, which may be fewer than COLUMNS.
    """

    columns: Sequence[Column] = COLUMNS

    def continue_from(self, path: Path) -> None:
        if names := self._names_in(path):
            self.columns = [column for column in COLUMNS if column.name in names]

    @abstractmethod
    def read(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield each row of such a file by its columns' names. An empty cell is None or an empty string."""

    def _names_in(self, path: Path) -> Collection[str]:
        return next(self.read(path), {})


class Csv(Table):
    def heading(self) -> str:
        return ",".join(column.name for column in self.columns) + "\n"

    def lines(self, record: Record) -> str:
        # New columns follow the old, so an earlier table's are the first ones.
        return csv_lines(self.columns, _values(record))

    def read(self, path: Path) -> Iterator[dict[str, Any]]:
        return csv.DictReader(_lines_after_comments(path))

    def _names_in(self, path: Path) -> Collection[str]:
        return next(csv.reader(_lines_after_comments(path)), ())


def csv_lines(columns: Sequence[Column], rows: Iterable[Sequence[Value]]) -> str:
    text = io.StringIO()
    # The writer quotes only the line breaks that it writes itself.
    writer = csv.writer(text, lineterminator="\r\n")
    for values in rows:
        writer.writerow(map(_cell, columns, values))
        text.seek(text.tell() - 2)
        text.write("\n")
        text.truncate()
    return text.getvalue()


def _lines_after_comments(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from dropwhile(lambda line: line.startswith("#"), file)


class Ecsv(Csv):
    """The ECSV format, as astropy's APE 6 defines it."""

    def heading(self) -> str:
        columns = (
            f"- {{name: {name}, {f'unit: {unit}, ' if unit else ''}datatype: {datatype}}}"
            for name, datatype, _, unit in COLUMNS
        )
        lines = (
            "%ECSV 1.0",
            "---",
            "delimiter: ','",
            "datatype:",
            *columns,
            "meta: {radesys: ICRS, timesys: UTC}",
        )
        return "".join(f"# {line}\n" for line in lines) + super().heading()


class JsonLines(Table):
    def lines(self, record: Record) -> str:
        return "".join(f"{json.dumps(row)}\n" for row in named_rows(record, self.columns))

    def read(self, path: Path) -> Iterator[dict[str, Any]]:
        return map(json.loads, _lines_after_comments(path))


def named_rows(record: Record, columns: Sequence[Column] = COLUMNS) -> Iterator[dict[str, Value]]:
    """Yield each row as a dict by column name, rounded as in CSV."""
    for values in _values(record):
        yield {
            column.name: float(format(value, column.spec)) if column.spec and value is not None else value
            for column, value in zip(columns, values, strict=False)
        }


def _cell(column: Column, value: Value) -> str:
    if value is None:
        return ""
    # A spreadsheet would take these for a formula, and ECSV the last for a comment.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "#")):
        return f"./{value}" if column.name.endswith("file") else f"'{value}"
    return format(value, column.spec)
