"""The types that every format of labelled overhead data is read into."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...host.errors import SkySieveError


@dataclass(frozen=True)
class Label:
    """One labelled box, whose `edges` are x1, y1, x2, y2.

    A `crowd` is a region of many objects, neither learned nor scored.
    """

    kind: str
    edges: tuple[float, float, float, float]
    crowd: bool = False


@dataclass(frozen=True)
class Boxes:
    """An image's labels as arrays.

    Edges are in pixels whose centres are whole numbers, and `kinds` index a list of classes.
    """

    edges: NDArray[np.float64]
    kinds: NDArray[np.int64]
    crowds: NDArray[np.bool_]


@dataclass(frozen=True)
class LabelledImage:
    """An image file and its labels. `frame` is the width and height that the labels assume, if they say."""

    path: Path
    labels: Sequence[Label]
    frame: tuple[int, int] | None = None

    def boxes(self, classes: Sequence[str]) -> Boxes:
        """Return the labels of these classes."""
        index = {class_key(name): number for number, name in enumerate(classes)}
        labels = [label for label in self.labels if class_key(label.kind) in index]
        return Boxes(
            np.array([label.edges for label in labels], np.float64).reshape(-1, 4),
            np.array([index[class_key(label.kind)] for label in labels], np.int64),
            np.array([label.crowd for label in labels], bool),
        )


@dataclass(frozen=True)
class BoxSet:
    """The images of one `part` of a labelled set. `classes` and `scale` are the defaults for it."""

    part: str
    images: Sequence[LabelledImage]
    classes: tuple[str, ...]
    scale: float = 1.0
    source: str = "the user's own images"


def class_key(name: str) -> str:
    """Return a class's name in one spelling: sets write "storage tank", "storage_tank" or "Storage-Tank"."""
    return "-".join(name.casefold().replace("_", " ").split())


def choose_part(path: Path, parts: Collection[str], *, training: bool) -> str:
    """Return the part of a set to train on or to score. A set with a single part gives that for both."""
    for part in (*(("train",) if training else ("test", "val")), *(parts if len(parts) == 1 else ())):
        if part in parts:
            return part
    raise SkySieveError(
        f"{path}: it has no {'train' if training else 'test or val'} part, only {', '.join(parts)}"
    )


def part_named(name: str) -> str | None:
    """Return the part that a file or folder such as "valid" or "instances_train2017.json" holds, or None."""
    found = re.search(r"(?<![a-z])(train|val|test)(ing|id|idation|val)?(?![a-z])", name.lower())
    return found[1] if found else None


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SkySieveError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise SkySieveError(f"{path}: {error.strerror}") from error


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Return (location, text) for each line that is not blank. The location is for error messages."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(f"{path}, line {number}", line.strip()) for number, line in lines if line.strip()]
