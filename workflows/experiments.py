"""The reference runs that the report can show, in parts, the most wanted first."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

BACKBONES = ("xcit", "resnet-fpn", "fullres-paper", "unet", "swin-fpn", "vit")
MASK_TASKS = {"points": "point-mask", "streaks": "streak-mask"}
BRIGHT_SCALINGS, BRIGHT_NORMS = ("raw", "mean-variance", "iqr-log", "log1p"), ("batch", "group")
#: A frame is one tile, so that its star reaches every pixel's scaling and GroupNorm, as in the paper.
_SMALL_NETWORK = {
    "shape.depths": [5],
    "shape.width": 16,
    "shape.output_width": 16,
    "data.side": 128,
    "data.surround": 0,
}
_COARSER = {"resnet-fpn": (8, 16, 32), "xcit": (16,), "vit": (16, 32)}


@dataclass(frozen=True)
class Experiment:
    """One reference run: the recipe of `model`, changed by `settings` and scored on each set in `data`.

    One that `has_curve` is also trained on smaller budgets, to show whether more training would help.
    """

    name: str
    model: str
    data: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    has_curve: bool = False


def _mask(model: str, finds: str, stride: int | None = None) -> Experiment:
    coarser = {"shape.stride": stride} if stride else {}
    name = f"{model}-stride-{stride}" if stride else model
    return Experiment(f"{name}-{finds}", model, (finds,), {"task": MASK_TASKS[finds], **coarser}, not stride)


PARTS = {
    "overhead": [
        Experiment(model, model, ("overhead",), has_curve=True) for model in ("s3od-full", "yolov3")
    ],
    "backbones": [_mask(model, finds) for model in BACKBONES for finds in MASK_TASKS],
    "bright-star": [
        Experiment(
            f"small-{scaling}-{norm}",
            "fullres-paper",
            ("small-points", "small-points-bright"),
            {**_SMALL_NETWORK, "shape.norm": norm, "data.scaling": scaling},
        )
        for norm, scaling in product(BRIGHT_NORMS, BRIGHT_SCALINGS)
    ],
    "centroid": [
        Experiment(
            f"{model}-centroid-{way}", model, ("centroids",), {"task": "centroid", "data.upsampling": way}
        )
        for model, way in product(BACKBONES, ("pixelshuffle", "bilinear"))
        # At full resolution the two heads are the same.
        if way == "pixelshuffle" or model not in ("fullres-paper", "unet")
    ],
    "strides": [
        _mask(model, finds, stride)
        for model, strides in _COARSER.items()
        for stride, finds in product(strides, MASK_TASKS)
    ],
}
