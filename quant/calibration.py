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
    slopes = calibration.slopes or (0.0,) * len(bundle.pickers)
    first, *second = (
        replace(picker, default_threshold=threshold, threshold_slope=slope)
        for picker, threshold, slope in zip(bundle.pickers, calibration.rounded, slopes, strict=True)
    )
    return replace(bundle, picker=first, streak_picker=second[0] if second else None, card=card)
