"""COCO's object detection format (cocodataset.org/#format-data): a JSON file for each part of a set."""

import json
import math
from pathlib import Path
from typing import Any

from ...host.errors import SkySieveError
from .labels import BoxSet, Label, LabelledImage, choose_part, class_key, part_named, read_text

#: Files that start with these hold no boxes: COCO's other annotations, and macOS's hidden copies.
_OTHER_FILES = ("captions", "person_keypoints", "image_info", ".")


def recognises(path: Path) -> bool:
    return bool(_files(path))


def has_annotations(path: Path) -> bool:
    """Return whether `path` has COCO annotations.

    Unlike `recognises`, it ignores other JSON files that lie among frames.
    """
    return any(b'"annotations"' in file.read_bytes() for file in _files(path))


def read(path: Path, *, training: bool) -> BoxSet:
    """Read a COCO set from a JSON file, or from a folder with one for each part in it or a level down."""
    parts: dict[str, list[Path]] = {}
    for file in _files(path):
        part = part_named(file.name) or (file.parent != path and part_named(file.parent.name)) or "all"
        parts.setdefault(part, []).append(file)
    file, *others = parts[choose_part(path, parts, training=training)]
    if others:
        raise SkySieveError(
            f"{path}: both {file.name} and {others[0].name} could be the labels; give one's path"
        )
    try:
        return _parse(file, json.loads(read_text(file)))
    except KeyError as error:
        raise SkySieveError(f"{file}: not COCO labels, as an entry lacks the key {error}") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise SkySieveError(f"{file}: not COCO labels ({error})") from error


def _files(path: Path) -> list[Path]:
    found = [*path.glob("*.json"), *path.glob("*/*.json")] if path.is_dir() else [path]
    return sorted(
        f for f in found if f.suffix == ".json" and (f == path or not f.name.startswith(_OTHER_FILES))
    )


def _parse(file: Path, content: dict[str, Any]) -> BoxSet:
    names = {str(entry["id"]): str(entry["name"] or "").strip() for entry in content["categories"]}
    labels: dict[str, list[Label]] = {str(entry["id"]): [] for entry in content["images"]}
    if len(labels) < len(content["images"]) or len(names) < len(content["categories"]):
        raise ValueError("two images or two categories have one id")
    for entry in content["annotations"]:
        image, kind, box = str(entry["image_id"]), str(entry["category_id"]), entry["bbox"]
        if image not in labels or kind not in names:
            raise ValueError(
                f"an annotation has image_id {image} and category_id {kind}, and one is not listed"
            )
        x, y, width, height = map(float, box)
        if not math.isfinite(x + y + width + height) or min(width, height) < 0:
            raise ValueError(f"the bbox {box} is not [x, y, width, height]")
        # COCO counts from the first pixel's corner.
        edges = (x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5)
        labels[image].append(Label(names[kind], edges, bool(int(entry.get("iscrowd") or 0))))
    folders = _image_folders(file)
    images = [
        LabelledImage(
            _image(file, folders, entry["file_name"]),
            labels[str(entry["id"])],
            (int(entry["width"]), int(entry["height"])) if entry.get("width") else None,
        )
        for entry in content["images"]
    ]
    return BoxSet(file.name, images, tuple({class_key(name): name for name in names.values()}.values()))


def _image_folders(file: Path) -> list[Path]:
    """Return the folders where exporters put the images.

    Parts may share file names, so a folder named for this part comes first.
    """
    roots = [
        root / inner for root in (file.parent, file.resolve().parents[1]) for inner in ("", "images", "data")
    ]
    own = (file.stem, file.stem.rpartition("_")[2])
    return [
        folder
        for folder in (
            *(root / name / inner for root in roots for name in own for inner in ("", "images")),
            *roots,
        )
        if folder.is_dir()
    ]


def _image(file: Path, folders: list[Path], name: str) -> Path:
    name = name.replace("\\", "/")
    found = next((folder / name for folder in folders if (folder / name).is_file()), None)
    if found is None:
        raise SkySieveError(f"{file}: found its image {name!r} in none of {', '.join(map(str, folders))}")
    return found
