"""NWPU VHR-10, in the layout that its readme.txt describes, with or without a train.txt and a test.txt."""

import re
from pathlib import Path

from ...host.errors import SkySieveError
from .labels import BoxSet, Label, LabelledImage, read_lines

_ALL_CLASSES = (
    "airplane",
    "ship",
    "storage-tank",
    "baseball-diamond",
    "tennis-court",
    "basketball-court",
    "ground-track-field",
    "harbor",
    "bridge",
    "vehicle",
)
CLASSES = _ALL_CLASSES[:3]
SCALE = 0.25  # which leaves those classes 6 to 30 pixels long
_SOURCE = "NWPU VHR-10 (Cheng, Han, Zhou, Guo). It and weights trained on it are for research use only."
_TRUTH, _POSITIVE, _NEGATIVE = "ground truth", "positive image set", "negative image set"
_CORNER = r"\((-?\d+(?:\.\d*)?),(-?\d+(?:\.\d*)?)\)"
_LINE = re.compile(rf"{_CORNER},{_CORNER},(10|[1-9])")


def recognises(path: Path) -> bool:
    return ((path.parent if path.suffix == ".txt" else path) / _TRUTH).is_dir()


def read(path: Path, *, training: bool) -> BoxSet:
    """Read the set from its folder, or from a list of names in it.

    Negative images are included for training, and when the set has no parts.
    """
    folder = path if path.is_dir() else path.parent
    own, other = (folder / f"{part}.txt" for part in (("train", "test") if training else ("test", "train")))
    listing = own if path.is_dir() else path
    positives = {image.stem: image for image in _images(folder / _POSITIVE)}
    if listing.exists():
        part, names = listing.name, _listed(listing, positives)
    elif other.exists():
        part, names = f"all but {other.name}", sorted(positives.keys() - _listed(other, positives))
    else:
        part, names = "all", list(positives)
    images = [LabelledImage(positives[name], _labels(folder / _TRUTH / f"{name}.txt")) for name in names]
    if training or part == "all":
        images += [LabelledImage(image, ()) for image in _images(folder / _NEGATIVE)]
    return BoxSet(part, images, CLASSES, SCALE, _SOURCE)


def _images(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.jpg"))


def _listed(listing: Path, images: dict[str, Path]) -> list[str]:
    names = []
    for place, line in read_lines(listing):
        # A spreadsheet drops the leading zeros.
        names.append(line.removesuffix(".jpg").zfill(3))
        if names[-1] not in images:
            raise SkySieveError(f"{place}: {_POSITIVE!r} has no image named {line!r}")
    return sorted(set(names))


def _labels(path: Path) -> list[Label]:
    labels = []
    for place, line in read_lines(path):
        found = _LINE.fullmatch("".join(line.split()))
        if not found:
            raise SkySieveError(f"{place}: {line!r} is not (x1,y1),(x2,y2),class with a class from 1 to 10")
        x1, y1, x2, y2, kind = map(float, found.groups())
        if x2 < x1 or y2 < y1:
            raise SkySieveError(f"{place}: the top-left corner must come first")
        labels.append(Label(_ALL_CLASSES[int(kind) - 1], (x1, y1, x2, y2)))
    return labels
