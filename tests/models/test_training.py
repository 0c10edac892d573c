import time
from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
import torch
from skysieve.host.errors import SkySieveError
from skysieve.models import loop
from skysieve.models.checkpoint import Checkpoint
from skysieve.models.recipe import load_recipe
from skysieve.models.training import train
from support.recipes import write_recipe

CPU = torch.device("cpu")


@pytest.fixture
def recipe(tmp_path):
    return load_recipe(write_recipe(tmp_path, "steps = 300", "steps = 60"))


def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch):
    whole = train(recipe, tmp_path / "whole", CPU)
    save = Checkpoint.save

    def save_and_die(checkpoint, path):
        save(checkpoint, path)
        if checkpoint.step == 25:
            raise KeyboardInterrupt

    # By this clock every step takes a minute, so each is saved.
    clock = SimpleNamespace(monotonic=partial(next, count(step=60)), process_time=time.process_time)
    monkeypatch.setattr(loop, "time", clock)
    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "killed", CPU)
    assert not Checkpoint.load(tmp_path / "killed").finished
    resumed = train(recipe, tmp_path / "killed", CPU)
    torch.testing.assert_close(resumed.weights, whole.weights, rtol=0, atol=0)
    kept = sum(int(weight.count_nonzero()) for name, weight in whole.weights.items() if "conv" in name)
    assert kept == recipe.weights.keep


def test_another_recipes_checkpoint_is_left_alone(recipe, tmp_path):
    Checkpoint(replace(recipe, seed=9), "train", 0, {}).save(tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(SkySieveError, match="another recipe"):
        train(recipe, tmp_path / "run", CPU)
    assert (tmp_path / "run").read_bytes() == before


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "run").write_bytes(b"not tensors")
    with pytest.raises(SkySieveError, match="run: not a readable checkpoint"):
        Checkpoint.load(tmp_path / "run")
