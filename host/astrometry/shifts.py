"""Measures the shift between two frames, as x + iy, from their stars or from objects in formation."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..imaging.background import FIRST_BIN, MIN_SIDE, Map, binned, despiked, sky_map
from ..imaging.geometry import Positions

#: The largest sides at which maps are matched: first whole and binned (coarse), then a part at full scale.
_SIDE = 256
_COARSE_SIDE = 128
#: The correlation's peak must be this many times its standard deviation.
_LEAST_CONTRAST = 6
_MOST_OBJECTS = 16
_AGREEMENT = 1.0  # pixels
_WIPED = (np.arange(-3, 4) + 1j * np.arange(-3, 4)[:, None]).ravel()  # bins around a streak


def star_map(pixels: NDArray[np.uint16], streaks: Iterable[Sequence[complex]] = ()) -> Map | None:
    """Return a half-scale map of the stars, in which a bright one counts little more than a faint one.

    The `streaks`, given by their ends, are erased: one would match itself better than a few stars do. A frame
    that is too small gives None.
    """
    if min(pixels.shape) < MIN_SIDE:
        return None
    stars = sky_map(despiked(pixels))
    for start, end in streaks:
        places = (np.linspace(start, end, int(abs(end - start)) // 2 + 2) - FIRST_BIN)[:, None] / 2 + _WIPED
        rows, columns = (np.rint(part).astype(np.intp) for part in (places.imag, places.real))
        stars[rows.clip(0, len(stars) - 1), columns.clip(0, stars.shape[1] - 1)] = 0
    stars -= 1.5
    return np.log1p(stars.clip(0, out=stars), out=stars)


def star_shift(before: Map, after: Map) -> complex | None:
    """Return the shift between two star maps, in frame pixels, or None if they share too few stars."""
    factor = min(-(-max(before.shape) // _COARSE_SIDE), min(before.shape) // 8)
    rough = _match(binned(before, factor), binned(after, factor), padding=2)
    if rough is None:
        return None
    rough = complex(np.rint(rough * factor))
    old, new = [], []
    for side, step in zip(before.shape, (int(rough.imag), int(rough.real)), strict=True):
        size = min(side - abs(step), _SIDE) // 8 * 8  # other sizes make the FFT slow
        if size < 16:
            return None
        start = (side - step - size) // 2
        old.append(slice(start, start + size))
        new.append(slice(start + step, start + step + size))
    # Hard edges would match each other, and pull the answer towards the rough one.
    taper = np.outer(*(np.sqrt(np.hanning(span.stop - span.start)) for span in old)).astype(np.float32)
    fine = _match(before[tuple(old)] * taper, after[tuple(new)] * taper, padding=1)
    return None if fine is None else 2 * (rough + fine)


def _match(before: Map, after: Map, padding: int) -> complex | None:
    """Return the shift between two maps by cross-correlation, or None if there is no clear peak.

    The spectrum is half whitened, which sharpens the peak along the trails.
    """
    from scipy import fft

    shape = [-(-side * padding // 8) * 8 for side in before.shape]
    first, second = (fft.rfft2(image - image.mean(), shape) for image in (before, after))
    cross = first.conj() * second
    match = fft.irfft2(cross / (np.sqrt(np.abs(cross)) + 1e-6), shape)
    row, column = np.unravel_index(match.argmax(), match.shape)
    if not match[row, column] > _LEAST_CONTRAST * match.std():
        return None
    # The peak is a slanting ridge, which a parabola along each axis would misplace.
    steps = np.arange(-3, 4)
    top = match[(row + steps[:, None]) % shape[0], (column + steps) % shape[1]] - match[row, column] / 2
    top = top.clip(0) / top.clip(0).sum()
    y, x = (np.array([row, column]) + np.array(shape) // 2) % shape - np.array(shape) // 2
    return complex(x + (top * steps).sum(), y + (top.T * steps).sum())


def formation_shift(before: Positions, after: Positions) -> complex | None:
    """Return the shift that at least a third of the objects share, or None. Objects come best first."""
    before, after = before[:_MOST_OBJECTS], after[:_MOST_OBJECTS]
    steps = (after - before[:, None]).ravel()
    agree = np.abs(steps - steps[:, None]) < _AGREEMENT
    votes = agree.sum(axis=1)
    if votes.max(initial=0) < max(2, min(len(before), len(after)) / 3):
        return None
    return complex(steps[agree[votes.argmax()]].mean())
