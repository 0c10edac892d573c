"""Random quantities and fields that scenes are made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_uniform(rng: np.random.Generator, low: Any, high: Any, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def per_tile(rng: np.random.Generator, count: float, shape: tuple[int, ...]) -> int:
    """Return how many objects a frame of this shape holds, if one of 512² pixels holds `count`."""
    return int(count * shape[0] * shape[1] / 512**2 + rng.random())


def smooth_field(rng: np.random.Generator, shape: tuple[int, int], scale: float) -> NDArray[np.float32]:
    """Return a random surface of about unit variance whose hills are about `scale` pixels wide."""
    waves = 8
    frequencies = rng.normal(0, 2 / scale, (2, waves, 1))
    down = frequencies[0] * np.arange(shape[0]) + rng.uniform(0, 2 * np.pi, (waves, 1))
    across = frequencies[1] * np.arange(shape[1])
    left = np.vstack([np.cos(down), np.sin(down)]).T * np.sqrt(2 / waves)
    right = np.vstack([np.cos(across), np.sin(across)])
    # This avoids matmul, whose BLAS threads would compete with the training loop's.
    return np.einsum("yw,wx->yx", left.astype(np.float32), right.astype(np.float32))


def segments(
    rng: np.random.Generator,
    shape: tuple[int, int],
    lengths: NDArray[np.float64],
    angles: NDArray[np.float64] | float,
    overhang: float = 0.0,
) -> NDArray[np.float64]:
    """Return rows of x1, y1, x2, y2, with midpoints spread over the frame and `overhang` pixels around it."""
    low, high = -0.5 - overhang, np.array(shape[::-1]) - 0.5 + overhang
    middles = rng.uniform(low, high, (len(lengths), 2))
    halves = np.column_stack([lengths * np.cos(angles), lengths * np.sin(angles)]) / 2
    return np.hstack([middles - halves, middles + halves])
