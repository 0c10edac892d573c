"""Opens a float or Brevitas checkpoint for detection. `host` reaches this through the `torch` entry point."""

from pathlib import Path

from ..host.errors import SkySieveError
from ..host.inference.bundle import SUFFIX, Bundle, shipped_models
from ..host.inference.finder import Finder
from ..models.checkpoint import Checkpoint, shipped_checkpoint
from ..models.devices import choose_device
from ..models.tasks.base import open_task
from ..models.training import float_network


def open_checkpoint(model: str | Path, *, device: str | None = None, scale: float | None = None) -> Finder:
    """Return a finder for a checkpoint's path, or for the float form of a shipped model's name."""
    path = shipped_checkpoint(str(model), "float") if model in shipped_models() else Path(model)
    checkpoint = Checkpoint.load(path)
    if not checkpoint.finished:
        raise SkySieveError(f"{path}: its training stopped at step {checkpoint.step}; run it again to finish")
    if checkpoint.stage == "quantize":
        from ..quant.training import quantised_network  # a float one must open without Brevitas

        network = quantised_network(checkpoint)
    else:
        network = float_network(checkpoint)  # type: ignore[assignment]
    finder = open_task(checkpoint.recipe).finder(network, choose_device(device), scale)
    scores = _bundles_thresholds(checkpoint, path) or [checkpoint.threshold, checkpoint.streak_threshold]
    finder.thresholds |= {
        finds: score for finds, score in zip(finder.thresholds, scores, strict=False) if score
    }
    return finder


def _bundles_thresholds(checkpoint: Checkpoint, path: Path) -> list[float | None]:
    """Return the thresholds of the bundle made from this checkpoint, if one is beside it or shipped."""
    name = checkpoint.recipe.name
    beside = path.with_name(name + SUFFIX)
    if not beside.is_file() and name not in shipped_models():
        return []
    bundle = Bundle.load(beside if beside.is_file() else name)
    return [picker.default_threshold for picker in bundle.pickers] if made_from(bundle, checkpoint) else []


def made_from(bundle: Bundle, checkpoint: Checkpoint) -> bool:
    """Return whether the bundle's record of training continues the checkpoint's."""
    return all(bundle.card.get("training", {}).get(stage) == run for stage, run in checkpoint.history.items())
