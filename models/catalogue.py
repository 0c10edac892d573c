"""The networks and tasks that a recipe can name. Each is a module, imported only when it is used."""

from importlib import import_module
from typing import Any

from ..host.errors import SkySieveError

#: Each has `Shape`, the dataclass of a recipe's [shape], and `Network(shape, purpose)`.
NETWORKS = {
    "fullres": ".fullres",
    "s3od": ".s3od",
}
#: Each has `Data`, the dataclass of a recipe's [data], and `Task(recipe)`, a tasks.base.BaseTask.
TASKS = {
    "boxes": ".tasks.boxes",
    "points": ".tasks.points",
    "streaks": ".tasks.streaks",
}


def network_module(name: str) -> Any:
    return _module("network", name, NETWORKS)


def task_module(name: str) -> Any:
    return _module("task", name, TASKS)


def _module(what: str, name: str, modules: dict[str, str]) -> Any:
    if not isinstance(name, str) or name not in modules:
        raise SkySieveError(f"no {what} is named {name!r}; choose from {', '.join(modules)}")
    return import_module(modules[name], __package__)
