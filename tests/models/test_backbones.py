from dataclasses import replace

import pytest
import torch
from skysieve.host.errors import SkySieveError
from skysieve.models.backbones.network import NORMS, ChannelNorm, backbone
from skysieve.models.cost import network_cost
from skysieve.models.recipe import load_recipe, parse_change
from skysieve.models.tasks.base import open_task
from support.backbones import narrow
from torch import nn

#: The paper's parameters, and its multiply-accumulates a pixel. Its ViT's are of one 1024² tile.
PAPER = {
    "fullres-paper": (60e3, 64e9 / 1024**2),
    "unet": (10.7e6, 450e9 / 1024**2),
    "resnet-fpn": (10.1e6, 68e9 / 1024**2),
    "swin-fpn": (10.0e6, 59e9 / 1024**2),
    "xcit": (11.6e6, 156e9 / 1024**2),
    "vit": (10.6e6, None),
}
STRIDES = {"resnet-fpn": (4, 8, 16, 32), "swin-fpn": (4, 32), "xcit": (8, 16), "vit": (8, 16, 32)}


@pytest.mark.parametrize("model", PAPER)
def test_size_and_cost_are_the_papers(model):
    (parameters, macs), (their_parameters, their_macs) = network_cost(load_recipe(model)), PAPER[model]
    assert parameters == pytest.approx(their_parameters, rel=0.1)
    assert their_macs is None or macs == pytest.approx(their_macs, rel=0.15)


@pytest.mark.parametrize(("model", "stride"), [(m, s) for m in PAPER for s in STRIDES.get(m, (1,))])
def test_each_stride_gives_a_full_mask_and_uses_every_parameter(model, stride):
    network, frames = open_task(narrow(model, shape__stride=stride)).network(), torch.randn(2, 1, 64, 96)
    assert network.backbone(frames).shape[2:] == (64 // stride, 96 // stride)
    mask = network(frames)
    assert mask.shape == frames.shape
    mask.sum().backward()
    # Distributed training waits for a gradient of each.
    assert [name for name, weights in network.named_parameters() if weights.grad is None] == []


def test_fullres_sees_15_by_15_pixels():
    frame = torch.rand(1, 1, 31, 31, requires_grad=True)
    backbone(load_recipe("fullres-paper").shape).eval()(frame)[0, :, 15, 15].sum().backward()
    assert frame.grad[0, 0].nonzero().aminmax() == (8, 22)


@pytest.mark.parametrize("model", ["resnet-fpn", "xcit"])
@pytest.mark.parametrize("norm", NORMS)
def test_norms_and_relu6_reach_into_timms_blocks(model, norm):
    kinds = {
        "batch": nn.BatchNorm2d,
        "group": nn.GroupNorm,
        "instance": nn.InstanceNorm2d,
        "layer": ChannelNorm,
    }
    network = backbone(narrow(model, shape__norm=norm, shape__activation="relu6").shape)
    used = {type(part) for part in network.modules()}
    assert used & {*kinds.values(), nn.ReLU, nn.GELU, nn.ReLU6} == {kinds[norm], nn.ReLU6}
    assert network(torch.randn(2, 1, 64, 64)).isfinite().all()


def test_a_backbone_also_takes_the_fpga_models_task():
    recipe = replace(
        load_recipe("fullres", {"data.scenes": 1}), network="backbone", shape=narrow("unet").shape
    )
    task = open_task(recipe)
    codes, labels = next(task.batches(recipe.train, 0, torch.device("cpu")))
    assert task.network()(codes).shape == labels.shape


def test_the_default_preset_is_the_papers_recipe():
    masks, centroids = load_recipe("xcit"), load_recipe("xcit", {"task": "centroid"})
    assert masks.train.steps * masks.train.batch == 25 * masks.data.scenes == 25 * 50_000
    assert (masks.data.side, masks.train.batch, masks.train.decay) == (512, 16, 0.1)
    assert (masks.train.rate, centroids.train.rate) == (1e-3, 1e-4)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("xcit", "shape.stride=4", r"stride of xcit must be one of \[8, 16\]"),
        ("xcit", "shape.norm=weight", "no norm is named 'weight'; choose from batch, group"),
        ("vit", "shape.norm = batch", "its norm must be 'layer'"),
        ("swin-fpn", "shape.depths=[2, 2]", "depths must have 4 positive entries"),
        ("unet", "data.scaling=log", "no scaling is named 'log'"),
        ("unet", "data.side=100", "side must be a multiple of 32"),
        ("unet", "preset=tpu", "no preset is named 'tpu'; choose from cpu, gpu, paper"),
        ("unet", "shape.nrom=group", "unknown key shape.nrom"),
        ("unet", "group", "is KEY=VALUE"),
        ("fullres", "preset=cpu", "that of fullres is fullres-paper"),
    ],
)
def test_a_bad_change_is_named(model, change, message):
    with pytest.raises(SkySieveError, match=message):
        load_recipe(model, dict([parse_change(change)]))
