"""Reads tables of text as programs and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ..errors import SkySieveError
from .headers.dates import read_date, zone_offset
from .headers.instants import Reading

MAX_TEXT_BYTES = 512 << 20
#: A row by its columns' names, with the number of its line.
NumberedRow = tuple[int, dict[str, str]]
_DELIMITERS = ",;\t| "
_MOST_TITLE_LINES = 1000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise SkySieveError(f"{path}: is over the limit of {MAX_TEXT_BYTES >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SkySieveError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise SkySieveError(f"{path}: is not UTF-8 text; unpack it, or save it as UTF-8")
    return text


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip()).lower()


def find_table(text: str, needed: Collection[str]) -> tuple[list[str], Iterator[NumberedRow]] | None:
    """Return the column names and the rows under the first line that has the `needed` names, if one has.

    Names are in lower case. A cell past the last column has the name "".
    """
    lines = io.StringIO(text)
    for number, line in zip(range(1, _MOST_TITLE_LINES), lines, strict=False):
        for delimiter in _DELIMITERS if len(line) < csv.field_size_limit() else ():
            names = list(
                map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            )
            if set(needed) <= set(names):
                return names, _rows(lines, number, names, delimiter)
    return None


def _rows(lines: Iterator[str], heading_line: int, names: list[str], delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            # Files that were joined repeat their heading.
            is_heading = cells and cells[0].lower() == names[0] and list(map(column_name, cells)) == names
            if any(cells) and not (is_heading or cells[0].startswith("#")):
                row = dict(zip(names, cells, strict=False))
                if extra := "".join(cells[len(names) :]):
                    row[""] = extra
                yield heading_line + reader.line_num, row
    except csv.Error as error:
        raise SkySieveError(f"line {heading_line + reader.line_num}: a quote is not closed") from error


def read_number(name: str, text: str) -> float:
    """Return a finite number, which may have a decimal comma. Raises ValueError with a whole message."""
    try:
        if math.isfinite(number := float(text.replace(",", ".").replace("−", "-"))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} is {text!r}, which is not a number" if text else f"{name} is missing")


def read_utc(name: str, text: str) -> Reading:
    """Return a date and time as UTC. Raises ValueError with a whole message."""
    try:
        days, time = read_date(text)
        offset = zone_offset((time and time.zone) or "Z")
    except ValueError:
        raise ValueError(f"{name} is {text!r}, which is not like 2027-01-31T22:04:05.6") from None
    if len(days) > 1:
        raise ValueError(f"{name} is {text!r}, which could be two days; write it as 2027-01-31T22:04:05.6")
    if not time or time.step > 1:
        raise ValueError(f"{name} is {text!r}, which has no seconds; a spreadsheet may have cut them off")
    return Reading(days[0] + time.minutes - offset, time.second)
