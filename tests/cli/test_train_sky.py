"""Training a model of points and streaks, through the commands."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from astropy.io import fits
from skysieve import Detector
from skysieve.cli.main import main
from skysieve.host.detections import Detection, Detections, Kind
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle
from skysieve.models.checkpoint import Checkpoint
from skysieve.models.recipe import load_recipe
from skysieve.models.tasks.base import open_task
from skysieve.models.training import train
from skysieve.scenes.skies.real import RealFrame
from skysieve.scenes.skies.validation import Validation
from support.star_fields import Field

TRAIL = {"x1": 30, "y1": 40, "x2": 220, "y2": 150}
BRIEF = """start = "fullres-s3od"
[data]
scenes = 6
crop = 64
first_round = 0
validation_scenes = 2
[train]
steps = 6
rate = 0.00001
[quantize]
steps = 2
"""


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("labelled", "empty"):
        (tmp_path / folder).mkdir()
        for seed in range(3):
            field = Field(seed, (200, 260)).stars(40).lines([*TRAIL.values()], 15 * (folder == "labelled"))
            fits.writeto(f"{folder}/{seed}.fits", field.pixels())
    labels = [{"file": f"{seed}.fits", "streaks": [TRAIL]} for seed in range(3)]
    (tmp_path / "labelled.json").write_text(json.dumps(labels))
    (tmp_path / "mine.toml").write_text(BRIEF)


def test_a_model_learns_from_several_sets_and_is_scored_on_their_trails(capsys):
    options = ["--model", "mine.toml", "--out", ".", "--data", "labelled", "--data", "empty"]
    assert main(["train", *options]) == main(["quantize", *options]) == 0
    bundle = Bundle.load("mine.sieve")
    assert "2 real frames of the set 'labelled'" in bundle.card["trained_on"]
    assert bundle.card["validation"]["real"]["hits"] == 1 and bundle.streak_picker
    with Detector("mine.float.safetensors") as detector:
        assert "streak" in {row.kind for row in detector.detect(fits.getdata("labelled/0.fits"))}

    capsys.readouterr()
    assert main(["evaluate", "labelled"]) == 0
    assert json.loads(capsys.readouterr().out)["trails_at_threshold"] == {
        "labels": 3,
        "rows": 3,
        "hits": 3,
        "f1": 1,
    }
    assert main(["quantize", *options[:-2]]) == 1
    assert "not the frames that mine was trained on" in capsys.readouterr().err


def test_with_no_data_the_shipped_recipe_says_that_the_shipped_weights_had_more(capsys):
    brief = ["data.scenes=2", "data.crop=32", "data.validation_scenes=1"]
    assert (
        main(["train", "--model", "fullres-s3od", "--steps", "2", *(f"--set={each}" for each in brief)]) == 0
    )
    assert "learns from the simulator alone. The shipped weights also" in capsys.readouterr().err
    assert main(["train", "--model", "own-sky"]) == 1
    assert "give their folder as --data" in capsys.readouterr().err


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    recipe, cpu = load_recipe("mine.toml", {"train.rate": 0.01}), torch.device("cpu")
    whole = train(recipe, tmp_path / "whole", cpu)
    assert not train(recipe, tmp_path / "parts", cpu, stop_at=0).finished
    assert Checkpoint.load(tmp_path / "parts").optimizer
    resumed = train(recipe, tmp_path / "parts", cpu)
    assert all(torch.equal(weight, resumed.weights[name]) for name, weight in whole.weights.items())


def test_crops_are_put_on_the_false_alarms_of_the_earlier_network():
    class FiresInOneCorner(torch.nn.Module):
        def forward(self, cells):
            points, streaks = torch.full((1, 3, 256, 256), -9.0), torch.full((1, 6, 64, 64), -9.0)
            streaks[..., 0, :3, :3] = torch.arange(1.0, 10).view(3, 3)
            return points, streaks

    recipe = load_recipe("mine.toml", {"data.notable_share": 1.0, "data.scenes": 1, "data.crop": 128})
    task, cpu = open_task(recipe), torch.device("cpu")
    crops = next(task.batches(recipe.train, 0, cpu))[0]
    assert not (crops == crops[0]).all()
    task.earlier_network = FiresInOneCorner()
    crops = next(task.batches(recipe.train, 0, cpu))[0]
    assert (crops == crops[0]).all()


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        ("fullres-lite", {"train.optimizer": "soap"}, "needs that optimizer"),
        ("fullres-s3od", {"data.shares.trailed": 0.9}, "the sum of those"),
        ("fullres-s3od", {"data.crop": 100}, "a multiple of 8"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(model, changes, message):
    with pytest.raises(SkySieveError, match=message):
        load_recipe(model, changes)


def test_the_sky_task_needs_its_own_network():
    sky = load_recipe("fullres-s3od")
    with pytest.raises(SkySieveError, match="go only with each other"):
        replace(load_recipe("fullres-lite"), task=sky.task, data=sky.data)


def test_one_satellite_with_no_label_does_not_blind_the_model():
    empty = [Detections([Detection(Kind.POINT, 9, 9, score)]) for score in np.linspace(0.5, 0.8, 20)]
    frame = RealFrame(np.zeros((512, 512), np.uint16), np.zeros((0, 5)), False)
    satellite = Detections([Detection(Kind.STREAK, 50, 9, 0.999, 0, 9, 100, 9)])
    assert 0.7 < Validation(empty, {}, [satellite], [frame]).threshold(Kind.STREAK) < 0.8
