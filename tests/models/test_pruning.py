import pytest
import torch
from skysieve.models.pruning import Pruner
from torch import nn


@pytest.mark.parametrize(("quantised", "left"), [(False, [0, 2, 1]), (True, [6, 2, 0])])
def test_a_clipped_weight_is_not_taken_for_a_harmless_one(quantised, left):
    network = nn.ModuleDict({"body": nn.Conv2d(3, 1, 1), "head": nn.Conv2d(1, 1, 1)})
    weight, optimizer = network.body.weight, torch.optim.AdamW(network.parameters())
    weight.data = torch.tensor([6.0, 2, 1]).view_as(weight)
    optimizer.state[weight]["exp_avg_sq"] = torch.tensor([0.0, 1, 1]).view_as(weight)
    Pruner(network, 2, quantised=quantised).after_step(70, 100, optimizer)
    assert weight.flatten().tolist() == left
