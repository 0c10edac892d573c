"""What a network sees of a tile."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .engine import Tile
from .reference.blocks import pack_blocks
from .reference.colour import colour_codes
from .reference.conditioner import condition
from .reference.sky_memory import Plane, cells_against, updated
from .settings import ConditionerSettings, TileSettings


def tile_codes(tile: Tile, conditioner: ConditionerSettings | None) -> NDArray[np.int8]:
    return condition(tile, conditioner) if conditioner else colour_codes(tile)


def network_inputs(
    tile: Tile, settings: TileSettings, conditioner: ConditionerSettings | None
) -> tuple[NDArray[np.int8], Plane | None]:
    """Return a tile's cells, as channels × rows × columns, and its updated reference plane if it has one."""
    rows, columns = tile.pixels.shape
    if settings.cropped and conditioner:
        rows, columns = (side + -side % settings.stride for side in (tile.height, tile.width))
        # A row's codes depend on no row below its own strip.
        tile = replace(tile, pixels=tile.pixels[: max(rows + conditioner.strip, conditioner.look_ahead)])
    codes = tile_codes(tile, conditioner)[:rows, :columns]
    if not settings.reference:
        return pack_blocks(codes, settings.block), None
    if tile.reference is None:
        return cells_against(None, codes, settings.block), None
    plane = np.zeros((rows, columns), np.int16)
    plane[: tile.height, : tile.width] = tile.reference
    cells = cells_against(plane, codes, settings.block)
    return cells, updated(tile.reference, codes[: tile.height, : tile.width]) if tile.update else None
