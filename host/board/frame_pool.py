"""Frames in the DMA's memory, which a source fills in place. That spares the Arm core a copy of each."""

import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

from .port import Buffer, Port

#: The pool's size limit. With the driver's ring, it is under 2/3 of a PYNQ-Z2's contiguous memory.
POOL_BYTES = 48 << 20
MOST_FRAMES = 96


class FramePool:
    """A pool of frames in DMA memory.

    A frame returns to it when its last view is dropped, and stays valid after the port closes.
    """

    def __init__(self, port: Port, shape: tuple[int, int]) -> None:
        self._shape, size = shape, 2 * shape[0] * shape[1]
        self._spare = deque(port.allocate(size) for _ in range(min(POOL_BYTES // size, MOST_FRAMES)))
        self._by_place = {buffer.data.ctypes.data: buffer for buffer in self._spare}

    def lend(self) -> NDArray[np.uint16]:
        """Return an empty frame.

        If the pool has none left, it is an ordinary array, which the driver copies.
        """
        try:
            buffer = self._spare.pop()
        except IndexError:
            return np.empty(self._shape, np.uint16)
        # Going through a memoryview makes every later view keep this array alive, not the buffer's own.
        flat = np.frombuffer(buffer.data.data, np.uint16)
        weakref.finalize(flat, self._spare.append, buffer)
        return flat.reshape(self._shape)

    def buffer_of(self, pixels: NDArray[np.uint16]) -> Buffer | None:
        whole = pixels.shape == self._shape and pixels.dtype == np.uint16 and pixels.flags.c_contiguous
        return self._by_place.get(pixels.ctypes.data) if whole else None
