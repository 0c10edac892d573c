"""Describes a network's inputs and outputs, whatever its shape."""

import math
from dataclasses import dataclass

from ..host.inference.reference.colour import COLOURS

_RARE = -5.0  # the logit that training starts from


@dataclass(frozen=True)
class Purpose:
    """What a network finds, and its inputs and outputs.

    `priors` has the initial bias of each output. docs/formats.md says what the outputs stand for.
    """

    finds: str
    priors: tuple[float, ...]
    colours: int = 1
    classes: tuple[str, ...] = ()
    tile_side: int = 512


POINTS = Purpose("points", (_RARE, 0, 0))
STREAKS = Purpose("streaks", (_RARE, 0, 0, 0, 0, 0.7))


def boxes(classes: tuple[str, ...]) -> Purpose:
    usual_size = math.log(3)  # in cells
    priors = (*[_RARE] * len(classes), 0, 0, usual_size, usual_size)
    return Purpose("boxes", priors, COLOURS, classes, tile_side=256)
