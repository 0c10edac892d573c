"""Packing square blocks of pixels into channels, which is how a network takes several pixels a clock."""

from typing import Any

from numpy.typing import NDArray


def pack_blocks(codes: NDArray[Any], block: int) -> NDArray[Any]:
    """Rearrange rows × columns (× colours) into channels × rows/block × columns/block.

    Colour c of pixel (dy, dx) is channel (dy * block + dx) * colours + c.
    """
    rows, columns = codes.shape[0] // block, codes.shape[1] // block
    return codes.reshape(rows, block, columns, block, -1).transpose(1, 3, 4, 0, 2).reshape(-1, rows, columns)
