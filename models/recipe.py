"""Recipes: TOML files that say what network to train, on what, and for how long."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from functools import reduce
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import tomllib

from ..host.errors import SkySieveError, check_name
from ..host.inference.bundle import shipped_models
from ..host.inference.settings import ConditionerSettings
from .catalogue import network_module, task_module

RECIPES = Path(__file__).with_name("recipes")


@dataclass(frozen=True)
class Schedule:
    """One stage of training. With `frozen_norms`, BatchNorm keeps the statistics that it starts with."""

    steps: int
    batch: int
    rate: float
    decay: float = 0.0
    optimizer: str = "adamw"
    frozen_norms: bool = False

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, self.rate) <= 0 or self.decay < 0:
            raise SkySieveError("steps, batch and rate must be positive, and decay not negative")
        if self.optimizer not in ("adamw", "sgd", "soap"):
            raise SkySieveError(f"optimizer must be 'adamw', 'sgd' or 'soap', not {self.optimizer!r}")


@dataclass(frozen=True)
class Weights:
    """How a network's weights are pruned and quantised.

    `keep` is how many survive pruning, or 0 for all. Quantised training prunes on to `keep_quantized`. Powers
    of two cost one adder each, but the first `fine_layers` still take every 4-bit value. `first_bits` has
    the bits of the first layers' weights, where the others have 4.
    """

    keep: int = 0
    powers_of_two: bool = False
    head_bits: int = 4
    first_bits: tuple[int, ...] = ()
    fine_layers: int = 0
    keep_quantized: int = 0

    def __post_init__(self) -> None:
        if min(self.keep, self.fine_layers) < 0:
            raise SkySieveError("keep and fine_layers must not be negative")
        if not all(4 <= bits <= 7 for bits in (self.head_bits, *self.first_bits)):
            raise SkySieveError("head_bits and first_bits must be from 4 to 7")
        if not 0 <= self.keep_quantized <= self.keep:
            raise SkySieveError("keep_quantized must be from 0 to keep")


@dataclass(frozen=True)
class Recipe:
    """A training recipe.

    `shape` is the Shape of the `network`, and `data` the Data of the `task`: see catalogue.py. `start` names
    a shipped model whose weights training starts from.
    """

    name: str
    shape: Any
    data: Any
    train: Schedule
    quantize: Schedule = Schedule(steps=3000, batch=8, rate=0.001)
    weights: Weights = field(default_factory=Weights)
    conditioner: ConditionerSettings = field(default_factory=ConditionerSettings)
    seed: int = 0
    network: str = "fullres"
    task: str = "points"
    start: str = ""

    def __post_init__(self) -> None:
        if (self.network == "fullres-s3od") != (self.task == "sky"):
            raise SkySieveError("the network fullres-s3od and the task sky go only with each other")
        if self.weights.keep and {self.train.optimizer, self.quantize.optimizer} != {"adamw"}:
            raise SkySieveError(
                "pruning ranks weights by AdamW's moments, so weights.keep needs that optimizer"
            )


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def load_recipe(model: str | Path, changes: Mapping[str, Any] = {}) -> Recipe:
    """Open a shipped recipe by name, or any by path. The file's name is the model's.

    `changes` replaces values by their dotted keys, such as "shape.norm".
    """
    shipped = shipped_recipes()
    path = shipped.get(str(model), Path(model))
    if not path.is_file():
        raise SkySieveError(f"{model}: neither a recipe file nor a shipped recipe ({', '.join(shipped)})")
    try:
        table = {"name": path.stem, **_read_table(path)}
        for key, value in changes.items():
            table = _merged(table, reduce(lambda inner, name: {name: inner}, key.split(".")[::-1], value))
        return parse_recipe(_on_preset(_on_start(table)))
    except UnicodeDecodeError as error:
        raise SkySieveError(f"{path}: not UTF-8 text, which TOML requires") from error
    except (SkySieveError, tomllib.TOMLDecodeError) as error:
        raise SkySieveError(f"{path}: {error}") from error


def parse_change(text: str) -> tuple[str, Any]:
    """Parse KEY=VALUE, where the value is TOML or else a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise SkySieveError(f"a change to a recipe is KEY=VALUE, such as shape.norm=group, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _read_table(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))


def _on_start(table: dict[str, Any]) -> dict[str, Any]:
    """Fill in what a recipe leaves out from the recipe of its `start` model, if it has one."""
    if not (start := table.get("start")):
        return table
    check_name("shipped model", str(start), shipped_models())
    base = _read_table(shipped_recipes()[start])
    for key in ("network", "task", "shape"):
        if _merged(base.get(key), table.get(key, base.get(key))) != base.get(key):
            raise SkySieveError(f"a recipe that starts from {start} cannot change its {key}")
    return dict(_merged(base, table))


def _on_preset(table: dict[str, Any]) -> dict[str, Any]:
    """Fill in what a recipe leaves out from its `preset`, if it has one."""
    if "preset" not in table:
        return table
    name, presets = str(table.pop("preset")), {path.stem: path for path in sorted(RECIPES.glob("presets/*"))}
    check_name("preset", name, presets)
    if table.get("network") != "backbone":
        raise SkySieveError("presets are for the paper's backbones; that of fullres is fullres-paper")
    preset = _read_table(presets[name])
    common = {key: preset[key] for key in ("data", "train")}
    return _merged(_merged(common, preset.get(str(table.get("task")), {})), table)


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}


def recipe_table(recipe: Recipe) -> dict[str, Any]:
    """Return the recipe as the table that `parse_recipe` reads.

    A field of the data with `compare=False`, such as its folder, is left out.
    """
    table = asdict(recipe)
    table["data"] = {part.name: table["data"][part.name] for part in fields(recipe.data) if part.compare}
    return table


def parse_recipe(table: dict[str, Any]) -> Recipe:
    shape = network_module(table.get("network", Recipe.network)).Shape
    data = task_module(table.get("task", Recipe.task)).Data
    return _parse(Recipe, table, "", shape=shape, data=data)


def _parse(kind: Any, value: Any, key: str, **chosen_types: type) -> Any:
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        prefix, types = f"{key}." if key else "", get_type_hints(kind) | chosen_types
        for name in sorted(value.keys() - types.keys()):
            raise SkySieveError(f"unknown key {prefix}{name}; the keys here are {', '.join(types)}")
        for wanted in fields(kind):
            if wanted.name not in value and wanted.default is wanted.default_factory is MISSING:
                raise SkySieveError(f"the key {prefix}{wanted.name} is missing")
        return kind(**{name: _parse(types[name], item, prefix + name) for name, item in value.items()})
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_parse(get_args(kind)[0], item, key) for item in value)
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise SkySieveError(f"{key} cannot be {value!r}")
