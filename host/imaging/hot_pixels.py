"""Tells hot pixels from objects: by a dark frame, or by their shape over several frames."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import SkySieveError
from .background import MIN_SIDE, significance
from .cutouts import cut_out
from .geometry import Floats, Positions
from .pixels import check_same_size, to_counts
from .sky import estimate_sky

_HOT_SIGMAS = 4.5
_ROWS_AT_ONCE = 512
_REPAIR_REACH = 3
#: In a hot pixel, whose light never passed the optics, the 4 neighbours sum to under this share of the peak.
_LEAST_WINGS = 0.25
#: With stars of this FWHM or more, in pixels, the pixels beside an object's core have over twice _LEAST_EDGE
#: of its peak. The core is those with over _CORE_SHARE.
_SOFT_FWHM, _LEAST_EDGE, _CORE_SHARE = 2.0, 0.05, 0.3
_SHAPE_REACH = 4


class Dark:
    """The hot pixels of a dark frame.

    Only their positions are used, so its exposure, level and units need not match the frames'.
    """

    def __init__(self, dark: ArrayLike) -> None:
        try:
            counts = to_counts(dark)
        except SkySieveError as error:
            raise SkySieveError(f"the dark frame: {error}") from error
        self._shape, hot = counts.shape, _hot(counts)
        self._pixels = np.nonzero(hot)
        # Each is repaired from the nearest good pixel to its left, its right, above and below.
        donors = np.stack([_nearest_good(hot, step) for step in ((0, 1), (0, -1), (1, 0), (-1, 0))], 1)
        good = ~hot[tuple(donors)]
        spares = np.take_along_axis(donors, good.argmax(axis=0)[None, None], 1)
        self._donors = np.where(good, donors, spares)

    def repair(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a copy of a grey image in which each hot pixel is the median of its good neighbours."""
        check_same_size(image.shape, self._shape, "the dark frame")
        repaired = image.copy()
        middle = np.sort(image[tuple(self._donors)], axis=0)[1:3].mean(axis=0)
        repaired[self._pixels] = middle if image.dtype.kind == "f" else np.rint(middle)
        return repaired


def _hot(counts: NDArray[np.uint16]) -> NDArray[np.bool_]:
    padded = np.pad(counts, [(0, max(MIN_SIDE - side, 0)) for side in counts.shape], "symmetric")
    strips = np.array_split(padded, len(padded) // _ROWS_AT_ONCE + 1)
    hot = np.vstack([significance(strip.astype(np.float32), least_noise=1) > _HOT_SIGMAS for strip in strips])
    return hot[: counts.shape[0], : counts.shape[1]]


def _nearest_good(hot: NDArray[np.bool_], step: tuple[int, int]) -> NDArray[np.intp]:
    places = np.array(np.nonzero(hot))
    for _ in range(_REPAIR_REACH):
        places += np.outer(step, hot[tuple(places)])
        places = places.clip(0, np.array(hot.shape)[:, None] - 1)
    return places


def peak_shapes(image: NDArray[Any], places: Positions) -> Floats:
    """Return the 7×7 pixels around each position, in sigmas above the background."""
    cutouts = cut_out(image, places, _SHAPE_REACH)
    sky, noise = (part[:, None, None] for part in estimate_sky(cutouts.reshape(-1, cutouts.shape[1] ** 2)))
    return np.nan_to_num((cutouts[:, 1:-1, 1:-1] - sky) / np.where(noise > 0, noise, np.nan))


def is_hot(shapes: Floats, places: Positions, *, benefit_sigmas: float, fwhm: float | None) -> bool:
    """Return whether the `peak_shapes` at nearly one position in several frames average to hot pixels.

    A lone one's wings get the benefit of the doubt: `benefit_sigmas` standard errors are added to them. A
    cluster is told by its hard edge, but only if the stars' `fwhm` shows that the optics give none.
    """
    pixels = np.rint(places)
    shifts = complex(np.median(pixels.real).round(), np.median(pixels.imag).round()) - pixels
    aligned = [
        shape[1 + int(shift.imag) :, 1 + int(shift.real) :][:5, :5]
        for shape, shift in zip(shapes, shifts, strict=True)
        if abs(shift) < 1.5
    ]
    if not aligned:
        return False
    mean, error = np.mean(aligned, axis=0), 1 / np.sqrt(len(aligned))
    if mean[[1, 2, 2, 3], [2, 1, 3, 2]].sum() + benefit_sigmas * 2 * error < _LEAST_WINGS * mean[2, 2]:
        return True
    core = np.pad(mean > _CORE_SHARE * mean.max(), 1)
    beside = core[:-2, 1:-1] | core[2:, 1:-1] | core[1:-1, :-2] | core[1:-1, 2:]
    edge = mean[beside & ~core[1:-1, 1:-1]]
    if (fwhm or 0) < _SOFT_FWHM or len(edge) < 4:
        return False
    return bool(np.median(edge) + 2.5 * error / np.sqrt(len(edge)) < _LEAST_EDGE * mean.max())
