import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.errors import SkySieveError
from skysieve.host.imaging.rgb import resample, rescale, to_rgb

RGB = np.random.default_rng(0).integers(0, 200, (21, 30, 3), np.uint8)


@pytest.mark.parametrize(
    "image",
    [
        RGB.astype(np.uint16) * 257,
        (RGB.astype(np.uint16) * 257).astype(">u2"),
        np.rint(RGB * (4095 / 255)).astype(np.uint16),
        RGB.astype(np.int64),
        RGB.astype(np.float32),
        RGB / 255,
        np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)]),
        np.dstack([RGB, np.full(RGB.shape[:2], 65535)]),
    ],
)
def test_every_depth_gives_the_same_colours(image):
    before = image.copy()
    assert np.array_equal(to_rgb(image), RGB)
    assert np.array_equal(image, before)


@pytest.mark.parametrize("grey", [RGB[..., 0], RGB[..., :1], RGB[..., :2], RGB[..., 0] / 255])
def test_grey_fills_all_three_colours(grey):
    assert np.array_equal(to_rgb(grey), RGB[..., [0, 0, 0]])


def test_missing_pixels_are_black_and_leave_the_rest_alone():
    image = np.ma.masked_equal([[np.nan, np.inf, -9999, 9999, 0.2, 1.02]], 9999)
    assert to_rgb(image)[0, :, 0].tolist() == [0, 0, 0, 0, 51, 255]


@given(st.integers(4, 21), st.integers(4, 30))
def test_a_quarter_is_the_mean_of_each_block_whatever_the_size(height, width):
    image = RGB[:height, :width]
    means = [
        [image[top : top + 4, left : left + 4].mean((0, 1)) for left in range(0, width, 4)]
        for top in range(0, height, 4)
    ]
    assert np.abs(resample(image, 0.25) - np.array(means)).max() <= 0.5


@pytest.mark.parametrize("scale", [0.25, 1 / 3, 0.37, 0.8, 1.5, 2])
def test_a_far_corner_lands_where_it_should(scale):
    y, x = np.mgrid[:203, :301]
    blob = 250 * np.exp(-((x - 270.3) ** 2 + (y - 171.8) ** 2) / 72)
    light = resample(to_rgb(blob), scale)[..., 0].astype(float)
    centre = [(light * axis).sum() / light.sum() for axis in np.indices(light.shape)[::-1]]
    assert rescale(np.array(centre), 1 / scale) == pytest.approx([270.3, 171.8], abs=0.08)


@pytest.mark.parametrize(("scale", "message"), [(0.01, "leaves nothing of a 30x21"), (1e6, "from 1 to 268,")])
def test_an_absurd_scale_is_refused(scale, message):
    with pytest.raises(SkySieveError, match=message):
        resample(RGB, scale)
