"""Chooses a bundle's default threshold on its task's validation data, and writes its card."""

from contextlib import closing
from dataclasses import replace

from ..host.inference.bundle import Bundle
from ..host.stages.models import open_finder
from ..models.checkpoint import Checkpoint
from ..models.recipe import recipe_table
from ..models.tasks.base import open_task


def calibrate(bundle: Bundle, checkpoint: Checkpoint) -> Bundle:
    with closing(open_finder(bundle, engine="cpu")) as finder:
        calibration = open_task(checkpoint.recipe).validate(finder)
    card = {
        "finds": " and ".join(picker.finds for picker in bundle.pickers),
        "recipe": recipe_table(checkpoint.recipe),
        "training": checkpoint.history,
        **calibration.card,
    }
    first, *second = (
        replace(picker, default_threshold=threshold)
        for picker, threshold in zip(bundle.pickers, calibration.rounded, strict=True)
    )
    first = replace(first, threshold_slope=calibration.slope)
    return replace(bundle, picker=first, streak_picker=second[0] if second else None, card=card)
