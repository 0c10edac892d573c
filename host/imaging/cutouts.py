"""Cut-outs: small squares of a frame, in its own units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Positions


def cut_out(image: NDArray[Any], places: Positions, reach: int) -> Floats:
    """Return a square cut-out that reaches `reach` pixels from each position, with NaN outside the frame."""
    steps = np.arange(-reach, reach + 1)
    rows, columns = (np.rint(part).astype(np.intp)[:, None] + steps for part in (places.imag, places.real))
    inner_rows, inner_columns = rows.clip(0, image.shape[0] - 1), columns.clip(0, image.shape[1] - 1)
    cutouts = image[inner_rows[:, :, None], inner_columns[:, None]].astype(np.float64)
    cutouts[(rows != inner_rows)[:, :, None] | (columns != inner_columns)[:, None]] = np.nan
    return cutouts
