"""YOLO's format (docs.ultralytics.com/datasets/detect): a text file for each image, and a list of classes."""

import math
from pathlib import Path
from typing import Any

from ...host.errors import SkySieveError
from ..frames import upright_size
from .labels import BoxSet, Label, LabelledImage, choose_part, class_key, part_named, read_lines, read_text

_DESCRIPTIONS = (
    "data.yaml",
    "dataset.yaml",
    "[!.]*.yaml",
    "[!.]*.yml",
    "classes.txt",
    "*/classes.txt",
    "[!.]*.names",
)
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
_OVERHANG = 0.1  # as a share of the image; more means that the box is in pixels or percent


def recognises(path: Path) -> bool:
    return _description(path) is not None


def read(path: Path, *, training: bool) -> BoxSet:
    """Read a YOLO set from a data.yaml, or from a folder with that or a list of class names."""
    description = _description(path)
    assert description
    parts: dict[str, list[Path]] = {}
    if description.suffix in (".yaml", ".yml"):
        names, root, entries = _read_yaml(description)
        part = choose_part(description, entries, training=training)
        files = [file for entry in entries[part] for file in _listed(description, root, entry)]
    else:
        names = dict(enumerate(line for _, line in read_lines(description)))
        for file in _images_in(path):
            named = map(part_named, file.relative_to(path).parent.parts)
            parts.setdefault(next(filter(None, named), "all"), []).append(file)
        part = choose_part(path, parts or ["all"], training=training)
        files = parts.get(part, [])
    if len({class_key(name) for name in names.values()}) < len(names):
        raise SkySieveError(f"{description}: two classes have one name")
    return BoxSet(part, [_labelled(file, names) for file in files], tuple(names.values()))


def _description(path: Path) -> Path | None:
    if not path.is_dir():
        return path if path.suffix in (".yaml", ".yml") else None
    return next((file for pattern in _DESCRIPTIONS for file in sorted(path.glob(pattern))), None)


def _read_yaml(file: Path) -> tuple[dict[int, str], Path, dict[str, list[str]]]:
    import yaml

    try:
        # This loader keeps a class named "no" or "1.10" as it is written.
        content: Any = yaml.load(read_text(file), yaml.BaseLoader)
        listed = content["names"]
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items()
        names = {int(number): name.strip() for number, name in pairs}
        given = {part: content.get(part) for part in ("train", "val", "test")}
        entries = {
            part: [entry] if isinstance(entry, str) else [item.strip() for item in entry]
            for part, entry in given.items()
            if entry and entry not in ("null", "~")
        }
        root = file.parent / content.get("path", "")
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise SkySieveError(f"{file}: not a YOLO data file with a list of names ({cause})") from error
    if not entries:
        raise SkySieveError(f"{file}: it names no train, val or test images")
    return dict(sorted(names.items())), root, entries


def _listed(description: Path, root: Path, entry: str) -> list[Path]:
    """Return the images that an entry of a data file names, trying it beside the file too.

    The file's `path` key is often another machine's, and Roboflow writes "../train" for a folder beside the
    file.
    """
    entry = entry.replace("\\", "/")
    places = (root / entry, description.parent / entry, description.parent / entry.removeprefix("../"))
    place = next(filter(Path.exists, places), None)
    if place is None:
        raise SkySieveError(f"{description}: it names {places[0]}, which does not exist")
    if place.is_dir():
        return _images_in(place)
    return [place.parent / line.replace("\\", "/") for _, line in read_lines(place)]


def _images_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() in _IMAGE_SUFFIXES)


def _labelled(image: Path, names: dict[int, str]) -> LabelledImage:
    """Return an image with its labels, of which it has none if there is no label file.

    That file is at the same path with the last "images" changed to "labels", or beside the image.
    """
    before, found, after = image.absolute().as_posix().rpartition("/images/")
    places = [Path(f"{before}/labels/{after}"), image] if found else [image]
    file = next(filter(Path.is_file, (place.with_suffix(".txt") for place in places)), None)
    rows = [_row(place, line, names) for place, line in read_lines(file)] if file else []
    width, height = upright_size(image)
    labels = [
        Label(kind, (x1 * width - 0.5, y1 * height - 0.5, x2 * width - 0.5, y2 * height - 0.5))
        for kind, (x1, y1, x2, y2) in rows
    ]
    return LabelledImage(image, labels, (width, height))


def _row(place: str, line: str, names: dict[int, str]) -> tuple[str, tuple[float, ...]]:
    """Return a line's class and its box, or the box around its polygon, in shares of the image's sides."""
    try:
        kind, *values = map(float, line.split())
    except ValueError:
        values = []
    if len(values) == 4 and min(values[2:]) >= 0:
        x, y, width, height = values
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) < 6 or len(values) % 2:
        raise SkySieveError(f"{place}: {line!r} is not 'class x y width height', with spaces between")
    if not all(math.isfinite(value) and -_OVERHANG <= value <= 1 + _OVERHANG for value in values):
        raise SkySieveError(f"{place}: positions must be shares of the image, from 0 to 1")
    if kind not in names:
        raise SkySieveError(f"{place}: no class has the number {kind:g}; they count from 0")
    return names[int(kind)], (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
