"""Which of the papers' findings our figures bear out. Each verdict comes from one interval."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .scores import Estimate

_FULLRES = "fullres (paper's head)"
_LARGE = ("resnet-fpn", "swin-fpn", "unet", "vit", "xcit")
_POSITIVE = (0, math.inf)


@dataclass
class Evidence:
    """Estimates by study, and then by model. `under_trained` has the studies with such a model in them."""

    studies: dict[str, Mapping[Any, Estimate]] = field(default_factory=dict)
    under_trained: set[str] = field(default_factory=set)

    def add(self, study: str, estimates: Mapping[Any, Estimate], rows: Iterable[dict[str, Any]]) -> None:
        self.studies[study] = estimates
        if any(row.get("budget", {}).get("share", 1) < 1 for row in rows):
            self.under_trained.add(study)

    def finding(
        self,
        claim: str,
        measure: str,
        study: str,
        plus: Iterable[Any],
        minus: Iterable[Any] = (),
        expected: tuple[float, float] = _POSITIVE,
    ) -> dict[str, Any]:
        """The mean of the estimates named in `plus`, less that of `minus`, should lie in `expected`."""
        known, row = self.studies.get(study, {}), {"claim": claim, "measure": measure}
        groups = [[known.get(key) for key in keys] for keys in (plus, minus) if keys]
        parts = [[each for each in group if each] for group in groups]
        if parts != groups or len({len(each.samples) for part in parts for each in part}) != 1:
            return {**row, "figure": None, "verdict": "not tested", "under_trained": False}
        first, *rest = (
            Estimate(float(np.mean([e.value for e in part])), np.mean([e.samples for e in part], axis=0))
            for part in parts
        )
        figure = (first - rest[0] if rest else first).figure()
        low, high = figure["low"], figure["high"]
        if low is None or high is None:
            verdict = "unclear"
        elif expected[0] < low and high < expected[1]:
            verdict = "agrees"
        else:
            verdict = "disagrees" if high < expected[0] or low > expected[1] else "unclear"
        return {**row, "figure": figure, "verdict": verdict, "under_trained": study in self.under_trained}


def backbone_findings(evidence: Evidence) -> list[dict[str, Any]]:
    def losses(scalings: Iterable[str], norms: Iterable[str] = ("batch", "group")) -> list[tuple[str, str]]:
        return [(scaling, norm) for scaling in scalings for norm in norms]

    finding, fragile, heads = (
        evidence.finding,
        ("raw", "mean-variance"),
        ("resnet-fpn", "swin-fpn", "xcit", "vit"),
    )
    return [
        finding(
            "On points, FullRes keeps up with networks of 170 times its size",
            "its AP less their mean; expected above −0.05",
            "points", [_FULLRES], _LARGE, (-0.05, math.inf),
        ),
        finding(
            "On streaks, FullRes falls behind, as it cannot see the stars' direction",
            "their mean AP less its own", "streaks", _LARGE, [_FULLRES],
        ),
        *(
            finding(
                f"XCiT does best on {task}", "its AP less the other five's mean",
                task, ["xcit"], [_FULLRES, *_LARGE[:-1]],
            )
            for task in ("points", "streaks")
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


def overhead_finding(evidence: Evidence) -> dict[str, Any]:
    return evidence.finding(
        "From scratch, S³OD beats YOLOv3", "s3od-full's mAP less yolov3's", "boxes", ["s3od-full"], ["yolov3"]
    )
