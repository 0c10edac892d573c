from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.errors import SkySieveError
from skysieve.models.blocks import Gate, ResidualAdd, StripMean
from skysieve.models.purpose import STREAKS
from skysieve.models.s3od import Network
from support.bundles import TINY_S3OD


def in_levels(operation):
    operation.in_levels = True
    return operation


def column(*values):
    return torch.tensor(values, dtype=torch.float32).view(1, 1, -1, 1)


def test_the_integer_forms_by_hand():
    assert in_levels(ResidualAdd())(column(3, 3, 3, 15), column(8, 0, 10, 15)).equal(column(3, 0, 5, 15))
    assert in_levels(Gate(2))(column(3, 15, 3, 15, 9), column(4, 15, 8)).equal(column(2, 8, 6, 15, 9))
    assert in_levels(StripMean(3))(column(1, 0, 0, 0, 0, 0, 15)).equal(column(21, 10, 146))
    assert in_levels(StripMean(1))(column(4)).equal(column(255))


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_a_strips_mean_never_looks_below_it(seed, rows):
    x = torch.rand(1, 2, 12, 4, generator=torch.Generator().manual_seed(seed)) / 2
    means = StripMean(rows)(x)
    for strip in range(means.shape[2]):
        torch.testing.assert_close(means[:, :, strip, 0], x[:, :, : (strip + 1) * rows].mean((2, 3)))


def test_attention_carries_the_top_of_a_tile_to_its_bottom():
    torch.manual_seed(0)
    codes = torch.randn(1, 4, 96, 16)
    changed = codes.clone()
    changed[:, :, :32] *= 4
    for attention, differs in ((("trunk",), True), (("branches",), True), ((), False)):
        network = Network(replace(TINY_S3OD, attention=attention, squeeze=16, neck=(16,)), STREAKS).eval()
        assert (network(codes)[:, :, -1] != network(changed)[:, :, -1]).any() == differs


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pools": (3,)}, "each pool must be 1 or 2"),
        ({"stem": (4, 4)}, "one entry a layer"),
        ({"branches": ((3,), ())}, "each branch"),
        ({"strip": 0}, "must be positive"),
        ({"attention": ("neck",)}, "attention can follow 'trunk' and 'branches'"),
    ],
)
def test_a_bad_shape_is_named(changes, message):
    with pytest.raises(SkySieveError, match=message):
        replace(TINY_S3OD, **changes)
