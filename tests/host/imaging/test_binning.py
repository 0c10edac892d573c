"""Frames whose stars are too wide for the networks."""

import numpy as np
import pytest
from skysieve import Detector
from skysieve.host.detections import Detection, Kind
from skysieve.host.imaging.binning import bin_factor, binned_counts, unbinned
from support.goals import unmet
from support.star_fields import Field


def test_only_wide_stars_are_binned():
    assert [bin_factor(fwhm) for fwhm in (None, 1, 5, 8, 15)] == [1, 1, 1, 2, 4]


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_a_bin_goes_back_to_the_middle_of_its_pixels(factor):
    pixels = np.zeros((50, 61), np.uint16)
    pixels[3 * factor : 4 * factor, 5 * factor : 6 * factor] = 65535
    binned = binned_counts(pixels, factor)
    assert np.argwhere(binned).tolist() == [[3, 5]] and binned.max() == 65535
    found = unbinned(Detection(Kind.POINT, 5, 3, 1), factor)
    assert (found.y, found.x, found.x1) == (*np.argwhere(pixels).mean(axis=0), None)


@pytest.mark.parametrize(
    "model", ["fullres-lite", pytest.param(None, marks=unmet("it lies on a star's trail, and is missed"))]
)
def test_a_wide_point_among_wide_trails_is_found_in_place(model):
    pixels = Field(1, sigma=5).stars(25, 60).points([(250.3, 390.6)], 30).pixels()
    with Detector(model) as detector:
        (found,) = detector.detect(pixels)
    assert found.kind == "point" and abs(complex(found.x - 250.3, found.y - 390.6)) < 1.5
