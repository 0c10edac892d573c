"""Measures streaks on the pixels: the line, the ends, and their errors. docs/stars.md gives the method."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Indices, Mask, Positions, frame_crossings
from .strips import BLOCK, Profiles, Strips

#: A trail is cut out with the first reach, and with the next while its σ is over a quarter of the reach.
_REACHES = (8, 16, 32)
_PIXELS_AT_ONCE = 1 << 18
#: A line is fitted only if the trail's light stands this many sigmas over the sky.
_LEAST_SIGNAL = 5
#: Beyond each end, flashes are sought over this many times the trail's length, within these bounds in pixels.
_SEARCH_LENGTHS, _SEARCH_PIXELS = 3, (60, 600)
_SEARCH_ROUNDS = 5
#: A step is plainly lit at _PLAIN sigmas and _LEAST_SHARE of the trail's height. A flash is at least
#: _FLASH_STEPS such steps.
_PLAIN, _LEAST_SHARE, _FLASH_STEPS = 5, 0.1, 10
#: A line lies in a crowd if stars spoil this share of its steps.
_CROWDED = 0.04
#: No step counts for more than this in an end's log-likelihood, as stars and hot pixels are not Gaussian.
_MOST_EVIDENCE = 1.5
#: In pixels: the scale of the network's error at an end, and the most by which it overshoots.
_NETWORK_ERROR, _MOST_OVERSHOOT = 3.0, 40
#: The floors of an end's error and of the line's, in pixels, however bright the trail.
_LEAST_END_ERROR, _LEAST_LINE_ERROR = 0.6, 0.08
#: An end within _EDGE pixels of the frame's edge is taken to lie on it, or within _NETWORKS_EDGE if the
#: network put it there.
_EDGE, _NETWORKS_EDGE = 4, 14


@dataclass
class Trails:
    """Measured trails. `ends` has two positions for each. Errors are standard errors, in pixels or radians.

    `height` is the ridge's mean, in the image's units, `sigma` its width, and `gap` its longest dark part.
    """

    ends: Positions
    cut: Mask
    along_error: Floats
    across_error: Floats
    angle_error: Floats
    height: Floats
    sigma: Floats
    gap: Floats

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.abs(self.ends[:, 1] - self.ends[:, 0]))

    @property
    def directions(self) -> Positions:
        return np.asarray(np.exp(1j * np.angle(self.ends[:, 1] - self.ends[:, 0])))


def fit_trails(image: NDArray[Any], ends: Positions, cut: Mask) -> Trails:
    """Measure the trails that a network found between these `ends`.

    One that is too faint to measure keeps its place, and gets the network's usual errors.
    """
    image, count = np.ascontiguousarray(image), len(ends)
    along_error = np.maximum(np.abs(ends[:, 1] - ends[:, 0]) / 8, 2 * _NETWORK_ERROR)
    trails = Trails(ends.copy(), cut.copy(), along_error, *np.outer([1.5, 1, 0, 1.5, 0], np.ones(count)))
    unmeasured, growing, worst_error = deepcopy(trails), np.arange(count), np.zeros(count)
    for _ in range(_SEARCH_ROUNDS):
        flashed = trails.gap > _FLASH_STEPS
        lengths, reaches, wide = trails.lengths, np.zeros(count, int), growing
        for reach in _REACHES:
            for some, steps in _batches(wide, lengths[wide], reach):
                _fit_lines(image, trails, some, steps, reach)
            reaches[wide], wide = reach, wide[trails.sigma[wide] > reach / 4]
        search = np.clip(_SEARCH_LENGTHS * lengths, *_SEARCH_PIXELS)
        for reach in _REACHES:
            lit = np.flatnonzero((reaches == reach) & (trails.height > 0))
            for some, steps in _batches(lit, (lengths + 2 * search)[lit], reach):
                _fit_ends(image, trails, some, steps, reach)
        # A later round starts from this one's ends, and would forget how doubtful they are.
        trails.along_error[:] = worst_error = np.maximum(worst_error, trails.along_error)
        growing = np.flatnonzero(
            (trails.lengths > lengths + _SEARCH_PIXELS[0] / 2) | (~flashed & (trails.gap > _FLASH_STEPS))
        )
        if not len(growing):
            break
    # A line that no longer passes through what the network found has gone over to something else.
    strayed = np.abs(((ends.mean(axis=1) - trails.ends.mean(axis=1)) / trails.directions).imag)
    strayed = strayed > _NETWORK_ERROR * 2 / 3 + unmeasured.lengths / 100
    for name, values in vars(trails).items():
        values[strayed] = getattr(unmeasured, name)[strayed]
    return trails


def _batches(chosen: Indices, lengths: Floats, reach: int) -> Iterator[tuple[Indices, int]]:
    """Yield batches of trails of similar length, each with a number of steps that holds the longest."""
    sizes = np.ceil(np.log2(np.maximum(lengths / BLOCK, 4)))
    for size in np.unique(sizes):
        some, steps = chosen[sizes == size], int(lengths[sizes == size].max() // (2 * BLOCK) + 1) * 2 * BLOCK
        at_once = _PIXELS_AT_ONCE // (steps * 2 * reach) + 1
        yield from ((some[first : first + at_once], steps) for first in range(0, len(some), at_once))


def _fit_lines(image: NDArray[Any], trails: Trails, some: Indices, steps: int, reach: int) -> None:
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
        # Light above the trail's own level is a star's, and must not add weight.
        shares = usable * np.minimum(1, 1.5 * height / np.maximum(_smoothed(profiles.height), 1e-30))
        local = _smoothed(profiles.height * shares).clip(0.2 * height, None)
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
    bend = (residuals * places**2).sum(axis=1) / total * 3.75
    lit = light > _LEAST_SIGNAL * np.sqrt((profiles.error**2 * usable).sum(axis=1))
    errors = np.hypot(np.sqrt(covariance[:, (0, 1), (0, 1)]) * excess[:, None], _LEAST_LINE_ERROR)
    fitted = ends + 1j * directions[:, None] * (moved[:, :1] + moved[:, 1:] * halves / (halves + 1) * (-1, 1))
    # A line that has moved far, or is as wide as a blob, has been drawn to a star.
    lit &= np.abs(fitted - ends).max(axis=1) < _NETWORK_ERROR + halves[:, 0] / 50
    lit &= (np.abs(moved[:, 0]) < _NETWORK_ERROR / 2 + halves[:, 0] / 100) & (sigmas < 1 + halves[:, 0] / 8)
    trails.height[some] = np.where(lit, height[:, 0], 0)
    some = some[lit]
    trails.ends[some], trails.sigma[some] = fitted[lit], sigmas[lit]
    trails.across_error[some] = np.hypot(errors[:, 0], bend)[lit]
    trails.angle_error[some] = (errors[:, 1] / (halves[:, 0] + 1))[lit]


def _typical_height(strips: Strips, profiles: Profiles, inside: Mask) -> tuple[Floats, Mask]:
    """Return a column of each ridge's mean height, and the steps that no star beside the ridge spoils."""
    smooth = _smoothed(profiles.height)
    clear = _is_clear(strips, smooth.clip(0))
    ordered = np.sort(np.where(inside & clear, smooth, np.inf))
    upper = np.take_along_axis(ordered, (inside & clear).sum(axis=1, keepdims=True) * 2 // 3, 1)
    upper = np.nan_to_num(upper, posinf=0)
    usable = inside & _is_clear(strips, upper)
    heights = np.minimum(smooth, 1.5 * upper + profiles.error)
    mean = (heights * usable).sum(axis=1, keepdims=True) / np.maximum(usable.sum(axis=1, keepdims=True), 1)
    return np.maximum(mean, 1e-3 * profiles.error.mean(axis=1, keepdims=True)), usable


def _is_clear(strips: Strips, height: Floats) -> Mask:
    return np.asarray(strips.flanks < 2 * strips.noise + 0.3 * height)


def _fit_ends(image: NDArray[Any], trails: Trails, some: Indices, steps: int, reach: int) -> None:
    """Find where each trail's light ends, beyond any flashes, as the mean of a posterior over its steps."""
    directions, height, sigmas = trails.directions[some], trails.height[some, None], trails.sigma[some, None]
    strips = Strips.cut(image, trails.ends[some].mean(axis=1), directions, steps, reach)
    profiles, step = Profiles.fit(strips, strips.across, sigmas[:, 0]), np.diff(strips.along[:, :2])
    clear, smooth = strips.in_frame & _is_clear(strips, height), _smoothed(profiles.height)
    level = np.maximum(np.minimum(height, _PLAIN * profiles.error), _LEAST_SHARE * height)
    evidence = (level * (profiles.height - level / 2) / profiles.error**2).clip(
        -_MOST_EVIDENCE, _MOST_EVIDENCE
    )
    # A star, or a trail that crosses, hides whether this one goes on beneath it.
    centred = np.abs(_smoothed(profiles.shift)) < 0.4 * sigmas * smooth + profiles.shift_error
    own = clear & (centred | (smooth < level / 2)) & (smooth < 3 * height + 2 * profiles.error)
    is_plain = smooth > np.maximum(_PLAIN * profiles.error, 2 * _LEAST_SHARE * height)
    # The exposure may have ended during a flash, so a trail that is known to flash may end in a short one.
    is_due = np.abs(strips.along) < (trails.lengths[some] / 2 + 1.2 * trails.gap[some])[:, None]
    least_steps = np.where(is_due, _FLASH_STEPS // 2, _FLASH_STEPS)
    flashes = _runs(clear & centred & is_plain & (smooth < 10 * height)) >= least_steps
    # In a crowd, one star or trail may lie in line by chance, so it takes two to show that this one flashes.
    beyond = np.abs(strips.along) > trails.lengths[some, None] / 2
    far_flashes = (flashes[:, 1:] & ~flashes[:, :-1] & beyond[:, 1:]).sum(axis=1)
    is_crowded = (strips.in_frame & ~clear).sum(axis=1) > _CROWDED * strips.in_frame.sum(axis=1)
    flashes &= ~(beyond & (is_crowded & (far_flashes < 2))[:, None])

    outwards, index = _fold(strips.along) * _SIGNS, np.arange(steps // 2)
    guess = (((trails.ends[some] - strips.origins[:, None]) / directions[:, None]).real[..., None]) * _SIGNS
    last_flash = np.maximum(_fold(flashes) * outwards, 0).max(axis=2, keepdims=True)
    innermost = np.maximum(guess - _MOST_OVERSHOOT, last_flash - _FLASH_STEPS // 2 * step[..., None])
    prior = -0.75 * np.log1p(((outwards - np.maximum(guess, last_flash)) / _NETWORK_ERROR) ** 2)
    posterior = np.where(
        outwards >= np.minimum(innermost, outwards[..., -1:]),
        _fold(evidence * own).cumsum(axis=2) + prior,
        -np.inf,
    )
    posterior = np.exp(posterior - posterior.max(axis=2, keepdims=True))
    posterior /= posterior.sum(axis=2, keepdims=True)
    ends = (posterior * outwards).sum(axis=2, keepdims=True)
    variance = (posterior * (outwards - ends) ** 2).sum(axis=2)

    # A bright trail's blur shows beyond its end, which is where it falls to half its height there.
    heights, before = _fold(profiles.height * own), outwards <= ends + step[..., None] / 2
    near = before & (outwards > ends - 5 * sigmas[..., None] - 2)
    tops = np.minimum((heights * near).max(axis=2, keepdims=True), height[..., None])
    is_bright = height > _PLAIN * np.median(profiles.error, axis=1, keepdims=True)
    half_top, half_height = (
        np.take_along_axis(outwards, (index * (before & (heights >= top / 2))).argmax(axis=2)[..., None], 2)[
            ..., 0
        ]
        for top in (tops, height[..., None])
    )
    ends = np.where(is_bright & (tops[..., 0] > 0), half_top, ends[..., 0]) + step / 2
    # A trail that fades or flashes may have gone on unseen, by the length of its fade or its gap.
    fade = is_bright * (ends - half_height - step - sigmas).clip(0)
    within = (strips.along > -ends[:, :1]) & (strips.along < ends[:, 1:])
    gap = is_bright * step * _runs(within & (smooth < level / 2)).max(axis=1, keepdims=True)
    # Where a faint trail's pixels and the network disagree, either may be right.
    doubt = ~is_bright * (ends - guess[..., 0]) / 2
    variance += doubt**2 + fade**2 + gap**2 / 3 + _LEAST_END_ERROR**2

    edges = frame_crossings(strips.origins, directions, image.shape) * _SIGNS[:, 0]
    was_on_edge = trails.cut[some, None] & (edges - guess[..., 0] < _EDGE)
    on_edge = edges - ends < np.where(was_on_edge, _NETWORKS_EDGE, _EDGE)
    trails.cut[some] = (on_edge | (edges - ends < gap)).any(axis=1)
    ends = np.where(on_edge, edges, ends) * _SIGNS[:, 0]
    trails.ends[some] = strips.origins[:, None] + ends * directions[:, None]
    trails.along_error[some], trails.gap[some] = np.sqrt(variance.sum(axis=1)) / 2, gap[:, 0]


_SIGNS = np.array([[-1], [1]])


def _fold(values: NDArray[Any]) -> NDArray[Any]:
    """Turn lines × steps into lines × two ends × steps, each from the middle outwards."""
    middle = values.shape[1] // 2
    return np.stack([values[:, middle - 1 :: -1], values[:, middle:]], axis=1)


def _runs(flags: Mask) -> Indices:
    """Return the length of the run of true flags that ends at each step."""
    counts = flags.cumsum(axis=1)
    return np.asarray(counts - np.maximum.accumulate(counts * ~flags, axis=1))


def _smoothed(values: NDArray[Any]) -> NDArray[Any]:
    """Return the mean of each step and its two neighbours."""
    smooth = values.copy()
    smooth[:, 1:-1] = (values[:, :-2] + values[:, 1:-1] + values[:, 2:]) / 3
    return smooth
