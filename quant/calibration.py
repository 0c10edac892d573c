"""Chooses a bundle's default threshold on its task's validation data, and writes its card."""

import math
from contextlib import closing
from dataclasses import replace

from ..host.inference.bundle import Bundle
from ..host.stages.models import open_finder
from ..models.checkpoint import Checkpoint
from ..models.recipe import recipe_table
from ..models.tasks.base import open_task


def calibrate(bundle: Bundle, checkpoint: Checkpoint) -> Bundle:
    with closing(open_finder(bundle, engine="cpu")) as finder:
        threshold, validation = open_task(checkpoint.recipe).validate(finder)
    card = {
        "finds": bundle.picker.finds,
        "recipe": recipe_table(checkpoint.recipe),
        "training": checkpoint.history,
        **validation,
    }
    picker = replace(bundle.picker, default_threshold=min(math.ceil(threshold * 1000) / 1000, 1))
    return replace(bundle, picker=picker, card=card)
