"""The reference plane: what each pixel's code was in earlier frames. hw/rtl/sky_memory.sv is its twin.

A pixel's word is a signed 16-bit number. Its top 12 bits are the running mean of its codes, with
FRACTION_BITS fraction bits, and its low 4 bits count the frames in that mean, up to 15. A word of 0 is empty.
"""

import numpy as np
from numpy.typing import NDArray

from .blocks import pack_blocks
from .codes import CODE_BITS

Plane = NDArray[np.int16]

AGE_BITS, FRACTION_BITS = 4, 5
_OLDEST = 2**AGE_BITS - 1
_TOP_CODE = 2 ** (CODE_BITS - 1) - 1
#: A frame moves the mean by 2**-shift of its distance: all of it at first, and 1/16 from the 16th frame on.
SHIFT_BY_AGE = np.log2(np.arange(_OLDEST + 1) + 1).astype(np.int16)


def plane_of(means: NDArray[np.floating], counts: NDArray[np.integer]) -> Plane:
    """Return the plane that has these mean codes, each of so many frames."""
    words = np.rint(means * 2**FRACTION_BITS).astype(np.int16) << AGE_BITS | np.minimum(counts, _OLDEST)
    return np.asarray(words * (counts > 0), np.int16)


def remembered(plane: Plane) -> NDArray[np.int8]:
    """Return each pixel's mean as a code, rounded with halves up."""
    codes = ((plane >> AGE_BITS) + (1 << FRACTION_BITS - 1)) >> FRACTION_BITS
    return np.asarray(codes.clip(-_TOP_CODE, _TOP_CODE), np.int8)


def updated(plane: Plane, codes: NDArray[np.int8]) -> Plane:
    """Return the plane with a frame's codes added to its means."""
    means, ages = plane >> AGE_BITS, plane & _OLDEST
    shifts = SHIFT_BY_AGE[ages]
    means = means + (((codes.astype(np.int16) << FRACTION_BITS) - means + (1 << shifts >> 1)) >> shifts)
    return np.asarray(means << AGE_BITS | np.minimum(ages + 1, _OLDEST), np.int16)


def cells_against(plane: Plane | None, codes: NDArray[np.int8], block: int) -> NDArray[np.int8]:
    """Return the network's input: what is new in each pixel of a cell, and then the cell's brightest memory.

    That last channel is never negative. It tells the network where a star may have left a residual.
    """
    cells = np.zeros((block**2 + 1, codes.shape[0] // block, codes.shape[1] // block), np.int8)
    cells[:-1] = pack_blocks(codes, block)
    if plane is not None:
        before = pack_blocks(remembered(plane), block)
        cells[:-1] = (cells[:-1] - before).clip(-_TOP_CODE, _TOP_CODE)
        cells[-1] = before.max(axis=0, initial=0)
    return cells
