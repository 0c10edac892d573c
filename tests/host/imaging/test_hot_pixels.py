from collections import Counter

import numpy as np
import pytest
from scipy.stats import poisson
from skysieve import Detector, SkySieveError
from skysieve.host.imaging.hot_pixels import Dark
from support.bundles import TINY_BOXES, tiny_s3od
from support.star_fields import Field

SHAPE = (96, 128)


def flawed(seed):
    """A patch of hot pixels that has the shape of a star."""
    return Field(seed, SHAPE, sigma=0.7).points([(30, 40)], 40)


@pytest.mark.parametrize(
    "dark", [flawed(1).pixels(), flawed(1).pixels() * 1e-4 - 3], ids=["counts", "scaled"]
)
def test_a_dark_frame_removes_what_the_shape_cannot(dark):
    frames = np.array([flawed(seed).points([(90, 50)]).pixels() for seed in range(2, 22)])
    before = frames.copy()
    with Detector("fullres-lite") as plain, Detector("fullres-lite", dark=dark) as repairing:
        without, repaired = (
            Counter(round(found.x) for some in each.detect_many(frames) for found in some)
            for each in (plain, repairing)
        )
    assert without[30] == without[90] == repaired[90] == 20
    # What is left of the patch counts among the false alarms, of which one is allowed in 512² pixels.
    assert repaired.total() - 20 <= poisson.ppf(0.99, frames.size / 512**2)
    assert (frames == before).all()


def test_an_object_on_a_hot_pixel_is_kept_and_measured():
    dark, field = Field(1, SHAPE), Field(0, SHAPE, sigma=1.5).points([(90, 50)], 30)
    drawn = field.light.sum()
    dark.light[50, 90] = 3000
    field.light[50, 90] += 9000
    with Detector("fullres-lite", dark=dark.pixels()) as detector:
        (found,) = detector.detect(field.pixels())
    assert found.flux == pytest.approx(drawn, rel=0.1)


@pytest.mark.parametrize("shape", [(5, 7), (600, 50)])
def test_only_hot_pixels_change_even_in_the_corners(shape):
    dark, image = np.full(shape, 100), np.full(shape, 500, np.uint16)
    for place in ((0, 0), (-1, -1), (2, 3), (2, 4)):
        dark[place], image[place] = 900, 4000
    image[3, 1] = 777
    expected = np.where(image == 4000, 500, image)
    assert (Dark(dark).repair(image) == expected).all()


def test_a_wrong_dark_frame_is_named():
    with pytest.raises(SkySieveError, match="it is 50x60, but the dark frame is 128x96"):
        Dark(flawed(0).pixels()).repair(np.zeros((60, 50)))
    with pytest.raises(SkySieveError, match=r"a dark frame is for the sky, and .* finds boxes"):
        Detector(tiny_s3od(TINY_BOXES), dark=np.zeros(SHAPE))
