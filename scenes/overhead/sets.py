"""Opens labelled overhead data in any of its forms, and holds part of it back for validation."""

import hashlib
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...host.errors import SkySieveError
from ...host.imaging.rgb import to_rgb
from ..frames import only_frame, upright_size
from . import coco, nwpu, yolo
from .labels import BoxSet, LabelledImage


def has_boxes(path: Path) -> bool:
    return nwpu.recognises(path) or yolo.recognises(path) or coco.has_annotations(path)


def read_box_set(path: Path, *, training: bool) -> BoxSet:
    """Read the set's training part, or else its test part. A set with no parts is read whole for both."""
    if not path.exists():
        raise SkySieveError(f"{path}: no such file or folder")
    form = next((form for form in (nwpu, yolo, coco) if form.recognises(path)), None)
    if form is None:
        raise SkySieveError(
            f"{path}: found no labelled boxes: neither NWPU's 'ground truth', YOLO's data.yaml or "
            "classes.txt, nor a COCO .json"
        )
    box_set: BoxSet = form.read(path, training=training)
    if not box_set.images:
        raise SkySieveError(f"{path}: its part {box_set.part!r} has no image")
    if not all(name and name.isprintable() for name in box_set.classes):
        raise SkySieveError(
            f"{path}: a class has no name, or one with a control character: {box_set.classes}"
        )
    return box_set


def read_rgb(image: LabelledImage) -> NDArray[np.uint8]:
    width, height = upright_size(image.path)
    if image.frame not in (None, (width, height)):
        wanted = "x".join(map(str, image.frame or ()))
        raise SkySieveError(f"{image.path}: it is {width}x{height}, but its labels are for {wanted}")
    return to_rgb(only_frame(image.path).image)


def hold_back(
    images: Sequence[LabelledImage], classes: Sequence[str], share: float
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Return the images to train on, and a `share` to validate on, with each class in that proportion."""
    present = np.array([np.bincount(i.boxes(classes).kinds, minlength=len(classes)) > 0 for i in images])
    by_rarity = present[:, np.argsort(present.sum(axis=0), kind="stable")]
    order = np.lexsort(~by_rarity.T[::-1])
    held = np.zeros(len(images), bool)
    held[order] = np.diff(np.floor(np.arange(len(images) + 1) * share + 0.49)) > 0
    return list(compress(images, ~held)), list(compress(images, held))


def fingerprint(images: Sequence[LabelledImage]) -> str:
    """Return a hash of a set's file names and labels, which does not depend on its folder."""
    return hashlib.sha256(repr([(i.path.name, list(i.labels)) for i in images]).encode()).hexdigest()[:16]
