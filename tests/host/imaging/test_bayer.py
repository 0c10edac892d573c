import numpy as np
import pytest
from skysieve.host.imaging.bayer import SITES, is_bayer
from skysieve.host.imaging.pixels import to_counts, to_grey
from skysieve.host.stages.models import open_finder
from support.frames import sky_with

POINTS = [(30, 20), (71, 50), (100, 77)]


def raw_colour(shape=(97, 129), gains=(0.7, 1, 1, 1.9)):
    """With a white balance, a tinted sky and vignetting."""
    rows, columns = np.indices(shape)
    light = sky_with(POINTS, shape=shape, snr=10) * (1 - 1e-3 * columns)
    return (light * np.reshape(gains, (2, 2))[rows % 2, columns % 2] + 2048).round().astype(np.uint16)


def test_every_site_gets_the_same_sky_and_noise():
    grey = to_grey(raw_colour())
    planes = [grey[row:96:2, column:128:2] for row, column in SITES]
    noises = [np.median(np.abs(np.diff(plane, axis=0))) for plane in planes]
    assert max(noises) < 1.15 * min(noises)
    assert np.ptp([plane.mean(axis=0) for plane in planes], axis=0).mean() < 0.6 * min(noises)


def test_faint_points_in_a_raw_colour_frame_are_found():
    (found,) = open_finder("fullres-lite").find_many([raw_colour()])
    assert sorted((round(point.x), round(point.y)) for point in found) == POINTS


def test_the_data_type_does_not_matter():
    assert np.array_equal(to_counts(raw_colour()), to_counts(raw_colour().astype(">f8")))


@pytest.mark.parametrize("seed", range(5))
def test_a_mono_frame_with_bands_is_left_alone(seed):
    rng = np.random.default_rng(seed)
    bands = rng.integers(200, size=(96, 1)) + np.arange(128) % 2 * 50
    frame = (sky_with(seed=seed) + bands).astype(np.uint16)
    assert not is_bayer(frame) and to_counts(frame) is frame
