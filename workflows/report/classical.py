"""The classical detector: `sep` on a destriped frame, with cuts on shape tuned on validation scenes."""

import time
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import sep
from numpy.typing import NDArray

from ...host.detections import Detection, Detections
from ...host.imaging.pixels import to_counts
from ...scenes.evaluation import match_frames
from ...scenes.examples import validation_scenes
from .benches import Bench
from .entries import Entry

#: The values tried, the starting one first. The first three are sep's own: a Gaussian filter's σ, the
#: threshold in σ of the filtered noise, and the contrast at which it splits a blend (1 never does).
_CHOICES: dict[str, dict[str, tuple[float, ...]]] = {
    "points": {
        "filter": (0.8, 0.5, 1.2),
        "threshold": (3, 2.5, 4),
        "contrast": (1, 0.005),
        "longest": (2, 1.5, 1.75, 2.5, 3),
        "sharpest": (0.7, 0.5, 0.6, 0.8, 0.9),
    },
    "streaks": {
        "filter": (0.8, 0.5, 1.2),
        "threshold": (4, 3, 6, 9),
        "contrast": (1, 0.005, 0.1),
        "shortest": (5, 3, 7, 10),
        "thinnest": (4, 2, 3, 6, 8),
        "least_turn": (5, 2, 10, 20),
    },
}
_TUNING_SCENES, _TUNING_ROUNDS = 8, 2
_HALF_SCORE_SNR = 20


def sep_entry(bench: Bench) -> Entry:
    settings, found, seconds, pixels = tuned(bench.finds), [], 0.0, 0
    for image in bench.images():
        counts, started = to_counts(image), time.process_time()
        sources = _extract(counts, settings["filter"], settings["threshold"], settings["contrast"])
        found.append(_select(sources, bench.finds, settings))
        seconds, pixels = seconds + time.process_time() - started, pixels + counts.size
    facts = {"engine": f"sep {sep.__version__}", "settings": settings, "rate_on": "one CPU core"}
    return Entry("sep", "classical", found, facts={**facts, "mpx_per_s": pixels / 1e6 / max(seconds, 1e-6)})


@cache
def tuned(finds: str) -> dict[str, float]:
    """Return the settings with the best AP that changing one setting at a time reaches."""
    scenes = validation_scenes("paper", _TUNING_SCENES, finds)

    @cache
    def sources(*settings: float) -> list[dict[str, NDArray[Any]]]:
        return [_extract(scene.pixels, *settings) for scene in scenes]

    @cache
    def ap(*values: float) -> float:
        found = [_select(each, finds, dict(zip(best, values, strict=True))) for each in sources(*values[:3])]
        return match_frames(found, [scene.targets for scene in scenes], finds).average_precision() or 0

    best = {name: values[0] for name, values in _CHOICES[finds].items()}
    for name in [*reversed(best)] * _TUNING_ROUNDS:
        best = max((best | {name: value} for value in _CHOICES[finds][name]), key=lambda s: ap(*s.values()))
    return best


def _extract(
    pixels: NDArray[np.uint16], sigma: float, threshold: float, contrast: float
) -> dict[str, NDArray[Any]]:
    image = pixels.astype(np.float32, order="C")
    for axis in (0, 1):
        image -= np.median(image, axis, keepdims=True)
    sky = sep.Background(image, bw=32, bh=32)
    sky.subfrom(image)
    profile = np.exp(-0.5 * (np.arange(-2, 3) / sigma) ** 2)
    kernel = np.outer(profile, profile) / profile.sum() ** 2
    noise = max(sky.globalrms, 0.3)  # whole counts are never quieter
    filtered_noise = noise * float(np.sqrt((kernel**2).sum()))
    sep.set_extract_pixstack(max(image.size, 300_000))
    sep.set_sub_object_limit(1 << 16)
    found = sep.extract(
        image, threshold * filtered_noise, minarea=2, filter_kernel=kernel, deblend_cont=contrast
    )
    return {
        **{key: found[key] for key in ("x", "y", "a", "b", "theta")},
        "peak_snr": found["cpeak"] / filtered_noise,
        "snr": found["cflux"] / np.sqrt(found["npix"]) / noise,
        "sharpness": found["peak"] * kernel.max() / found["cpeak"],  # 1 for a hot pixel
    }


def _select(sources: dict[str, NDArray[Any]], finds: str, cuts: Mapping[str, float]) -> Detections:
    x, y, a, b, theta = (sources[key] for key in ("x", "y", "a", "b", "theta"))
    if finds == "points":
        snr, ends = sources["peak_snr"], []
        kept = (a <= cuts["longest"]) & (sources["sharpness"] <= cuts["sharpest"])
    else:
        long = (a >= cuts["shortest"]) & (a >= cuts["thinnest"] * b)
        # The stars share one direction, so theirs is the commonest.
        votes = np.bincount(np.degrees(theta[long]).round().astype(int) % 180, minlength=180)
        stars = np.argmax(votes + np.roll(votes, 1) + np.roll(votes, -1))
        kept = long & (np.abs((np.degrees(theta) - stars + 90) % 180 - 90) >= cuts["least_turn"])
        dx, dy = np.sqrt(3) * a * np.cos(theta), np.sqrt(3) * a * np.sin(theta)
        snr, ends = sources["snr"].clip(0), [x - dx, y - dy, x + dx, y + dy]
    rows = np.column_stack([x, y, snr / (snr + _HALF_SCORE_SNR), *ends])[kept]
    return Detections(Detection(finds[:-1], *row) for row in rows[np.argsort(-rows[:, 2])].tolist())
