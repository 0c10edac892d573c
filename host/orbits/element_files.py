"""Reads files of orbital elements: TLE with or without names, and OMM as CSV, JSON, XML or KVN."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..errors import SkySieveError, needs_package
from ..io.text_tables import find_table, read_text
from .elements import Elements, from_omm, from_tle

#: Where an entry is and what it is called, and a function that parses it.
_Entries = Iterator[tuple[str, Callable[[], Elements]]]
_PROBLEMS_NAMED = 20
_TLE_LINE = re.compile(r"[12] +[A-Z\d]\d{0,4}[A-Z]? .{20}")


def read_elements(path: Path) -> tuple[list[Elements], list[str]]:
    """Return a file's element sets, and a message for each that is bad. Raises SkySieveError if all are."""
    text, elements, problems = read_text(path), [], []
    try:
        with needs_package("sgp4", "naming satellites"):
            for where, parse in _entries(text):
                try:
                    elements.append(parse())
                except ValueError as error:
                    problems.append(f"{path}: {where} is left out, as {error}")
    except SkySieveError as error:
        raise SkySieveError(f"{path}: {error}") from error
    if not elements:
        start = " ".join(text[:200].split())[:60]
        wanted = f"{path}: holds no TLE, and no OMM as CSV, JSON or XML"
        raise SkySieveError(
            f"{problems[0]}; no entry can be used"
            if problems
            else f"{wanted}; it starts {start!r}"
            if start
            else wanted
        )
    if (more := len(problems) - _PROBLEMS_NAMED) > 0:
        problems[_PROBLEMS_NAMED:] = [f"{path}: {more} more entries are left out"]
    return elements, problems


def _entries(text: str) -> _Entries:
    start = text[:1000].lstrip()
    if start.startswith("<"):
        return _xml(text.lstrip())
    if re.match(r"\[\s*[{\]]|\{", start):
        return _json(text)
    if "CCSDS_OMM_VERS =" in re.sub(" +", " ", start):
        return _kvn(text)
    if table := find_table(text, ["norad_cat_id", "mean_motion"]):
        return (_omm(f"line {number}", row) for number, row in table[1])
    return _tles(text)


def _omm(where: str, fields: Mapping[str, Any]) -> tuple[str, Callable[[], Elements]]:
    texts = {name.strip().upper(): str(value).strip() for name, value in fields.items() if value is not None}
    name = texts.get("OBJECT_NAME") or texts.get("NORAD_CAT_ID")
    parse = (
        _refusal("it has more cells than there are columns") if texts.get("") else partial(from_omm, texts)
    )
    return f"{where} ({name})" if name else where, parse


def _refusal(reason: str) -> Callable[[], Elements]:
    def refuse() -> Elements:
        raise ValueError(reason)

    return refuse


def _json(text: str) -> _Entries:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SkySieveError(f"is cut off, or is not valid JSON ({error})") from error
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        where = f"entry {number}"
        yield _omm(where, entry) if isinstance(entry, dict) else (where, _refusal("it has no fields"))


def _xml(text: str) -> _Entries:
    parser: Any = ElementTree.XMLPullParser()
    number = 0
    try:
        # A whole catalogue's tree would take ten times the file's size.
        for start in range(0, len(text), 1 << 16):
            parser.feed(text[start : start + (1 << 16)])
            for _, element in parser.read_events():
                if _tag(element) == "segment":
                    number += 1
                    yield _omm(f"entry {number}", {_tag(each): each.text for each in element.iter()})
                    element.clear()
        parser.close()
    except ElementTree.ParseError as error:
        raise SkySieveError(f"is cut off, or is not valid XML ({error})") from error


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _kvn(text: str) -> _Entries:
    for number, message in enumerate(text.split("CCSDS_OMM_VERS")[1:], 1):
        pairs = (line.partition("=")[::2] for line in message.splitlines()[1:] if "=" in line)
        yield _omm(f"entry {number}", {name: re.sub(r"(?<=\d) *\[.*", "", value) for name, value in pairs})


def _tles(text: str) -> _Entries:
    lines = [line.replace("\xa0", " ").strip() for line in text.split("\n")]
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#")]
    name, first = "", None
    for number, line in [*numbered, (0, "")]:
        kind = line[0] if _TLE_LINE.match(line) else ""
        if first:
            where = f"line {first[0]} ({name.removeprefix('0 ') or first[1][2:7].strip()})"
            yield (
                where,
                partial(from_tle, name, first[1], line) if kind == "2" else _refusal("it has no line 2"),
            )
            name = ""
        elif kind == "2":
            yield f"line {number} ({line[2:7].strip()})", _refusal("it has no line 1")
        first = (number, line) if kind == "1" else None
        name = name if kind == "1" else "" if kind else line
