"""What was recorded on a real board: a table from `skysieve detect`, and what `selftest` printed."""

import csv
import io
import math
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from ...host.detections import Detection, Detections
from ...host.errors import SkySieveError
from ...scenes.overhead.labels import read_text
from .benches import Bench
from .entries import Entry

_NEEDED, _ENDS = ("file", "frame", "kind", "x", "y", "score"), ("x1", "y1", "x2", "y2")
_SELFTEST = re.compile(
    r"^(?P<model>.+), \d+x\d+, on (?P<board>\S+) at (?P<clock_mhz>[\d.]+) MHz\s+"
    r"fabric:.* (?P<fabric_mpx_per_s>[\d,.]+) Mpx/s\s(?s:.*?)"
    r"end to end:.* (?P<end_to_end_mpx_per_s>[\d,.]+) Mpx/s\s+PASS:",
    re.MULTILINE,
)

Rows = list[tuple[PurePosixPath, int, Detection]]


def read_table(path: Path) -> Rows:
    reader = csv.reader(io.StringIO(read_text(path)), skipinitialspace=True, strict=True)
    try:
        lines = ([cell.strip() for cell in line] for line in reader if "".join(line).strip())
        header = [name.lower() for name in next(lines, [])]
        for name in _NEEDED:
            if header.count(name) != 1:
                raise SkySieveError(
                    f"{path}: its first line needs one column named {name!r}; "
                    "give the comma-separated table as `skysieve detect` wrote it"
                )
        return [_row(dict(zip(header, line, strict=True))) for line in lines]
    except (ValueError, csv.Error) as error:
        raise SkySieveError(f"{path}, line {reader.line_num}: not a row of detections ({error})") from error


def _row(cells: dict[str, str]) -> tuple[PurePosixPath, int, Detection]:
    kind = cells["kind"].lower()
    if kind != "point" and not all(map(cells.get, _ENDS)):
        raise ValueError(f"a {kind!r} is no point, so it needs {', '.join(_ENDS)}")
    numbers = [float(cells[key]) for key in (*_NEEDED[3:], *(_ENDS if kind != "point" else ()))]
    if not all(map(math.isfinite, numbers)) or not 0 <= numbers[2] <= 1:
        raise ValueError("positions must be finite, and the score from 0 to 1")
    return PurePosixPath(cells["file"]), int(cells["frame"]), Detection(kind, *numbers)  # type: ignore[arg-type]


def recorded_entry(path: Path, rows: Rows, bench: Bench) -> Entry | None:
    """Return a board's table as an entry, or None if it has nothing of the bench's kind.

    A frame with no row had no detection.
    """
    by_name = defaultdict(list)
    for number, (place, index) in enumerate(bench.places):
        by_name[place.name, index].append(number)
    found = [Detections() for _ in bench.places]
    own = [row for row in rows if row[2].kind in bench.kinds]
    for file, index, detection in own:
        # The board had the frames in another folder, so the longest shared tail of the path decides.
        tails = {
            n: _shared_tail(file.parts, bench.places[n][0].parts) for n in by_name.get((file.name, index), ())
        }
        best = [number for number, tail in tails.items() if tail == max(tails.values())]
        if len(best) != 1:
            how = "matches several" if best else "is not among"
            raise SkySieveError(f"{path}: frame {index} of {file} {how} the {bench.source}")
        found[best[0]].append(detection)
    facts = {"engine": "recorded on a board"}
    return Entry(path.name, "fpga", found, 0, facts) if own else None


def _shared_tail(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return max(size for size in range(1, min(len(one), len(other)) + 1) if one[-size:] == other[-size:])


def read_selftests(path: Path) -> list[dict[str, Any]]:
    passed = [
        {
            key: text if key in ("model", "board") else float(text.replace(",", ""))
            for key, text in parts.items()
        }
        for parts in (found.groupdict() for found in _SELFTEST.finditer(read_text(path)))
    ]
    if not passed:
        raise SkySieveError(f"{path}: not the output of a `skysieve selftest` that passed")
    return passed
