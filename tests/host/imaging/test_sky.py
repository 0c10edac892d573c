import numpy as np
import pytest
from skysieve.host.imaging.sky import estimate_sky


@pytest.mark.parametrize("clip", [True, False])
def test_it_measures_gaussian_noise_around_missing_pixels(clip):
    samples = np.random.default_rng(0).normal(100, 5, (8, 4000))
    samples[:, ::3] = np.nan
    level, noise = estimate_sky(samples, clip=clip)
    assert level == pytest.approx(100, abs=0.5)
    assert noise == pytest.approx(5, rel=0.12)


def test_a_crowd_of_stars_does_not_hide_the_noise():
    samples = np.random.default_rng(1).normal(100, 5, 10_000)
    samples[:3500] += 1000
    assert estimate_sky(samples, clip=False)[1] < 1.5 * 5
