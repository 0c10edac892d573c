"""Measures a frame's stars finely enough for astrometry and photometry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..imaging.blobs import Blobs
from ..imaging.cutouts import cut_out
from ..imaging.geometry import Floats, Mask, Positions, close_pairs
from ..imaging.sky import estimate_sky
from ..imaging.trail_fit import fit_trails

MOST_BLOBS, _MOST_TRAILS = 300, 80
#: The stars' usual shape is that of this many of the brightest.
_MODEL_STARS = 15
#: A trail should be as long as this many near it.
_NEIGHBOURS = 7
#: Stars that moved this many pixels, and this many times their σ, are measured by their ends.
_TRAIL_PIXELS, _TRAIL_SIGMAS = 10, 5
#: The window that finds a point's centroid has a σ within these bounds, in pixels.
_WINDOWS = 0.9, 12
#: The map of blobs blurs each by this σ, in pixels.
_MAP_BLUR, _ROUNDS = 2.0, 6
#: A source is sharp if its 4 brightest pixels hold this share of its light.
_SHARP_SHARE = 0.85
#: No centroid is better than this many pixels, as the air and the pixel grid move it.
_LEAST_ERROR = 0.15


@dataclass(frozen=True)
class FrameStars:
    """A frame's stars, brightest first.

    `segments` has the two ends of each, which are the same for a point. `errors` are the rough standard
    errors of their middles, in pixels. Those that are `sharp` may be cosmic rays or clusters of hot pixels.
    """

    segments: Positions
    errors: Floats
    shape: tuple[int, ...]
    sharp: Mask | None = None

    def __len__(self) -> int:
        return len(self.errors)

    def without_sharp(self) -> "FrameStars | None":
        """Return the other stars, if some of the brightest are sharp."""
        if self.sharp is None or not self.sharp[:_MODEL_STARS].any():
            return None
        return FrameStars(self.segments[~self.sharp], self.errors[~self.sharp], self.shape)

    @cached_property
    def places(self) -> Positions:
        """Return where each star was at mid-exposure."""
        return np.asarray(self.segments.mean(axis=1))


def measure_stars(pixels: NDArray[np.uint16], blobs: Blobs) -> FrameStars:
    if not len(blobs.places):
        return FrameStars(np.zeros((0, 2), complex), np.zeros(0), pixels.shape)
    length, sigma = (float(np.median(part[:_MODEL_STARS])) for part in (np.abs(blobs.spans), blobs.sigmas))
    is_trailed = length > max(_TRAIL_PIXELS, _TRAIL_SIGMAS * sigma)
    segments, errors = _trails(pixels, blobs, length) if is_trailed else _points(pixels, blobs, length, sigma)
    # The pieces of one star end up in one place.
    is_new = np.ones(len(errors), bool)
    is_new[close_pairs(segments.mean(axis=1), 3)[1]] = False
    sharp = None if is_trailed else _are_sharp(pixels, segments[is_new, 0])
    return FrameStars(segments[is_new], np.hypot(errors[is_new], _LEAST_ERROR), pixels.shape, sharp)


def _are_sharp(pixels: NDArray[np.uint16], places: Positions) -> Mask:
    ordered = np.sort(np.nan_to_num(cut_out(pixels, places, 3)).reshape(len(places), -1))
    light = ordered[:, len(ordered.T) // 2 :] - ordered[:, [len(ordered.T) // 2]]
    return np.asarray(light[:, -4:].sum(axis=1) > _SHARP_SHARE * light.sum(axis=1))


def _trails(pixels: NDArray[np.uint16], blobs: Blobs, length: float) -> tuple[Positions, Floats]:
    """Return the trails' ends, and the errors of their middles."""
    rough = (blobs.places[:, None] + np.outer(blobs.spans, [-0.5, 0.5]))[np.abs(blobs.spans) > length / 4]
    rough = rough[:_MOST_TRAILS]
    trails = fit_trails(pixels, rough, np.zeros(len(rough), bool))
    middles = rough.mean(axis=1)
    nearby = np.argsort(np.abs(middles[:, None] - middles[: 2 * _MODEL_STARS]), axis=1)[:, :_NEIGHBOURS]
    usual = np.median(trails.lengths[nearby], axis=1)
    # A trail that is longer or shorter than its neighbours is a blend or a piece, whose middle is off.
    fine, coarse = (np.abs(np.abs(np.diff(ends)[:, 0]) - usual) / 2 for ends in (trails.ends, rough))
    slack = 1.5 + usual / 10
    # The fit may run on to the next star, as if the two were flashes of one satellite.
    is_fine = ~trails.cut & (fine < slack)
    errors = np.where(is_fine, np.hypot(np.minimum(trails.along_error, 1), fine) / 2, np.hypot(1, coarse / 2))
    kept = is_fine | (coarse < slack)
    return np.where(is_fine[:, None], trails.ends, rough)[kept], errors[kept]


def _points(pixels: NDArray[Any], blobs: Blobs, length: float, sigma: float) -> tuple[Positions, Floats]:
    """Return the centroids under a Gaussian window, as SExtractor's XWIN and YWIN, and their errors."""
    # A window that is narrower than a defocused ring would slide onto its rim.
    wide = 1.2 * np.sqrt(max(sigma**2 - _MAP_BLUR**2, 0))
    window = float(np.clip(np.hypot(max(0.6 * sigma, wide), length / 4), *_WINDOWS))
    reach = int(3 * window) + 4
    steps = np.arange(-reach, reach + 1)
    cutouts, corners = cut_out(pixels, blobs.places, reach), np.rint(blobs.places)
    rim = np.maximum.outer(np.abs(steps), np.abs(steps)) >= reach - 1
    sky, noise = estimate_sky(cutouts[:, rim])
    light = np.nan_to_num(cutouts - sky[:, None, None])
    offsets = blobs.places - corners
    for _ in range(_ROUNDS):
        dx, dy = steps - offsets.real[:, None], steps - offsets.imag[:, None]
        across, down = (np.exp(-0.5 * (each / window) ** 2) for each in (dx, dy))
        weighted = light * down[:, :, None] * across[:, None]
        sums = weighted.sum(axis=(1, 2)).clip(1e-9)
        moves = (
            (weighted.sum(axis=1) * dx).sum(axis=1) + 1j * (weighted.sum(axis=2) * dy).sum(axis=1)
        ) / sums
        offsets += 1.6 * moves / np.maximum(np.abs(moves) / window, 1)
    snrs = sums / (max(float(np.median(noise)), 0.3) * window * np.sqrt(np.pi))
    strays = np.abs(corners + offsets - blobs.places) > reach / 2
    # The window cannot find the middle of a flat, saturated top or a blend any better than the blob did.
    is_wide = blobs.sigmas > 3 * window
    places = np.where(is_wide | strays, blobs.places, corners + offsets)
    errors = np.where(is_wide | strays, 1, 1.5 * window / np.maximum(snrs, 2))
    # Saturation leaves the brightest alike under the window, so their areas count too.
    order = np.argsort(-snrs * np.maximum(blobs.sigmas / window, 1), kind="stable")
    return np.column_stack([places, places])[order], errors[order]
