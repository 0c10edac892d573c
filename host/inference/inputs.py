"""What a network sees of a tile."""

import numpy as np
from numpy.typing import NDArray

from .engine import Tile
from .reference.colour import colour_codes
from .reference.conditioner import condition
from .settings import ConditionerSettings


def tile_codes(tile: Tile, conditioner: ConditionerSettings | None) -> NDArray[np.int8]:
    return condition(tile, conditioner) if conditioner else colour_codes(tile)
