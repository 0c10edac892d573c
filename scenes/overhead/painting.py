"""Draws part of an image onto a crop: turned, scaled, recoloured and blended in one pass."""

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(cache=True, nogil=True, fastmath=True)
def paint(
    crop: NDArray[np.uint8],
    window: tuple[int, int, int, int],
    image: NDArray[np.uint8],
    to_image: NDArray[np.float64],
    colours: NDArray[np.float64],
    feather: float,
) -> None:
    """Fill the `window` (left, top, right, bottom) of `crop`, fading in over `feather` pixels from its edge.

    `to_image` is 2×3 and `colours` 3×4, both affine. The image is mirrored beyond its edges.
    """
    left, top, right, bottom = window
    height, width = image.shape[:2]
    for row in range(top, bottom):
        for column in range(left, right):
            x = _mirrored(to_image[0, 0] * column + to_image[0, 1] * row + to_image[0, 2], width - 1)
            y = _mirrored(to_image[1, 0] * column + to_image[1, 1] * row + to_image[1, 2], height - 1)
            red, green, blue = _sample(image, x, y, 0), _sample(image, x, y, 1), _sample(image, x, y, 2)
            depth = min(column - left + 1, right - column, row - top + 1, bottom - row)
            cover = min(depth / (feather + 1), 1.0)
            for c in range(3):
                level = colours[c, 0] * red + colours[c, 1] * green + colours[c, 2] * blue + colours[c, 3]
                level = cover * min(max(level, 0.0), 255.0) + (1 - cover) * crop[row, column, c]
                crop[row, column, c] = int(level + 0.5)


@numba.njit(inline="always")
def _mirrored(position: float, last: int) -> float:
    """Reflect a position into the image, once each way, as only those mirror images are labelled.

    Further out, their edge is repeated.
    """
    return max(last - abs(last - abs(max(position, -last))), 0.0)


@numba.njit(inline="always")
def _sample(image: NDArray[np.uint8], x: float, y: float, colour: int) -> float:
    left, top = numba.uintp(x), numba.uintp(y)
    right, bottom = numba.uintp(np.ceil(x)), numba.uintp(np.ceil(y))
    across, down = x - left, y - top
    upper = (1 - across) * image[top, left, colour] + across * image[top, right, colour]
    lower = (1 - across) * image[bottom, left, colour] + across * image[bottom, right, colour]
    return float((1 - down) * upper + down * lower)
