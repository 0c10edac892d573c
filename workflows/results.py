"""Stored results: what one model found in a set of frames, and how it was trained. See docs/formats.md."""

import json
from dataclasses import astuple, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..host.detections import Detection, Detections
from ..host.errors import SkySieveError
from ..host.files import write_atomically

FORMAT_VERSION = 2
#: Beside the runs of a GPU: the rate and power of each network on it.
RATES = "rates.json"
_PROJECTIONS = 4
#: Another processor rounds a few simulated pixels the other way, which moves a digest by about 0.03.
_DIGEST_TOLERANCE = 0.25


def digest(image: ArrayLike) -> list[float]:
    """Sums of the pixels under seeded signs. Those of two images differ by about their RMS difference."""
    pixels = np.asarray(image, np.float64).ravel()
    # RandomState's stream is frozen, and Generator's may change with numpy.
    signs = np.random.RandomState(0).randint(2, size=(_PROJECTIONS, pixels.size), dtype=np.int8) * 2 - 1
    return [round(float((row * pixels).sum() / pixels.size**0.5), 3) for row in signs]


@dataclass(kw_only=True)
class Run:
    """`data` names the set of frames. `digests` and `detections` have an entry for each of its first frames.

    `settings` is how the run differs from the recipe of `model`. `budget` has `steps`, `batch`, the `side`
    of an example, `cpu_seconds`, `seconds` and the `share` of the full recipe's pixels. `mpx_per_s` is of
    the network alone, on one core of a CPU. `curve` has the steps and AP of shorter runs, and last of this.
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
        """Whether it was made from these frames, as far as both go."""
        count = min(len(digests), len(self.digests))
        return bool(np.allclose(digests[:count], self.digests[:count], rtol=0, atol=_DIGEST_TOLERANCE))

    def save(self, path: Path) -> None:
        header = {part.name: getattr(self, part.name) for part in fields(self)[:-2]}
        frames = ",\n".join(
            json.dumps({"digest": sums, "found": [_row(each) for each in found]}, separators=(",", ":"))
            for sums, found in zip(self.digests, self.detections, strict=True)
        )
        # A line for each frame keeps the file small and its header readable.
        head = json.dumps({"format": FORMAT_VERSION, **header}, indent=1).removesuffix("\n}")
        write_atomically(path, f'{head},\n "frames": [\n{frames}\n]}}\n'.encode())

    @classmethod
    def load(cls, path: Path) -> "Run":
        try:
            header = json.loads(path.read_bytes())
            if header.pop("format") > FORMAT_VERSION:
                raise SkySieveError(f"{path}: its results format needs a newer SkySieve")
            frames = header.pop("frames")
            return cls(
                **header,
                digests=[frame["digest"] for frame in frames],
                detections=[Detections(Detection(*row) for row in frame["found"]) for frame in frames],
            )
        except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise SkySieveError(f"{path}: not a readable results file ({error!r})") from error


def _row(detection: Detection) -> list[Any]:
    kind, x, y, score, *ends = astuple(detection)[:8]
    return [kind, round(x, 2), round(y, 2), round(score, 5), *(round(v, 2) for v in ends if v is not None)]
