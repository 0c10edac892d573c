"""Colour pixels, which reach the fabric as RGB565 and bypass the conditioner."""

import numpy as np
from numpy.typing import NDArray

from ..engine import Tile

COLOURS = 3


def pack_colour(rgb: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Pack rows × columns × 3 bytes into RGB565: the top 5, 6 and 5 bits, with red highest."""
    red, green, blue = np.moveaxis(rgb.astype(np.uint16), -1, 0)
    return np.asarray(red >> 3 << 11 | green >> 2 << 5 | blue >> 3, np.uint16)


def colour_codes(tile: Tile) -> NDArray[np.int8]:
    """Return a tile's red, green and blue codes, on a last axis.

    Each code is the middle of its RGB565 step, on a scale from −64 for black to 64 for white. This is the
    reference for hw/rtl/colour_splitter.sv.
    """
    pixels = tile.pixels[: tile.height, : tile.width].astype(np.int32)
    codes = np.zeros((*tile.pixels.shape, COLOURS), np.int8)
    parts = (4 * (pixels >> 11) + 2, 2 * (pixels >> 5 & 63) + 1, 4 * (pixels & 31) + 2)
    codes[: tile.height, : tile.width] = np.stack(parts, axis=-1) - 64
    return codes
