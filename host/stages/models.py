"""Which models run on a frame, given how its stars look."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..astrometry.tracking_mode import POINTS, TRAILS
from ..board.build_folder import builds_at_hand
from ..board.fpga import BuiltBundle, on_board
from ..inference.bundle import Bundle
from ..inference.finder import DEFAULT_MODEL, Finder, check_threshold, open_finder

#: What runs when no model is named.
DEFAULT_MODELS = {"points": DEFAULT_MODEL, "streaks": "s3od-streaks"}
#: The threshold for linking, as a share of the model's own.
_LINK_SHARES = {"points": 0.3, "streaks": 0.5, "boxes": 1}


@dataclass(frozen=True)
class Model:
    """An open finder. Scores from `own_threshold` up are ones that it would report by default."""

    finder: Finder
    own_threshold: float


@dataclass(frozen=True)
class Settings:
    threshold: float | None
    link: bool
    #: The rest of what `open_finder` takes.
    options: dict[str, Any]

    def open(self, model: str | Path | Bundle | None) -> Model:
        finder = open_finder(model, **self.options)
        own = finder.threshold
        if self.threshold is not None:
            finder.threshold = self.threshold
        elif self.link:
            finder.threshold = own * _LINK_SHARES[finder.finds]
        return Model(finder, own)


class ModelSet:
    """Models that are all open at once. `finds` are the kinds of thing that it has a model for."""

    def __init__(self, models: list[Model]) -> None:
        self.models = models
        self.finds = {model.finder.finds for model in models}

    def choose(self, look: str | None) -> tuple[str, ...]:
        """What to look for among such stars. It loads nothing, as earlier frames may be in flight."""
        return tuple(sorted(self.finds - {"points"} if look == POINTS else self.finds))

    def ready(self, finds: tuple[str, ...]) -> list[Model]:
        return [model for model in self.models if model.finder.finds in finds]

    def notes(self, look: str | None) -> list[str]:
        return []

    def close(self) -> None:
        for model in self.models:
            model.finder.close()


class BoardModelSet(ModelSet):
    """The fabric holds one build, so this loads the one that suits the stars."""

    def __init__(self, builds: dict[str, BuiltBundle], settings: Settings, look: str | None) -> None:
        self._builds, self._settings = builds, settings
        self.models, self.finds = [], set(builds)
        self._chosen = next(iter(builds))
        self.choose(look)
        self.ready((self._chosen,))

    def choose(self, look: str | None) -> tuple[str, ...]:
        # Under cloud no stars show, and the mount has most likely not changed its ways.
        if look and _suited(look) in self._builds:
            self._chosen = _suited(look)
        return () if (look, self._chosen) == (POINTS, "points") else (self._chosen,)

    def ready(self, finds: tuple[str, ...]) -> list[Model]:
        if finds and not super().ready(finds):
            self.close()
            self.models = []  # in case the next one fails to load
            self.models = [self._settings.open(self._builds[finds[0]])]
        return super().ready(finds)

    def notes(self, look: str | None) -> list[str]:
        if look and (wanted := _suited(look)) not in self._builds:
            name = DEFAULT_MODELS[wanted]
            return [
                f"{wanted} are NOT being looked for, as no build of {name} is at hand: "
                f"run `make bitstream MODEL={name}`, and copy its folder beside this build's"
            ]
        bundle = self._builds[self._chosen]
        return [f"the board runs {bundle.name}, from {bundle.build.path}, which finds only {self._chosen}"]


def open_models(model: str | Path | Bundle | None, settings: Settings, look: str | None) -> ModelSet:
    """`look` is how the stars are known to look, if they are."""
    check_threshold(settings.threshold)
    if model is not None:
        return ModelSet([settings.open(model)])
    if (settings.options["engine"] or ("fpga" if on_board() else None)) == "fpga":
        builds = _sky_builds()
        return BoardModelSet(builds, settings, look) if builds else ModelSet([settings.open(None)])
    wanted = [name for finds, name in DEFAULT_MODELS.items() if (finds, look) != ("points", POINTS)]
    return ModelSet([settings.open(name) for name in wanted])


def _suited(look: str) -> str:
    return "points" if look == TRAILS else "streaks"


def _sky_builds() -> dict[str, BuiltBundle]:
    """The nearest build that finds points and the nearest that finds streaks, for the nearest one's board."""
    builds = builds_at_hand()
    bundles: dict[str, BuiltBundle] = {}
    for build in builds:
        if build.board == builds[0].board:
            bundle = BuiltBundle.read(build)
            bundles.setdefault(bundle.picker.finds, bundle)
    # Someone who stands in the build of a box model is not looking at the sky.
    if next(iter(bundles), None) == "boxes" and builds[0].path == Path.cwd().resolve():
        return {}
    return {finds: bundle for finds, bundle in bundles.items() if finds in DEFAULT_MODELS}
