from dataclasses import replace

import numpy as np
import pytest
import torch
from skysieve.host.errors import SkySieveError
from skysieve.host.imaging.rgb import resample
from skysieve.models import darknet, s3od_full
from skysieve.models.recipe import load_recipe
from skysieve.models.tasks.base import open_task
from skysieve.models.training import train
from skysieve.scenes.evaluation import evaluate
from skysieve.scenes.overhead.sets import read_box_set, read_rgb
from support.overhead import write_coco
from torch import nn

CPU = torch.device("cpu")
both = pytest.mark.parametrize("model", ["yolov3", "s3od-full"])


def parts(network, kind):
    return [module for module in network.modules() if isinstance(module, kind)]


def skeleton(model, changes=None):
    with torch.device("meta"):
        return open_task(load_recipe(model, changes or {})).network()


def test_yolov3_has_the_size_of_darknets_own():
    network = skeleton("yolov3", {"data.classes": [str(n) for n in range(80)]})
    assert len(parts(network, nn.Conv2d)) == 75
    assert sum(weights.numel() for weights in network.parameters()) == 61_949_149


def test_s3od_full_has_the_papers_four_changes():
    network = skeleton("s3od-full")
    convolutions = parts(network, nn.Conv2d)
    assert np.prod([conv.stride[0] for conv in convolutions]) == 16
    assert [conv.dilation[0] for conv in parts(network.far, nn.Conv2d)] == [1, 3] * 8
    assert [conv.dilation[0] for conv in parts(network.near, nn.Conv2d)] == [1, 2] * 4
    assert len(parts(network, s3od_full.SqueezeExcitation)) == 3
    assert len(parts(network, nn.BatchNorm2d)) == len(convolutions)


class Fixed(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.outputs = nn.Parameter(outputs)

    def forward(self, codes):
        return self.outputs


@both
def test_outputs_that_minimise_the_loss_decode_to_the_labels(model):
    task = open_task(load_recipe(model, {"data.crop": 64, "shape.width": 2}))
    tanks = [(x, y, x + 7, y + 7, 2) for x in (0, 8) for y in (16, 24)]  # all in one cell of stride 16
    labels = np.array([*tanks, (20, 3, 41, 10, 1), (35, 30, 60, 52, 0)], float)
    targets = torch.from_numpy(task.targets(labels))[None]
    network = Fixed(torch.zeros_like(task.network().eval()(torch.zeros(1, 3, 64, 64))))
    network.outputs.data[..., darknet.OBJECTNESS] = -5
    optimizer = torch.optim.Rprop(network.parameters(), step_sizes=(1e-6, 0.5))
    for _ in range(60):
        optimizer.zero_grad()
        task.loss(network.outputs, targets).backward()
        optimizer.step()
    (found,) = task.finder(network, CPU).find_many([np.zeros((64, 64), np.uint8)])
    boxes = [(d.x1, d.y1, d.x2, d.y2, task.purpose.classes.index(d.kind)) for d in found]
    assert sorted(np.round(boxes, 1).tolist()) == sorted(labels.tolist())


def test_anchors_must_suit_the_heads():
    with pytest.raises(SkySieveError, match="a list for each of the 3 heads"):
        load_recipe("yolov3", {"shape.anchors": [[[8, 8]]]})


def cut_outs(exams, side):
    """Two windows for each class, from different training images."""
    nwpu = read_box_set(exams / "nwpu-vhr10", training=True)
    for kind in range(3):
        for image in [each for each in nwpu.images if (each.boxes(nwpu.classes).kinds == kind).sum() > 4][:2]:
            rgb, boxes = resample(read_rgb(image), 0.25), image.boxes(nwpu.classes)
            edges = (boxes.edges + 0.5) / 4
            corner = (edges[boxes.kinds == kind][0, :2] - 20).clip(0, np.subtract(rgb.shape[1::-1], side))
            left, top = corner.astype(int)
            edges -= (left, top) * 2
            centres = (edges[:, :2] + edges[:, 2:]) / 2
            shown = np.column_stack([edges.clip(0, side), boxes.kinds])[
                ((centres > 0) & (centres < side)).all(1)
            ]
            yield rgb[top : top + side, left : left + side], shown.tolist()


@pytest.mark.full
@both
def test_it_learns_a_handful_of_images(exams, tmp_path, model):
    data = write_coco(
        tmp_path / "six.json", tmp_path, cut_outs(exams, 64), ("airplane", "ship", "storage-tank")
    )
    changes = {"data.crop": 64, "data.augment": False, "data.validation_share": 0, "train.steps": 150}
    recipe, path = load_recipe(model, changes), tmp_path / "run.safetensors"
    train(replace(recipe, data=recipe.data.fitted_to(data)), path, CPU)
    figures = evaluate(data, str(path), engine=None, threshold=None)
    print(figures)
    assert figures["map"] > 0.9
