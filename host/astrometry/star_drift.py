"""Finds the one curved shape that all the stars share when a telescope drifts unevenly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..imaging.background import MIN_SIDE, Map, despiked, sky_map
from ..imaging.binning import binned_counts
from ..imaging.geometry import Floats, Positions

#: The middle of the frame is searched, up to this many binned pixels a side.
_PATCH = 768
#: A footprint is what stands over this share of a star's peak and over these sigmas, for a peak of the last.
_FOOT_SHARE, _FOOT_SIGMAS, _PEAK_SIGMAS = 0.2, 3.5, 12
_MOST_STARS, _LEAST_STARS = 16, 3
#: Two footprints are one shape if they have this share of their union in common.
_OVERLAP = 0.55
#: A drift spreads this many times as far along as across, which a defocused ring does not, ...
_LEAST_RATIO = 1.4
#: ... and its ridge strays from a straight line by this rms, in bins.
_LEAST_BEND = 0.8
_MOST_PLACES = 64


@dataclass(frozen=True)
class Track:
    """A star's ridge: `places` along it, in pixels from anywhere, and their relative `heights`."""

    places: Positions
    heights: Floats


def shared_drift(pixels: NDArray[np.uint16], factor: int = 1) -> Track | None:
    """Return the curved track that most of the bright sources share, if any. `factor` bins the frame."""
    top, left = (max(side - _PATCH * factor, 0) // 2 for side in pixels.shape)
    patch = pixels[top : top + _PATCH * factor, left : left + _PATCH * factor]
    if min(patch.shape) < factor * MIN_SIDE:
        return None
    stars = _bright_stars(sky_map(despiked(binned_counts(patch, factor))))
    shapes = [_footprint(star) for star in stars]
    twins = [sum(len(one & other) > _OVERLAP * len(one | other) for other in shapes) for one in shapes]
    if not twins or max(twins) < max(_LEAST_STARS, 0.4 * len(twins)):
        return None
    star = stars[twins.index(max(twins))]
    around = np.pad(star, 1)
    on_crest = (star >= np.maximum(around[:-2, 1:-1], around[2:, 1:-1])) | (
        star >= np.maximum(around[1:-1, :-2], around[1:-1, 2:])
    )
    # A crest along a row or a column also runs down a ridge's flanks, where a neighbour is much higher.
    nearby = np.max([np.roll(around, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)], axis=0)
    rows, columns = np.nonzero(on_crest & (star > 0.7 * nearby[1:-1, 1:-1]) & (star > 0))
    if len(rows) < 5:
        return None
    across, along = np.sqrt(np.linalg.eigvalsh(np.cov(rows, columns)).clip(0))
    if across < _LEAST_BEND or along < _LEAST_RATIO * across:
        return None
    step = len(rows) // _MOST_PLACES + 1
    return Track(
        np.asarray(2 * factor * (columns + 1j * rows)[::step]), star[rows, columns][::step].astype(float)
    )


def _bright_stars(sigmas: Map) -> list[Map]:
    """Return a cutout of each of the brightest whole sources, which is 0 outside its footprint."""
    from scipy import ndimage

    labels, _ = ndimage.label(sigmas > _FOOT_SIGMAS, np.ones((3, 3)))
    boxes, stars = ndimage.find_objects(labels), []
    bright = np.flatnonzero(sigmas > _PEAK_SIGMAS)
    owners = labels.ravel()[bright[np.argsort(-sigmas.ravel()[bright])]]
    for label in owners[np.sort(np.unique(owners, return_index=True)[1])]:
        box = boxes[label - 1]
        if all(part.start > 0 and part.stop < side for part, side in zip(box, sigmas.shape, strict=True)):
            star = sigmas[box] * (labels[box] == label)
            stars.append(star * (star > _FOOT_SHARE * star.max()))
        if len(stars) == _MOST_STARS:
            break
    return stars


def _footprint(star: Map) -> set[int]:
    """Return a number for each bin of a star's footprint, which tells its offset from the centroid."""
    rows, columns = np.nonzero(star)
    return set(((rows - round(rows.mean())) * 4 * _PATCH + columns - round(columns.mean())).tolist())
