"""DS9 regions, in image coordinates, which count from 1."""

import re

from ..detections import Detection, Kind
from ..record import Record
from .format import Format

_RADIUS = 8


class Regions(Format):
    def heading(self) -> str:
        return "# Region file format: DS9 version 4.1\nglobal color=green\nimage\n"

    def lines(self, record: Record) -> str:
        group = _plain(f"{record.name} frame {record.frame.index}")
        return "".join(
            f"{_shape(row.found)} # text={{{_label(row.found)}}} tag={{{group}}}\n" for row in record.rows
        )


def _shape(found: Detection) -> str:
    name, numbers = "circle", [found.x + 1, found.y + 1, _RADIUS]
    if found.x1 is not None and found.y1 is not None and found.x2 is not None and found.y2 is not None:
        if found.kind == Kind.STREAK:
            name, numbers = "line", [end + 1 for end in (found.x1, found.y1, found.x2, found.y2)]
        else:
            name, numbers = "box", [*numbers[:2], found.x2 - found.x1, found.y2 - found.y1, 0]
    return f"{name}({','.join(f'{number:.3f}' for number in numbers)})"


def _label(found: Detection) -> str:
    return _plain(
        f"{found.kind} {found.score:.2f}"
        + ("" if found.track is None else f" track {found.track}")
        + "".join(f" {flag}" for flag in found.flags)
    )


def _plain(text: str) -> str:
    """Replace the characters that could end the text or start a command in DS9's parser or its Tcl."""
    return re.sub(r"[^\w ./:+-]", "_", text)
