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
    finder.threshold = _bundles_threshold(checkpoint, path) or checkpoint.threshold or finder.threshold
    return finder


def _bundles_threshold(checkpoint: Checkpoint, path: Path) -> float | None:
    """Return the threshold of the bundle made from this checkpoint, if one is beside it or shipped."""
    name = checkpoint.recipe.name
    beside = path.with_name(name + SUFFIX)
    if not beside.is_file() and name not in shipped_models():
        return None
    bundle = Bundle.load(beside if beside.is_file() else name)
    return bundle.picker.default_threshold if made_from(bundle, checkpoint) else None


def made_from(bundle: Bundle, checkpoint: Checkpoint) -> bool:
    """Return whether the bundle's record of training continues the checkpoint's."""
    return all(bundle.card.get("training", {}).get(stage) == run for stage, run in checkpoint.history.items())
