"""Small squares of a frame, in its own units, and the sky around them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inference.events import Floats


def cut_out(image: NDArray[Any], places: NDArray[np.complex128], reach: int) -> Floats:
    """The pixels up to `reach` from the one at each x + iy. Those outside the frame are NaN."""
    steps = np.arange(-reach, reach + 1)
    rows, columns = (np.rint(part).astype(np.intp)[:, None] + steps for part in (places.imag, places.real))
    inner_rows, inner_columns = rows.clip(0, image.shape[0] - 1), columns.clip(0, image.shape[1] - 1)
    stamps = image[inner_rows[:, :, None], inner_columns[:, None]].astype(np.float64)
    stamps[(rows != inner_rows)[:, :, None] | (columns != inner_columns)[:, None]] = np.nan
    return stamps


def sky_levels(samples: Floats) -> tuple[Floats, Floats]:
    """The mean and the spread of each row, without its NaNs or its outliers."""
    ordered = np.sort(samples)
    counts = np.count_nonzero(ordered == ordered, axis=1)
    low, middle, high = (ordered[np.arange(len(ordered)), counts * sixths // 6] for sixths in (1, 3, 4))
    # Stars spoil the upper side most. Where the noise is under a count, even this may be zero.
    rough = np.where(high > low, (high - low) / 1.4, np.inf)
    offsets = ordered - middle[:, None]
    kept = np.abs(offsets) <= 3 * rough[:, None]
    offsets[~kept] = 0
    counts = np.maximum(np.count_nonzero(kept, axis=1), 1)
    mean = offsets.sum(axis=1) / counts
    return middle + mean, np.sqrt(((offsets**2).sum(axis=1) / counts - mean**2).clip(0))
