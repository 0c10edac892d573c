"""The networks and tasks that a recipe can name. Each is a module, imported only when it is used."""

from importlib import import_module
from typing import Any

from ..host.errors import check_name

#: Each has `Shape`, the dataclass of a recipe's [shape], and `Network(shape, purpose)`.
NETWORKS = {
    "fullres": ".fullres",
    "s3od": ".s3od",
    "fullres-s3od": ".fullres_s3od",
    "s3od-full": ".s3od_full",
    "yolov3": ".yolov3",
    "backbone": ".backbones.network",
}
#: Each has `Data`, the dataclass of a recipe's [data], and `Task(recipe)`, a tasks.base.BaseTask.
TASKS = {
    "anchors": ".tasks.anchors",
    "boxes": ".tasks.boxes",
    "points": ".tasks.points",
    "streaks": ".tasks.streaks",
    "sky": ".tasks.sky",
    "point-mask": ".tasks.point_mask",
    "streak-mask": ".tasks.streak_mask",
    "centroid": ".tasks.centroid",
    "autoencoder": ".tasks.autoencoder",
}


def network_module(name: str) -> Any:
    return _module("network", name, NETWORKS)


def task_module(name: str) -> Any:
    return _module("task", name, TASKS)


def _module(what: str, name: str, modules: dict[str, str]) -> Any:
    check_name(what, str(name), modules)
    return import_module(modules[name], __package__)
