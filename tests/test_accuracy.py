"""The shipped models on frames that they were never trained or tuned on."""

import json
from functools import cache

import numpy as np
import pytest
from skysieve import Config, Detector
from skysieve.host.io import read_frames
from skysieve.scenes.evaluation import evaluate
from support.goals import unmet


@pytest.mark.parametrize(("model", "least_ap"), [("fullres-lite", 0.84), ("fullres", 0.85)])
def test_scenes_from_another_generator(exams, model, least_ap):
    result = evaluate(exams / "scenes" / "points", Config(model))
    assert result["ap"] >= least_ap
    assert result["median_error_px_snr_5_up"] <= 0.35
    assert result["false_alarms_per_frame_at_threshold"] <= 1


@cache
def default_figures(folder):
    return evaluate(folder, Config())


@pytest.mark.parametrize(
    ("scenes", "least_ap"),
    [("points", 0.83), pytest.param("points", 0.85, marks=unmet("it is 0.84")), ("streaks", 0.86)],
)
def test_the_default_model_on_scenes_from_another_generator(exams, scenes, least_ap):
    assert default_figures(exams / "scenes" / scenes)["ap"] >= least_ap


def test_the_default_model_on_real_photographs(exams):
    assert default_figures(exams / "photos" / "exam")["trails_at_threshold"]["f1"] >= 0.82


@pytest.mark.parametrize("least_ap", [0.67, pytest.param(0.80, marks=unmet("it is 0.68"))])
def test_satsim(exams, least_ap):
    assert evaluate(exams / "satsim", Config("fullres-lite"))["ap"] >= least_ap


def test_streaks_from_another_generator(exams):
    result = evaluate(exams / "scenes" / "streaks", Config("s3od-streaks"))
    assert result["ap"] >= 0.8
    assert result["median_error_px_snr_5_up"] <= 5


def test_overhead_objects(exams):
    assert evaluate(exams / "nwpu-vhr10", Config("s3od"))["map"] >= 0.83


def test_real_trails(exams):
    entries = [
        entry for entry in json.loads((exams / "sky" / "labels.json").read_text()) if "streaks" in entry
    ]
    assert sum(len(entry["streaks"]) for entry in entries) == 5
    with Detector("s3od-streaks") as detector:
        for entry in entries:
            (frame,) = read_frames(exams / "sky" / entry["file"])
            found = detector.detect(frame.pixels)
            assert len(found) <= len(entry["streaks"]) + 1, entry["file"]
            for label in entry["streaks"]:
                ends = np.reshape([label[key] for key in ("x1", "y1", "x2", "y2")], (2, 2))
                errors = [
                    min(
                        np.hypot(*(order - [(d.x1, d.y1), (d.x2, d.y2)]).T).max()
                        for order in (ends, ends[::-1])
                    )
                    for d in found
                ]
                assert [d.cut for d, error in zip(found, errors, strict=True) if error <= 10] == [
                    label["leaves_frame"]
                ]


def test_real_points(exams):
    visible_found = 0
    with Detector("fullres-lite") as detector:
        for entry in json.loads((exams / "sky" / "labels.json").read_text()):
            if "points" in entry:
                (frame,) = read_frames(exams / "sky" / entry["file"])
                found = np.array([(d.x, d.y) for d in detector.detect(frame.pixels)]).reshape(-1, 1, 2)
                near = np.linalg.norm(found - [(p["x"], p["y"]) for p in entry["points"]], axis=2) <= 3
                assert (~near.any(axis=1)).sum() <= 3, entry["file"]
                visible_found += (near.any(axis=0) & [p["visible"] for p in entry["points"]]).sum()
    assert visible_found >= 6
