"""Opens the models that a configuration asks for, on an engine that is chosen once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..board.build_folder import builds_at_hand
from ..board.driver import Driver
from ..board.fpga import BuiltBundle, built_bundle, on_board
from ..config import Config
from ..detections import Finds, TrackingMode
from ..errors import SkySieveError
from ..inference.bundle import SUFFIX, Bundle
from ..inference.engine import EngineChoice, engine_named
from ..inference.finder import BundleFinder, Finder

DEFAULT_MODELS = {Finds.POINTS: "fullres-lite", Finds.STREAKS: "s3od-streaks"}
#: The threshold for linking, as a share of the model's own.
_LINK_SHARES = {Finds.POINTS: 0.3, Finds.STREAKS: 0.5, Finds.BOXES: 1}


def choose_engine(config: Config) -> EngineChoice:
    if isinstance(config.engine, EngineChoice):
        return config.engine
    return engine_named(
        config.engine or ("torch" if _is_checkpoint(config) else "fpga" if on_board() else "cpu")
    )


def open_finder(model: str | Path | Bundle | None, **options: Any) -> Finder:
    """Return one model on its engine, with none of the other stages. `options` are those of Config."""
    return _open(Config(model, **options)).finder


@dataclass(frozen=True)
class Model:
    """An open finder, and its model's default threshold."""

    finder: Finder
    default_threshold: float


def _is_checkpoint(config: Config) -> bool:
    return str(config.model).endswith(".safetensors")


def _open(config: Config) -> Model:
    engine, model, default = choose_engine(config), config.model, DEFAULT_MODELS[Finds.POINTS]
    finder: Finder
    if engine.name == "torch":
        if isinstance(model, Bundle) or str(model).endswith(SUFFIX):
            raise SkySieveError("the torch engine runs a checkpoint or a shipped model, not a bundle")
        finder = engine.make(model or default, device=config.device, scale=config.scale)
    elif _is_checkpoint(config):
        raise SkySieveError(f"{model}: a checkpoint runs on the torch engine, not on {engine.name}")
    elif config.device not in (None, "cpu"):
        raise SkySieveError(
            f"only the torch engine runs on {config.device}; give a checkpoint, or --engine torch"
        )
    else:
        if not isinstance(model, Bundle):
            model = built_bundle(model) if engine.name == "fpga" else Bundle.load(model or default)
        finder = BundleFinder(model, engine.make(model), engine.name, config.scale)
    own = finder.threshold
    if config.threshold is not None:
        finder.threshold = config.threshold
    elif config.link:
        finder.threshold = own * _LINK_SHARES[Finds(finder.finds)]
    return Model(finder, own)


class ModelSet:
    """A set of models that are all `loaded` at once.

    `finds` are the kinds of object that it has a model for. `hashes` has the start of each model's hash by
    its name, and `classes` are a box model's.
    """

    def __init__(self, loaded: list[Model]) -> None:
        self.loaded, finders = loaded, [model.finder for model in loaded]
        bundles = [finder.bundle for finder in finders if isinstance(finder, BundleFinder)]
        self.finds = {Finds(finder.finds) for finder in finders}
        self.engine, self.names = finders[0].engine, " and ".join(finder.name for finder in finders)
        self.hashes = _short_hashes(bundles)
        self.classes = bundles[0].picker.classes if bundles else ()
        thresholds = " and ".join(f"{finder.threshold:g}" for finder in finders)
        self.description = f"{self.names} on the {self.engine} engine, threshold {thresholds}"

    def choose(self, mode: TrackingMode | None) -> tuple[Finds, ...]:
        """Return what to look for in this tracking mode. It loads nothing, as frames may be in flight."""
        return tuple(sorted(self.finds - {Finds.POINTS} if mode is TrackingMode.SIDEREAL else self.finds))

    def ready(self, finds: tuple[Finds, ...]) -> list[Model]:
        return [model for model in self.loaded if model.finder.finds in finds]

    def notes(self, mode: TrackingMode | None) -> list[str]:
        return []

    def frame_maker(self, shape: tuple[int, int]) -> Callable[[], NDArray[np.uint16]]:
        """Return a function that gives an empty frame, in the DMA's memory if the first model can use it."""
        finder = self.loaded[0].finder
        fits = (
            isinstance(finder, BundleFinder)
            and finder.bundle.conditioner
            and shape == finder.bundle.tile.shape
        )
        if fits and isinstance(driver := getattr(finder, "runner", None), Driver):
            return driver.frame_pool().lend
        return lambda: np.empty(shape, np.uint16)

    def close(self) -> None:
        for model in self.loaded:
            model.finder.close()


class BoardModelSet(ModelSet):
    """A board's models. The fabric holds one build, so it loads the one that suits the tracking mode."""

    def __init__(self, builds: dict[Finds, BuiltBundle], config: Config) -> None:
        self._builds, self._config, self._chosen = builds, config, next(iter(builds))
        self.choose(config.tracking_mode)
        super().__init__([_open(replace(config, model=builds[self._chosen]))])
        self.finds, self.hashes = set(builds), _short_hashes(builds.values())

    def choose(self, mode: TrackingMode | None) -> tuple[Finds, ...]:
        # Under cloud no stars show, and the mount has most likely not changed its mode.
        if mode and _suited(mode) in self._builds:
            self._chosen = _suited(mode)
        return () if (mode, self._chosen) == (TrackingMode.SIDEREAL, Finds.POINTS) else (self._chosen,)

    def ready(self, finds: tuple[Finds, ...]) -> list[Model]:
        if finds and not super().ready(finds):
            self.close()
            self.loaded = []  # in case the next one fails to load
            self.loaded = [_open(replace(self._config, model=self._builds[finds[0]]))]
        return super().ready(finds)

    def notes(self, mode: TrackingMode | None) -> list[str]:
        if mode and (wanted := _suited(mode)) not in self._builds:
            name = DEFAULT_MODELS[wanted]
            return [
                f"{wanted} are NOT being looked for, as no build of {name} is at hand: "
                f"run `make bitstream MODEL={name}`, and copy its folder beside this build's"
            ]
        bundle = self._builds[self._chosen]
        return [f"the board runs {bundle.name}, from {bundle.build.path}, which finds only {self._chosen}"]


def open_models(config: Config) -> ModelSet:
    engine = choose_engine(config)
    config = replace(config, engine=engine)
    if config.model is not None:
        return ModelSet([_open(config)])
    if engine.name == "fpga":
        builds = _sky_builds()
        return BoardModelSet(builds, config) if builds else ModelSet([_open(config)])
    wanted = [Finds.STREAKS] if config.tracking_mode is TrackingMode.SIDEREAL else list(DEFAULT_MODELS)
    return ModelSet([_open(replace(config, model=DEFAULT_MODELS[finds])) for finds in wanted])


def _short_hashes(bundles: Iterable[Bundle]) -> dict[str, str]:
    return {bundle.name: bundle.hash[:16] for bundle in bundles}


def _suited(mode: TrackingMode) -> Finds:
    return Finds.STREAKS if mode is TrackingMode.SIDEREAL else Finds.POINTS


def _sky_builds() -> dict[Finds, BuiltBundle]:
    """Return the nearest build that finds points and the nearest that finds streaks, for one board."""
    builds = builds_at_hand()
    bundles: dict[Finds, BuiltBundle] = {}
    for build in builds:
        if build.board == builds[0].board:
            bundle = BuiltBundle.read(build)
            bundles.setdefault(Finds(bundle.picker.finds), bundle)
    # Someone who runs in a box model's build folder is not searching the sky.
    if next(iter(bundles), None) is Finds.BOXES and builds[0].path == Path.cwd().resolve():
        return {}
    return {finds: bundle for finds, bundle in bundles.items() if finds in DEFAULT_MODELS}
