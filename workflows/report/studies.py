"""The paper's smaller experiments: the bright star, the centroid heads and the coarser strides."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...host.detections import Detections
from ...scenes.report_sets import centroid_questions
from ...scenes.simulator import Scene
from ..results import Run
from .benches import Bench
from .contenders import Contender, run_bundle
from .entries import Entry, stored_entry
from .findings import Study
from .scores import Estimate, draws, score
from .stored import Stored

Benches = Callable[[str], Bench]


def shipped_bright_star(contender: Contender, plain: Entry, benches: Benches) -> dict[str, Any]:
    assert contender.bundle
    bench = benches(f"{contender.finds}-bright")
    bright = run_bundle(contender.bundle, bench, "cpu")
    return {
        "name": contender.name,
        **contender.facts,
        **_bright_loss(bench, plain.detections, bright.detections)[0],
    }


def small_bright_star(stored: Stored, benches: Benches) -> tuple[list[dict[str, Any]], Study]:
    """Return the bright-star study's rows, and each loss of AP by its scaling and norm."""
    plain, bright = (stored.runs(name, benches) for name in ("small-points", "small-points-bright"))
    rows, losses = [], {}
    for run, twin in ((run, twin) for run in plain for twin in bright if run.settings == twin.settings):
        key = run.settings["data.scaling"], run.settings["shape.norm"]
        bench = benches("small-points").first(min(len(run.detections), len(twin.detections)))
        figures, loss = _bright_loss(bench, run.detections, twin.detections)
        rows.append({"scaling": key[0], "norm": key[1], **stored_entry(run).facts, **figures})
        losses[key] = loss, rows[-1]
    return rows, losses


def _bright_loss(
    bench: Bench, plain: Sequence[Detections], bright: Sequence[Detections]
) -> tuple[dict[str, Any], Estimate]:
    before, after = score(bench, plain), score(bench, bright)
    assert before and after
    loss = before.ap - after.ap
    figures = {**_frames(bench), "ap": before.ap.figure(), "ap_bright": after.ap.figure()}
    return {**figures, "loss": loss.figure()}, loss


def centroids(stored: Stored, benches: Benches) -> tuple[list[dict[str, Any]], Study]:
    """Return the centroid study's rows, and each median error by its model and head."""
    runs = stored.runs("centroids", benches)
    if not runs:
        return [], {}
    bench = benches("centroids").first(min(len(run.detections) for run in runs))
    questions = [
        centroid_questions(Scene(*pair)) for pair in zip(bench.images(), bench.truths or (), strict=True)
    ]

    def measure(answers: Sequence[Any]) -> tuple[dict[str, Any], Estimate]:
        errors = [np.hypot(*(given - truth).T) for given, (_, truth) in zip(answers, questions, strict=False)]
        value, *samples = (
            np.percentile(np.concatenate([errors[i] for i in draw]), [50, 95])
            for draw in [range(len(errors)), *draws(len(errors))]
        )
        median, tail = (Estimate(float(value[i]), np.reshape(samples, (-1, 2))[:, i]) for i in (0, 1))
        return {**_frames(bench), "median": median.figure(), "95th": tail.figure()}, median

    rows, medians = [{"name": "no network", **measure([rough for rough, _ in questions])[0]}], {}
    for run in runs:
        entry, head = stored_entry(run), run.settings["data.upsampling"]
        answers = [np.reshape([(each.x, each.y) for each in found], (-1, 2)) for found in run.detections]
        figures, median = measure(answers)
        rows.append({"name": entry.name, "head": head, **entry.facts, **figures})
        medians[run.model, head] = median, rows[-1]
    return rows, medians


def variants(runs: Sequence[Run], bench: Bench) -> tuple[list[dict[str, Any]], Study]:
    """Return the rows of runs that change a recipe, and each AP by its model and stride."""
    rows, aps = [], {}
    for run in runs:
        own = bench.first(len(run.detections))
        if result := score(own, run.detections):
            entry = stored_entry(run)
            rows.append({"name": entry.name, **entry.facts, **_frames(own), "ap": result.ap.figure()})
            aps[run.model, run.settings.get("shape.stride", 0)] = result.ap, rows[-1]
    return rows, aps


def _frames(bench: Bench) -> dict[str, Any]:
    return {"frames": len(bench), "source": bench.source}
