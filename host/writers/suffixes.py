"""Which format a file's name asks for."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import SkySieveError
from ..io.headers.participants import Participants, catalogue_number, designator, station_number
from .coco import Coco
from .format import Format
from .iod import Iod
from .regions import Regions
from .tables import Csv, Ecsv, JsonLines
from .tdm import Tdm


def choose_format(options: argparse.Namespace, *, live: bool) -> Callable[[Sequence[str]], Format]:
    """Checks the options at once. What it returns takes the model's classes, which are known later."""
    path: Path | None = options.out
    given = _given_participants(options)
    formats: dict[str, Format] = {
        **dict.fromkeys((".csv", ".txt", ""), Csv()),
        ".ecsv": Ecsv(),
        **dict.fromkeys((".jsonl", ".ndjson"), JsonLines()),
        ".reg": Regions(),
        ".tdm": Tdm(given, gather=not live),
        ".iod": Iod(given, time_error=options.time_error, position_error=options.position_error),
    }
    suffix = path.suffix.lower() if path else ""

    def coco(classes: Sequence[str]) -> Format:
        if not classes:
            raise SkySieveError(f"{path}: .json is COCO, for models that find boxes; use .jsonl")
        return Coco(classes)

    if suffix == ".json":
        if live:
            raise SkySieveError(f"{path}: COCO JSON cannot be added to; use .jsonl, or `skysieve detect`")
        return coco
    if suffix not in formats:
        raise SkySieveError(f"{path}: the name should end in .csv, .ecsv, .jsonl, .reg, .tdm, .iod or .json")
    if suffix == ".iod" and given.name and not (given.number or given.designator):
        raise SkySieveError(f"IOD needs a catalogue number for --object, not {given.name!r}")
    return lambda _: formats[suffix]


def _given_participants(options: argparse.Namespace) -> Participants:
    name, site = ((text or "").strip() for text in (options.object, options.site))
    station = station_number(options.station or site)
    if options.station and station is None:
        raise SkySieveError(f"--station must be a number of up to four digits, not {options.station!r}")
    launch = designator((options.designator or name).upper())
    if options.designator and not launch:
        raise SkySieveError(f"--designator must be like 1998-067A, not {options.designator!r}")
    return Participants(site or None, station, (), name or options.designator, catalogue_number(name), launch)
