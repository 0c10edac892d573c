"""Which of the papers' findings our figures bear out. Each verdict comes from one interval."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .scores import Estimate

_FULLRES = "fullres (paper's head)"
_LARGE = ("resnet-fpn", "swin-fpn", "unet", "vit", "xcit")
_POSITIVE = (0, math.inf)


#: Each model's estimate, and its row of the report, which says how it was trained and scored.
Study = Mapping[Any, tuple[Estimate, dict[str, Any]]]


@dataclass
class Evidence:
    """The estimates that verdicts rest on, by study and then by model."""

    studies: dict[str, Study] = field(default_factory=dict)

    def add(self, name: str, study: Study) -> None:
        self.studies[name] = study

    def peers(self, study: str, model: str, others: Iterable[str]) -> list[str]:
        """Return those of `others` that had the same budget as `model`, in falling score."""
        known = self.studies.get(study, {})
        if model not in known:
            return []
        alike = [key for key in others if key in known and _size(known[key][1]) == _size(known[model][1])]
        return sorted(alike, key=lambda key: -known[key][0].value)

    def finding(
        self,
        claim: str,
        measure: str,
        study: str,
        plus: Sequence[Any],
        minus: Sequence[Any] | None = None,
        expected: tuple[float, float] = _POSITIVE,
        *,
        ranks: Sequence[Any] = (),
    ) -> dict[str, Any]:
        """Return the verdict on a claim that the mean of `plus`, less that of `minus`, lies in `expected`.

        It is not tested unless all of them had one budget and the same frames. A claim that `ranks` models
        gets no verdict until they have all levelled off.
        """
        known, row = self.studies.get(study, {}), {"claim": claim, "measure": measure}
        groups = [plus] if minus is None else [plus, minus]
        untested = {**row, "figure": None, "verdict": "not tested", "under_trained": False, "basis": None}
        if not all(group and known.keys() >= set(group) for group in groups):
            return untested
        rows = [known[key][1] for group in groups for key in group]
        if len({(_size(each), each["frames"]) for each in rows}) != 1:
            return untested
        parts = [[known[key][0] for key in group] for group in groups]
        first, *rest = (
            Estimate(float(np.mean([e.value for e in part])), np.mean([e.samples for e in part], axis=0))
            for part in parts
        )
        figure = (first - rest[0] if rest else first).figure()
        low, high = figure["low"], figure["high"]
        if any(known[key][1]["under_trained"] for key in ranks):
            verdict = "not ranked"
        elif low is None or high is None:
            verdict = "unclear"
        elif expected[0] < low and high < expected[1]:
            verdict = "agrees"
        else:
            verdict = "disagrees" if high < expected[0] or low > expected[1] else "unclear"
        basis = {key: rows[0][key] for key in ("frames", "source", "budget")}
        basis["device"] = ", ".join(sorted({each["device"] for each in rows}))
        under_trained = any(each["under_trained"] for each in rows)
        return {**row, "figure": figure, "verdict": verdict, "under_trained": under_trained, "basis": basis}


def _size(row: dict[str, Any]) -> tuple[float, ...]:
    return tuple(row["budget"][key] for key in ("steps", "batch", "side"))


def backbone_findings(evidence: Evidence) -> list[dict[str, Any]]:
    def losses(scalings: Iterable[str], norms: Iterable[str] = ("batch", "group")) -> list[tuple[str, str]]:
        return [(scaling, norm) for scaling in scalings for norm in norms]

    finding, fragile, heads = (
        evidence.finding,
        ("raw", "mean-variance"),
        ("resnet-fpn", "swin-fpn", "xcit", "vit"),
    )
    points, streaks = (evidence.peers(task, _FULLRES, _LARGE) for task in ("points", "streaks"))
    rivals = {task: evidence.peers(task, "xcit", [_FULLRES, *_LARGE[:-1]]) for task in ("points", "streaks")}
    return [
        finding(
            "On points, FullRes keeps up with networks of 170 times its size",
            f"its AP less the mean of {_listed(points)}; expected above −0.05",
            "points", [_FULLRES], points, (-0.05, math.inf),
        ),
        finding(
            "On streaks, FullRes falls behind, as it cannot see the stars' direction",
            f"the mean AP of {_listed(streaks)}, less its own", "streaks", streaks, [_FULLRES],
        ),
        *(
            finding(
                f"XCiT does best on {task}", f"its AP less the highest of {_listed(others)}",
                task, ["xcit"], others[:1], ranks=["xcit", *others],
            )
            for task, others in rivals.items()
        ),
        finding(
            "One bright star harms raw and mean/variance inputs", "mean loss of AP; expected above 0.01",
            "bright", losses(fragile), expected=(0.01, math.inf),
        ),
        finding(
            "It harms them more under GroupNorm than under BatchNorm", "difference in mean loss",
            "bright", losses(fragile, ["group"]), losses(fragile, ["batch"]),
        ),
        finding(
            "It does not harm IQR-log and log1p inputs", "mean loss of AP; expected under 0.01",
            "bright", losses(["iqr-log", "log1p"]), expected=(-math.inf, 0.01),
        ),
        finding(
            "PixelShuffle places a centroid better than bilinear upsampling", "mean gain in median error, px",
            "centroids", [(name, "bilinear") for name in heads], [(name, "pixelshuffle") for name in heads],
        ),
        finding(
            "A coarser feature map costs AP on points", "resnet-fpn's AP at 1:8 less that at 1:32",
            "points-variants", [("resnet-fpn", 8)], [("resnet-fpn", 32)],
        ),
    ]  # fmt: skip


def _listed(names: Sequence[str]) -> str:
    return ", ".join(sorted(names)) or "the others at its budget"


def overhead_finding(evidence: Evidence) -> dict[str, Any]:
    return evidence.finding(
        "From scratch, S³OD beats YOLOv3", "s3od-full's mAP less yolov3's", "boxes", ["s3od-full"], ["yolov3"]
    )
