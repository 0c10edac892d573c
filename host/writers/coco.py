"""Boxes as COCO results: a JSON list that `pycocotools` loads with `loadRes`."""

import json
from collections.abc import Sequence

from ..record import Record
from .format import Format


class Coco(Format):
    """The COCO results format.

    Categories count from 1, in the model's order. An image's id is its file's stem, as a number if it is one.
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes, self._separator = classes, "\n"

    def heading(self) -> str:
        return "["

    def lines(self, record: Record) -> str:
        stem = record.path.stem + (f"-{record.frame.index}" if record.frame.index else "")
        text = ""
        for found in (row.found for row in record.rows):
            # COCO counts from the first pixel's corner.
            left, top, right, bottom = (
                (edge or 0) + 0.5 for edge in (found.x1, found.y1, found.x2, found.y2)
            )
            result = {
                "image_id": int(stem) if stem.isdecimal() else stem,
                "category_id": self._classes.index(found.kind) + 1,
                "bbox": [round(number, 3) for number in (left, top, right - left, bottom - top)],
                "score": round(found.score, 6),
                "file_name": record.name,
                "category_name": found.kind,
            }
            text, self._separator = text + self._separator + json.dumps(result), ",\n"
        return text

    def ending(self) -> str:
        return "\n]\n"
