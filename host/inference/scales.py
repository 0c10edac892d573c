"""Chooses the scale at which a box model searches an overhead image."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..detections import Detection

#: The figures here were chosen for `s3od`, on the training images of NWPU VHR-10. A box is evidence for its
#: scale if it scores over this, and otherwise against it.
_BALANCE = 0.6
#: Chance gives a scale about this much evidence for each pixel that it has to search.
_CHANCE_A_PIXEL = 1 / 256**2
#: If a scale's best _BEST_FEW boxes average _CERTAIN or more, only scales within _AS_WELL of it are
#: considered.
_BEST_FEW, _CERTAIN, _AS_WELL = 5, 0.85, 0.02
#: Boxes that score under this share of the model's threshold are ignored.
LEAST_SHARE = 0.5


def default_scales(card: Mapping[str, Any]) -> tuple[float, ...]:
    """Return the scales to try when the user gives none, from the card of a model that finds boxes.

    A user's model keeps the scale that it was trained with. One that learned from NWPU VHR-10, reduced
    as usual, is for other people's images, whose resolution is not known.
    """
    scale = float(card.get("scale") or 1)
    is_general = scale == 0.25 and str(card.get("trained_on")).startswith("NWPU")
    return (1, 0.5, 0.25) if is_general else (scale,)


def surest_scale(found: Mapping[float, Sequence[Detection]], pixels: int, threshold: float) -> float:
    """Return the scale at which the model is most confident of its boxes, in an image of `pixels` pixels.

    At too fine a scale a few boxes score well by chance, and many more are doubtful. With no evidence
    either way, a large image is reduced and a small one is not. `threshold` is the model's default.
    """
    scores = {
        scale: np.array([box.score for box in boxes if box.score >= LEAST_SHARE * threshold])
        for scale, boxes in found.items()
    }
    best_few = {scale: some[:_BEST_FEW].sum() / _BEST_FEW for scale, some in scores.items()}
    best = max(best_few.values())

    def evidence(scale: float) -> float:
        by_chance = _CHANCE_A_PIXEL * pixels * scale**2
        return float((scores[scale] ** 4 - _BALANCE**4).sum() - by_chance + math.log2(scale))

    return max(
        (scale for scale in found if best < _CERTAIN or best_few[scale] > best - _AS_WELL), key=evidence
    )
