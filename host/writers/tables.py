"""The table of detections, as CSV, ECSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator
from typing import NamedTuple

from ..headers.instants import utc_text
from .format import Format
from .report import Report

Value = str | int | float | bool | None


class Column(NamedTuple):
    """`datatype` and `unit` are as ECSV names them. `spec` formats a float."""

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
)


def _values(report: Report) -> Iterator[list[Value]]:
    """Each row, in the order of COLUMNS."""
    for row in report.rows:
        found = row.found
        place, *ends = (place or (None, None) for place in (row.place, *row.ends))
        yield [
            *(report.name, report.index, found.kind, found.x, found.y, found.score),
            *(found.x1, found.y1, found.x2, found.y2),
            None if row.instant is None else utc_text(row.instant),
            *(*place, found.flux, found.snr, bool(found.cut), found.track, *ends[0], *ends[1]),
            *(report.timing.exposure, report.timing.source or None, report.sky_source or None),
        ]


class Csv(Format):
    def heading(self) -> str:
        return ",".join(column.name for column in COLUMNS) + "\n"

    def lines(self, report: Report) -> str:
        text = io.StringIO()
        # The writer quotes only the line breaks that it writes itself.
        writer = csv.writer(text, lineterminator="\r\n")
        for values in _values(report):
            writer.writerow(map(_cell, COLUMNS, values))
            text.seek(text.tell() - 2)
            text.write("\n")
            text.truncate()
        return text.getvalue()


class Ecsv(Csv):
    """Follows astropy's APE 6."""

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


class JsonLines(Format):
    def lines(self, report: Report) -> str:
        return "".join(f"{json.dumps(record)}\n" for record in records(report))


def records(report: Report) -> Iterator[dict[str, Value]]:
    """Each row by its columns' names, rounded as in CSV."""
    for values in _values(report):
        yield {
            column.name: float(format(value, column.spec)) if column.spec and value is not None else value
            for column, value in zip(COLUMNS, values, strict=True)
        }


def _cell(column: Column, value: Value) -> str:
    if value is None:
        return ""
    # A spreadsheet would take these for a formula, and ECSV the last for a comment.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "#")):
        return f"./{value}" if column.name == "file" else f"'{value}"
    return format(value, column.spec)
