"""Stored results: what one model found in a set of frames, and how it was trained. See docs/formats.md."""

import bz2
import json
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..host.detections import Detection, Detections
from ..host.errors import SkySieveError
from ..host.files import write_atomically

FORMAT_VERSION = 2
SUFFIX, FORMAT_1_SUFFIX = ".json.bz2", ".json"
#: This file lies beside a GPU's runs, and has the rate and power of each network on it.
RATES = "rates.json"
#: A position is stored as a whole number of these parts of a pixel, and a score as these parts of 1.
_PIXEL_PARTS, _SCORE_PARTS = 20, 10_000
_PROJECTIONS = 4
#: Another processor rounds a few simulated pixels the other way, which moves a digest by about 0.03.
_DIGEST_TOLERANCE = 0.25


def digest(image: ArrayLike) -> list[float]:
    """Return an image's digest: sums of its pixels under seeded signs.

    The digests of two images differ by about the images' RMS difference.
    """
    pixels = np.asarray(image, np.float64).ravel()
    # RandomState's stream is frozen, and Generator's may change with numpy.
    signs = np.random.RandomState(0).randint(2, size=(_PROJECTIONS, pixels.size), dtype=np.int8) * 2 - 1
    return [round(float((row * pixels).sum() / pixels.size**0.5), 3) for row in signs]


def run_path(folder: Path, name: str) -> Path:
    """Return the file to read a run from, which may not exist. One of format 1 counts if it is alone."""
    path, older = (folder / f"{name}{suffix}" for suffix in (SUFFIX, FORMAT_1_SUFFIX))
    return older if older.exists() and not path.exists() else path


@dataclass(kw_only=True)
class Run:
    """One model's stored detections on a set of frames, and how it was trained.

    `data` names the set. `digests` and `detections` have an entry for each of its first frames. `settings` is
    how the run differs from the recipe of `model`. `budget` has `steps`, `batch`, the `side` of an example,
    `cpu_seconds`, `seconds` and the `share` of the full recipe's pixels. `mpx_per_s` is the rate of the
    network alone, on one core of a CPU. `curve` has the steps and AP of shorter runs, and lastly of this one.
    """

    model: str
    data: str
    device: str
    budget: dict[str, float]
    seed: int
    command: str
    settings: dict[str, Any] = field(default_factory=dict)
    parameters: int | None = None
    macs_per_pixel: float | None = None
    mpx_per_s: float | None = None
    curve: list[list[float]] = field(default_factory=list)
    digests: list[list[float]]
    detections: list[Detections]

    def matches(self, digests: list[list[float]]) -> bool:
        """Return whether the run was made from frames with these digests, as far as both lists go."""
        count = min(len(digests), len(self.digests))
        return bool(np.allclose(digests[:count], self.digests[:count], rtol=0, atol=_DIGEST_TOLERANCE))

    def save(self, path: Path) -> None:
        """Write JSON under bzip2, with a line for each key, so that `bzcat FILE | head` shows the header."""
        content = {"format": FORMAT_VERSION} | {part.name: getattr(self, part.name) for part in fields(self)}
        content["detections"] = _to_columns(self.detections)
        lines = (f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in content.items())
        write_atomically(path, bz2.compress(("{" + ",\n".join(lines) + "}\n").encode()))

    @classmethod
    def load(cls, path: Path) -> "Run":
        """Read a file of either format. Raises SkySieveError if it is neither."""
        try:
            stored = path.read_bytes()
            is_compressed = stored.startswith(b"BZh")
            content = json.loads(bz2.decompress(stored) if is_compressed else stored)
            if content.pop("format") > FORMAT_VERSION:
                raise SkySieveError(f"{path}: its results format needs a newer SkySieve")
            if is_compressed:
                return cls(**content | {"detections": _from_columns(content["detections"])})
            frames = content.pop("frames")
            return cls(
                **content,
                digests=[frame["digest"] for frame in frames],
                detections=[Detections(Detection(*row) for row in frame["found"]) for frame in frames],
            )
        except (OSError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise SkySieveError(f"{path}: not a readable results file ({error!r})") from error


def _to_columns(frames: list[Detections]) -> dict[str, Any]:
    """Return columns of whole numbers. Scores and ends are differences, as small numbers compress best."""
    rows = [each for found in frames for each in found]
    has_ends = np.array([each.x1 is not None for each in rows], bool)
    middles = _whole([(each.x, each.y) for each in rows], _PIXEL_PARTS).reshape(-1, 2)
    ends = _whole([(d.x1, d.y1, d.x2, d.y2) for d in rows if d.x1 is not None], _PIXEL_PARTS)
    first, second = ends.reshape(-1, 2, 2).swapaxes(0, 1) - middles[has_ends]
    return {
        "counts": [len(found) for found in frames],
        "kinds": [each.kind for each in rows],
        "middles": middles.T.tolist(),
        "score_steps": np.diff(_whole([each.score for each in rows], _SCORE_PARTS), prepend=0).tolist(),
        "has_ends": has_ends.tolist(),
        "first_ends": first.T.tolist(),
        "end_sums": (first + second).T.tolist(),
    }


def _whole(values: list[Any], parts: int) -> NDArray[np.int64]:
    return np.rint(np.multiply(values, parts)).astype(np.int64)


def _from_columns(columns: dict[str, Any]) -> list[Detections]:
    middles, first, sums = (np.transpose(columns[key]) for key in ("middles", "first_ends", "end_sums"))
    has_ends = np.array(columns["has_ends"], bool)
    ends = np.full((len(middles), 4), None)
    ends[has_ends] = (np.hstack([first, sums - first]) + np.tile(middles[has_ends], 2)) / _PIXEL_PARTS
    numbers = np.column_stack(
        [middles / _PIXEL_PARTS, np.cumsum(columns["score_steps"]) / _SCORE_PARTS, ends]
    )
    rows = (Detection(kind, *row) for kind, row in zip(columns["kinds"], numbers.tolist(), strict=True))
    return [Detections(islice(rows, count)) for count in columns["counts"]]
