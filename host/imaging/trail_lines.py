"""Fits the line of each trail to the ridge of its light."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Indices, Mask
from .strips import BLOCK, Profiles, Strips, smoothed
from .trails import NETWORK_ERROR, Trails

#: A line is fitted only if the trail's light stands this many sigmas over the sky.
_LEAST_SIGNAL = 5
#: The floor of a line's error, in pixels, however bright the trail.
_LEAST_LINE_ERROR = 0.08
#: A step is widened if its σ² is greater by this share, beyond what noise explains.
_WIDENED = 0.15
#: A ridge is even if this share of its steps are plainly lit.
_EVEN_SHARE = 0.7


def fit_lines(image: NDArray[Any], trails: Trails, some: Indices, steps: int, reach: int) -> None:
    """Move each trail sideways onto its ridge, by least squares over its steps, and find its width."""
    ends, directions, halves = trails.ends[some], trails.directions[some], trails.lengths[some, None] / 2
    strips = Strips.cut(image, ends.mean(axis=1), directions, steps, reach)
    inside, places = strips.in_frame & (np.abs(strips.along) <= halves), strips.along / (halves + 1)
    sigmas, moved = np.minimum(trails.sigma[some], reach / 3), np.zeros((len(some), 2))
    powers = np.stack([np.ones_like(places), places])
    for _ in range(3):
        sideways = (moved[:, :1] + moved[:, 1:] * places).astype(np.float32)
        profiles = Profiles.fit(strips, strips.across - sideways[..., None], sigmas)
        height, usable = _typical_height(strips, profiles, inside)
        usable &= ~_are_widened(profiles, usable, sigmas)
        # Light above the trail's own level is a star's, and must not add weight.
        shares = usable * np.minimum(1, 1.5 * height / np.maximum(smoothed(profiles.height), 1e-30))
        local = smoothed(profiles.height * shares).clip(0.2 * height, None)
        weights = usable * (local / profiles.shift_error) ** 2
        offsets = (profiles.shift * shares / local).clip(
            -2 * sigmas[:, None] - 3 * profiles.shift_error / local,
            2 * sigmas[:, None] + 3 * profiles.shift_error / local,
        )
        covariance = np.linalg.inv(np.einsum("ins,jns,ns->nij", powers, powers, weights) + np.eye(2) / 4)
        change = np.einsum("nij,jns,ns->ni", covariance, powers, weights * offsets)
        moved = (moved + change).clip(-reach / 2, reach / 2)
        light = np.maximum((profiles.height * shares).sum(axis=1), 1e-30)
        sigmas = np.sqrt(((profiles.spread * shares).sum(axis=1) / light).clip(0.3, reach**2 / 9))
    # Stars and bends leave residuals that run together over many steps, which noise would not.
    residuals = weights * (offsets - change[:, :1] - change[:, 1:] * places)
    runs = residuals.reshape(len(some), -1, BLOCK // 2).sum(axis=2)
    total = weights.sum(axis=1) + 1e-30
    excess = np.sqrt(np.maximum((runs**2).sum(axis=1) / total, 1))
    # The middle of a parabola lies this far from its best straight line, given its second moment.
    bend = (residuals * places**2).sum(axis=1) / total * (15 / 4)
    lit = usable.any(axis=1) & (light > _LEAST_SIGNAL * np.sqrt((profiles.error**2 * usable).sum(axis=1)))
    errors = np.hypot(np.sqrt(covariance[:, (0, 1), (0, 1)]) * excess[:, None], _LEAST_LINE_ERROR)
    fitted = ends + 1j * directions[:, None] * (moved[:, :1] + moved[:, 1:] * halves / (halves + 1) * (-1, 1))
    # A line that has moved far, or is as wide as a blob, has been drawn to a star.
    # No star lights nearly all of a line, so such a one may move further.
    is_plain = smoothed(profiles.height) > np.maximum(0.6 * height, _LEAST_SIGNAL * profiles.error)
    slack = NETWORK_ERROR / 2 * ((is_plain & inside).sum(axis=1) > _EVEN_SHARE * inside.sum(axis=1))
    lit &= np.abs(fitted - ends).max(axis=1) < NETWORK_ERROR + halves[:, 0] / 50 + slack
    lit &= np.abs(moved[:, 0]) < NETWORK_ERROR / 2 + halves[:, 0] / 100 + slack
    lit &= sigmas < 1 + halves[:, 0] / 8
    trails.height[some] = np.where(lit, height[:, 0], 0)
    some = some[lit]
    trails.ends[some], trails.sigma[some] = fitted[lit], sigmas[lit]
    trails.across_error[some] = np.hypot(errors[:, 0], bend)[lit]
    trails.angle_error[some] = (errors[:, 1] / (halves[:, 0] + 1))[lit]


def _are_widened(profiles: Profiles, usable: Mask, sigmas: Floats) -> Mask:
    """Mark the steps at which a ridge is plainly wider than at its narrower ones, as a star touches it."""
    heights = np.maximum(smoothed(profiles.height), profiles.error)
    squares = smoothed(profiles.spread) / heights
    ordered = np.sort(np.where(usable, squares, np.inf))
    narrow = np.take_along_axis(ordered, usable.sum(axis=1, keepdims=True) // 3, 1)
    return np.asarray(squares > narrow + sigmas[:, None] ** 2 * (_WIDENED + 3 * profiles.error / heights))


def _typical_height(strips: Strips, profiles: Profiles, inside: Mask) -> tuple[Floats, Mask]:
    """Return a column of each ridge's mean height, and the steps that no star beside the ridge spoils."""
    smooth = smoothed(profiles.height)
    clear = strips.is_clear(smooth.clip(0))
    ordered = np.sort(np.where(inside & clear, smooth, np.inf))
    upper = np.take_along_axis(ordered, (inside & clear).sum(axis=1, keepdims=True) * 2 // 3, 1)
    upper = np.nan_to_num(upper, posinf=0)
    usable = inside & strips.is_clear(upper)
    heights = np.minimum(smooth, 1.5 * upper + profiles.error)
    mean = (heights * usable).sum(axis=1, keepdims=True) / np.maximum(usable.sum(axis=1, keepdims=True), 1)
    return np.maximum(mean, 1e-3 * profiles.error.mean(axis=1, keepdims=True)), usable
