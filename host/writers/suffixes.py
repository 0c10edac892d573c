"""Chooses the output format from a file's suffix."""

from collections.abc import Callable, Sequence

from ..config import Outputs
from ..errors import SkySieveError
from .coco import Coco
from .format import Format
from .iod import Iod
from .regions import Regions
from .tables import Csv, Ecsv, JsonLines
from .tdm import Tdm


def choose_format(outputs: Outputs, *, live: bool) -> Callable[[Sequence[str]], Format]:
    """Check the options at once, and return a function of the model's classes, which are known later."""
    path, given = outputs.table, outputs.participants
    formats: dict[str, Format] = {
        **dict.fromkeys((".csv", ".txt", ""), Csv()),
        ".ecsv": Ecsv(),
        **dict.fromkeys((".jsonl", ".ndjson"), JsonLines()),
        ".reg": Regions(),
        ".tdm": Tdm(given, gather=not live),
        ".iod": Iod(given, time_error=outputs.time_error, position_error=outputs.position_error),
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
