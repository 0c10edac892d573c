"""Labelled sets: image files with a truth.json, written by the simulator or by anyone else."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.errors import SkySieveError
from ..host.files import refuse_existing, write_atomically
from .scoring import COUNTED_SNR
from .sequences import START, Exposure
from .simulator import Scene

TRUTH_NAMES = ("truth.json", "labels.json")
_LISTS = ("targets", "points", "streaks")
_TARGET_KEYS = ("x1", "y1", "x2", "y2", "peak_snr")


@dataclass(frozen=True)
class LabelledFrame:
    """A frame's file and its `targets`, with a row of x1, y1, x2, y2 and peak SNR for each.

    Those that are labelled as "streaks" are also among `trails`, as x1, y1, x2, y2 and the label's width.
    If the set is a sequence, `identities` give each target the number of its object.
    """

    path: Path
    targets: NDArray[np.float64]
    trails: NDArray[np.float64]
    identities: NDArray[np.intp] | None = None


def write_set(
    folder: Path, scenes: Iterable[Scene], *, overwrite: bool, more_cards: Mapping[str, float] | None = None
) -> None:
    from astropy.io import fits

    truth = folder / TRUTH_NAMES[0]
    refuse_existing(truth, overwrite=overwrite)
    entries = []
    for index, scene in enumerate(scenes):
        path, content = folder / f"{index:04}.fits", io.BytesIO()
        refuse_existing(path, overwrite=overwrite)
        cards = {"ORIGIN": "SkySieve simulator", **(more_cards or {})}
        targets = [dict(zip(_TARGET_KEYS, row, strict=True)) for row in scene.targets.round(3).tolist()]
        if isinstance(scene, Exposure):
            cards["DATE-AVG"] = (START + timedelta(seconds=scene.time)).isoformat(timespec="microseconds")
            targets = [
                each | {"id": id_} for each, id_ in zip(targets, scene.identities.tolist(), strict=True)
            ]
        fits.PrimaryHDU(scene.pixels, fits.Header(cards)).writeto(content)
        write_atomically(path, content.getvalue())
        entries.append(json.dumps({"file": path.name, "targets": targets}))
    write_atomically(truth, ("[\n" + ",\n".join(entries) + "\n]\n").encode())


def _truth_near(folder: Path) -> Path | None:
    above = folder.resolve().parent
    inside, shared = ([place / name for name in TRUTH_NAMES] for place in (folder, above))
    return next(filter(Path.is_file, [*inside, above / f"{folder.resolve().name}.json", *shared]), None)


def _frames_folder(truth: Path) -> Path:
    """Return the folder that a truth file's names are relative to: NAME for NAME.json, if there is one."""
    named = truth.with_suffix("")
    return named if truth.name not in TRUTH_NAMES and named.is_dir() else truth.parent


def has_labels(path: Path) -> bool:
    return path.name in TRUTH_NAMES if path.is_file() else _truth_near(path) is not None


def read_set(path: Path) -> list[LabelledFrame]:
    """Return a set's frames. `path` is a truth file, or a folder with one in it or in the folder above.

    The labels of a folder NAME may also lie beside it, in NAME.json.
    """
    if not path.exists():
        raise SkySieveError(f"{path}: no such file or folder")
    truth = path if path.is_file() else _truth_near(path)
    if truth is None:
        raise SkySieveError(f"{path}: found no {' or '.join(TRUTH_NAMES)} here or in the folder above")
    try:
        frames = [
            LabelledFrame(
                _frames_folder(truth) / entry["file"], _targets(entry), _trails(entry), _identities(entry)
            )
            for entry in json.loads(truth.read_bytes())
        ]
    except KeyError as error:
        raise SkySieveError(f"{truth}: an entry lacks the key {error}") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise SkySieveError(f"{truth}: not a list of labelled frames ({error})") from error
    if path.is_dir() and truth.parent != path:
        frames = [frame for frame in frames if frame.path.is_relative_to(path.resolve())]
    if not frames:
        raise SkySieveError(f"{truth}: it lists no frame in {path}")
    return frames


def _identities(entry: dict[str, Any]) -> NDArray[np.intp] | None:
    """Return the `id` of each of an entry's targets, in their order, or None if one has none."""
    labels = [label for key in ("targets", "streaks", "points") for label in entry.get(key, ())]
    return (
        np.array([label["id"] for label in labels], np.intp)
        if all("id" in label for label in labels)
        else None
    )


def _trails(entry: dict[str, Any]) -> NDArray[np.float64]:
    rows = [
        [*(each[key] for key in _TARGET_KEYS[:4]), each.get("band") or 0] for each in entry.get("streaks", ())
    ]
    return np.array(rows, np.float64).reshape(-1, 5)


def _targets(entry: dict[str, Any]) -> NDArray[np.float64]:
    """Return an entry's targets as rows.

    Real frames have no SNR, so a streak or a visible point is given one that counts, and a hidden point 0.
    """
    for key in entry:
        if key not in _LISTS and f"{key.strip().lower().removesuffix('s')}s" in _LISTS:
            raise ValueError(f"the key {key!r} should be 'targets', 'points' or 'streaks'")
    rows = [[target[key] for key in _TARGET_KEYS] for target in entry.get("targets", ())]
    rows += [[*(streak[key] for key in _TARGET_KEYS[:4]), COUNTED_SNR] for streak in entry.get("streaks", ())]
    for point in entry.get("points", ()):
        rows.append([point["x"], point["y"]] * 2 + [COUNTED_SNR * point.get("visible", True)])
    targets = np.array(rows, np.float64).reshape(-1, 5)
    if not np.isfinite(targets).all():
        raise ValueError(f"a target of {entry['file']} has a missing value")
    return targets
