import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skysieve.host.detections import Detections
from skysieve.models.mask_decoding import points_of, streaks_of
from skysieve.models.mask_finder import MaskFinder
from skysieve.scenes.evaluation import match_frames
from skysieve.scenes.labels import IGNORED
from skysieve.scenes.masks import label_mask
from skysieve.scenes.scalings import SCALINGS, scaled
from skysieve.scenes.simulator import simulate
from support.backbones import narrow


@pytest.mark.parametrize(
    ("finds", "decode", "error"), [("points", points_of, 0.25), ("streaks", streaks_of, 1)]
)
def test_a_perfect_mask_decodes_to_its_targets_though_they_cross(finds, decode, error):
    targets = simulate(5, task=finds).targets
    mask = ndimage.gaussian_filter((label_mask(targets, 512, 2.0) == 1).astype(np.float32), 0.6)
    figures = match_frames([Detections(decode(mask))], [targets], finds).summary()
    assert figures["targets"] > 30 and figures["ap"] > 0.93 and figures["median_error_px_snr_5_up"] < error
    assert decode(np.zeros((7, 9), np.float32)) == []


def test_a_faint_target_is_ignored_but_hides_no_counted_one():
    mask = label_mask(np.array([[4.0, 8, 12, 8, 5], [8, 2, 8, 14, 1]]), 16, 2.0)
    assert (mask[8, 8], mask[7, 3], mask[3, 8], mask[5, 4]) == (1, 1, IGNORED, 0)


@given(st.integers(1, 200), st.integers(1, 200))
def test_tiles_are_put_back_where_they_came_from(height, width):
    recipe = narrow("fullres-paper", data__scaling="raw")
    finder = MaskFinder(torch.nn.Identity(), recipe, "points", torch.device("cpu"), 1)
    pixels = np.random.default_rng(0).integers(0, 6, (height, width), np.uint16)
    np.testing.assert_allclose(finder.mask(pixels), 1 / (1 + np.exp(-1.0 * pixels)), rtol=1e-6)


def test_the_seven_scalings():
    pixels = np.append(np.arange(100), 1050).astype(np.uint16)[None]  # quartiles 25, 50 and 75
    expected = {
        "raw": 1050,
        "mean-variance": (1050 - pixels.mean()) / pixels.std(),
        "sqrt": 1050**0.5,
        "log1p": np.log(1051),
        "percentiles": 1,
        "iqr": 5,
        "iqr-log": 5 + np.log(1 + 15),
    }
    assert {name: scaled(pixels, name)[0, -1] for name in SCALINGS} == pytest.approx(expected)
    assert scaled(pixels, "iqr-log")[0, 0] == -1
    assert all(np.isfinite(scaled(np.full((4, 4), 9, np.uint16), name)).all() for name in SCALINGS)


def test_the_bright_star_changes_nothing_else():
    plain, bright = (simulate(2, brightest_star_gain=gain).pixels.astype(int) for gain in (1, 1000))
    regions, count = ndimage.label(ndimage.binary_dilation(bright != plain, iterations=3))
    assert count == 1 and (regions > 0).mean() < 0.02
    assert (bright >= plain).all() and (bright - plain).max() > 30_000
