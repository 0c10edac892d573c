"""Finds where the light of each trail ends along its line, and how doubtful each end is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, Indices, Mask, frame_crossings
from .strips import Profiles, Strips, smoothed
from .trails import FLASH_STEPS, NETWORK_ERROR, SHORT, Trails

#: A step is plainly lit at _PLAIN sigmas and _LEAST_SHARE of the trail's height.
_PLAIN, _LEAST_SHARE = 5, 0.2
#: A line lies in a crowd if stars spoil this share of its steps.
_CROWDED = 0.04
#: No step counts for more than this in an end's log-likelihood, as stars and hot pixels are not Gaussian.
_MOST_EVIDENCE = 1.5
#: The most by which the network overshoots an end, in pixels.
_MOST_OVERSHOOT = 40
#: The floor of an end's error, in pixels, however bright the trail.
_LEAST_END_ERROR = 0.35
#: An end within _EDGE pixels of the frame's edge is taken to lie on it, or within _NETWORKS_EDGE if the
#: network put it there.
_EDGE, _NETWORKS_EDGE = 4, 14
#: The way outwards from a trail's middle to each of its two ends.
_SIGNS = np.array([[-1], [1]])


def fit_ends(image: NDArray[Any], trails: Trails, some: Indices, steps: int, reach: int) -> None:
    """Move the ends of some trails to where their light ends, beyond any flashes, and set their errors."""
    directions, height, sigmas = trails.directions[some], trails.height[some, None], trails.sigma[some, None]
    strips = Strips.cut(image, trails.ends[some].mean(axis=1), directions, steps, reach)
    profiles, step = Profiles.fit(strips, strips.across, sigmas[:, 0]), np.diff(strips.along[:, :2])
    clear, smooth = strips.in_frame & strips.is_clear(height), smoothed(profiles.height)
    level = np.maximum(np.minimum(height, _PLAIN * profiles.error), _LEAST_SHARE * height)
    evidence = level * (profiles.height - level / 2) / profiles.error**2
    # A star, or a trail that crosses, hides whether this one goes on beneath it.
    centred = np.abs(smoothed(profiles.shift)) < 0.4 * sigmas * smooth + profiles.shift_error
    own = clear & (centred | (smooth < level / 2)) & (smooth < 3 * height + 2 * profiles.error)
    is_plain = smooth > np.maximum(_PLAIN * profiles.error, _LEAST_SHARE * height)
    lit = clear & centred & is_plain & (smooth < 10 * height)
    flashes = _find_flashes(strips, lit, clear, trails.lengths[some, None] / 2, trails.gap[some, None])

    outwards = _fold(strips.along) * _SIGNS
    guess = ((trails.ends[some] - strips.origins[:, None]) / directions[:, None]).real[..., None] * _SIGNS
    ends, variance = _likeliest_ends(outwards, _fold(evidence * own), _fold(flashes), guess, step[..., None])

    # A bright trail's blur shows beyond its end, which is where it falls to half its height there.
    heights, before = _fold(profiles.height * own), outwards <= ends + step[..., None] / 2
    near = before & (outwards > ends - 5 * sigmas[..., None] - 2)
    tops = np.minimum((heights * near).max(axis=2, keepdims=True), height[..., None])
    is_bright = height > _PLAIN * np.median(profiles.error, axis=1, keepdims=True)
    half_top, half_height = (
        _outermost(outwards, before & (heights >= top / 2)) for top in (tops, height[..., None])
    )
    ends = np.where(is_bright & (tops[..., 0] > 0), half_top, ends[..., 0]) + step / 2
    # A trail that fades or flashes may have gone on unseen, by the length of its fade or its gap.
    fade = is_bright * (ends - half_height - step - sigmas).clip(0)
    within = (strips.along > -ends[:, :1]) & (strips.along < ends[:, 1:])
    gap = is_bright * step * _runs(within & (smooth < level / 2)).max(axis=1, keepdims=True)
    # Where a faint trail's pixels and the network disagree, either may be right.
    doubt = ~is_bright * (ends - guess[..., 0]) / 2
    variance *= np.where(is_bright, 0.4, 1)  # a half height is sharper than the likelihood, which is capped
    variance += doubt**2 + fade**2 + gap**2 / 3 + _LEAST_END_ERROR**2

    edges = frame_crossings(strips.origins, directions, image.shape) * _SIGNS[:, 0]
    was_on_edge = trails.cut[some, None] & (edges - guess[..., 0] < _EDGE)
    on_edge = edges - ends < np.where(was_on_edge, _NETWORKS_EDGE, _EDGE)
    trails.cut[some] = (on_edge | (edges - ends < gap)).any(axis=1)
    ends = np.where(on_edge, edges, ends) * _SIGNS[:, 0]
    trails.ends[some] = strips.origins[:, None] + ends * directions[:, None]
    trails.along_error[some], trails.gap[some] = np.sqrt(variance.sum(axis=1)) / 2, gap[:, 0]


def _find_flashes(strips: Strips, lit: Mask, clear: Mask, half_lengths: Floats, gaps: Floats) -> Mask:
    """Mark the steps that end a run of `lit` steps long enough to be a flash of the trail."""
    # The exposure may have ended during a flash, so a trail that is known to flash may end in a short one.
    is_due = np.abs(strips.along) < half_lengths + 1.2 * gaps
    flashes = _runs(lit) >= np.where(is_due, FLASH_STEPS // 2, FLASH_STEPS)
    # In a crowd, one star or trail may lie in line by chance, so it takes two to show that this one flashes.
    beyond = np.abs(strips.along) > half_lengths
    far_flashes = (flashes[:, 1:] & ~flashes[:, :-1] & beyond[:, 1:]).sum(axis=1)
    is_crowded = (strips.in_frame & ~clear).sum(axis=1) > _CROWDED * strips.in_frame.sum(axis=1)
    is_doubtful = is_crowded | (2 * half_lengths[:, 0] < SHORT)  # a short streak aims roughly
    return np.asarray(flashes & ~(beyond & (is_doubtful & (far_flashes < 2))[:, None]))


def _likeliest_ends(
    outwards: NDArray[Any], evidence: Floats, flashes: Mask, guess: Floats, step: NDArray[Any]
) -> tuple[Floats, Floats]:
    """Return the mean and the variance of each end's distance from the middle, over its posterior.

    `evidence` is the log-likelihood ratio that a step is lit. The prior has heavy tails, and is centred on
    the network's `guess` or on the last flash, whichever is further out.
    """
    last_flash = np.maximum(flashes * outwards, 0).max(axis=2, keepdims=True)
    innermost = np.maximum(guess - _MOST_OVERSHOOT, last_flash - FLASH_STEPS // 2 * step)
    # A short streak would otherwise run on along any star's trail that it meets at a slant.
    is_short = guess.sum(axis=1, keepdims=True) < SHORT
    outermost = np.where(is_short, np.maximum(guess, last_flash) + SHORT / 2, np.inf)
    prior = -0.75 * np.log1p(((outwards - np.maximum(guess, last_flash)) / NETWORK_ERROR) ** 2)
    posterior = np.where(
        (outwards >= np.minimum(innermost, outwards[..., -1:])) & (outwards <= outermost),
        evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE).cumsum(axis=2) + prior,
        -np.inf,
    )
    posterior = np.exp(posterior - posterior.max(axis=2, keepdims=True))
    posterior /= posterior.sum(axis=2, keepdims=True)
    ends = (posterior * outwards).sum(axis=2, keepdims=True)
    return ends, (posterior * (outwards - ends) ** 2).sum(axis=2)


def _outermost(outwards: NDArray[Any], marked: Mask) -> NDArray[Any]:
    """Return the distance of the last marked step towards each end."""
    last = (np.arange(marked.shape[2]) * marked).argmax(axis=2)
    return np.take_along_axis(outwards, last[..., None], 2)[..., 0]


def _fold(values: NDArray[Any]) -> NDArray[Any]:
    """Turn lines × steps into lines × two ends × steps, each from the middle outwards."""
    middle = values.shape[1] // 2
    return np.stack([values[:, middle - 1 :: -1], values[:, middle:]], axis=1)


def _runs(flags: Mask) -> Indices:
    """Return the length of the run of true flags that ends at each step."""
    counts = flags.cumsum(axis=1)
    return np.asarray(counts - np.maximum.accumulate(counts * ~flags, axis=1))
