"""The reference runs that the report can show, in parts, the most wanted first."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

BACKBONES = ("fullres-paper", "resnet-fpn", "xcit", "unet", "swin-fpn", "vit")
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
    """`settings` change the recipe of `model`. It is scored on each of the sets of frames in `data`."""

    name: str
    model: str
    data: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)


def _mask(model: str, finds: str, stride: int | None = None) -> Experiment:
    coarser = {"shape.stride": stride} if stride else {}
    name = f"{model}-stride-{stride}" if stride else model
    return Experiment(f"{name}-{finds}", model, (finds,), {"task": MASK_TASKS[finds], **coarser})


PARTS = {
    "backbones": [_mask(model, finds) for finds in MASK_TASKS for model in BACKBONES],
    "overhead": [Experiment(model, model, ("overhead",)) for model in ("s3od-full", "yolov3")],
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
        # At full resolution the two heads are one.
        if way == "pixelshuffle" or model not in ("fullres-paper", "unet")
    ],
    "strides": [
        _mask(model, finds, stride)
        for model, strides in _COARSER.items()
        for stride, finds in product(strides, MASK_TASKS)
    ],
}
