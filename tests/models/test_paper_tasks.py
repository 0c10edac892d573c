"""A task is learned if, on unseen scenes, the loss is under that of the best answer that ignores them."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from skysieve.host.errors import SkySieveError
from skysieve.models.checkpoint import Checkpoint
from skysieve.models.recipe import load_recipe
from skysieve.models.tasks.base import open_task
from skysieve.models.training import float_network, train
from skysieve.scenes.report_sets import centroid_questions
from skysieve.scenes.simulator import simulate
from skysieve.workflows.experiments import BACKBONES
from support.backbones import narrow

CPU = torch.device("cpu")
TASKS = {
    "points": {"task": "point-mask"},
    "streaks": {"task": "streak-mask"},
    "pixelshuffle": {"task": "centroid", "train.steps": 400},
    "bilinear": {"task": "centroid", "train.steps": 1000, "data.upsampling": "bilinear"},
}


def share_of_blind_loss(checkpoint):
    task, network = open_task(replace(checkpoint.recipe, seed=77)), float_network(checkpoint)
    inputs, labels = next(task.batches(replace(task.recipe.train, batch=24), 0, CPU))
    with torch.no_grad():
        outputs = network(inputs)
    blind = min(task.loss(torch.full_like(outputs, answer), labels) for answer in np.arange(-4, 1, 0.1))
    return float(task.loss(outputs, labels) / blind)


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "task"),
    # At full resolution the two centroid heads are one.
    [(m, t) for m in BACKBONES for t in TASKS if t != "bilinear" or m not in ("fullres-paper", "unet")],
)
def test_every_backbone_learns_every_task(model, task, tmp_path):
    recipe = load_recipe(model, {"preset": "cpu", **TASKS[task]})
    share = share_of_blind_loss(train(recipe, tmp_path / "run", CPU))
    print(f"{model} on {task}: {share:.3f} of the blind loss")
    assert share < 0.95


@pytest.mark.parametrize("task", ["point-mask", "streak-mask"])
def test_a_narrow_backbone_learns_a_mask(task, tmp_path):
    recipe = narrow("fullres-paper", task=task, train__steps=80, train__rate=0.02)
    assert share_of_blind_loss(train(recipe, tmp_path / "run", CPU)) < 0.9


def test_a_narrow_backbone_learns_centroids_in_any_part_of_a_frame(tmp_path):
    recipe = narrow("fullres-paper", task="centroid", train__steps=80, train__rate=0.005)
    network, scene = (
        float_network(train(recipe, tmp_path / "run", CPU)),
        simulate(3, width=300, height=210, crowding=6),
    )
    rough, middles = centroid_questions(scene)
    refined = open_task(recipe).refine(network, scene.pixels, rough)
    before, after = (np.median(np.hypot(*(given - middles).T)) for given in (rough, refined))
    assert 2.1 < before < 2.8  # the paper's is 2.43
    assert after < 0.75 * before


def test_vit_starts_from_its_autoencoder(tmp_path):
    recipe = narrow("vit", task="centroid", train__steps=4, train__rate=1e-9, data__pretraining=2.0)
    stopped = train(recipe, tmp_path / "vit.safetensors", CPU, stop_at=0)
    assert (stopped.recipe.task, stopped.step) == ("autoencoder", 1)
    first = tmp_path / "vit.pretraining.safetensors"
    stopped.weights["backbone.body.pos_embed"].fill_(0.5)
    stopped.save(first)
    trained = train(recipe, tmp_path / "vit.safetensors", CPU)
    assert trained.finished and Checkpoint.load(first).step == trained.history["pretraining"]["steps"] == 8
    np.testing.assert_allclose(trained.weights["backbone.body.pos_embed"], 0.5, atol=1e-6)


def test_the_autoencoder_cannot_see_what_it_must_draw():
    network = open_task(open_task(narrow("vit")).pretraining()).network()
    frames = torch.randn(1, 1, 64, 64, requires_grad=True)
    drawn, hidden = network(frames)
    (seen,), (asked,) = (
        torch.autograd.grad(part.square().sum(), frames, retain_graph=True) for part in (drawn, hidden)
    )
    assert ((seen != 0) ^ (asked != 0)).all()
    assert (seen != 0).float().mean() == 0.25


def test_an_epoch_takes_each_scene_once_and_a_resumed_run_the_same_ones():
    task = open_task(narrow("fullres-paper", data__scenes=6, train__steps=3))
    frames = torch.cat([inputs for inputs, _ in task.batches(task.recipe.train, 0, CPU)])
    first, second = (epoch.sum((1, 2, 3)).tolist() for epoch in frames.split(6))
    assert len(set(first)) == 6 and set(first) == set(second) and first != second
    ((resumed, _),) = islice(task.batches(task.recipe.train, 2, CPU), 5)
    assert torch.equal(resumed, frames[8:])


def test_a_centroid_network_says_that_it_cannot_detect():
    task = open_task(narrow("fullres-paper", task="centroid"))
    with pytest.raises(SkySieveError, match="only refines the positions"):
        task.finder(task.network(), CPU)
