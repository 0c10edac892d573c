from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skysieve.host.errors import SkySieveError
from skysieve.scenes.labels import HEAT_UNIT, IGNORED, OFFSET_UNIT, label_points
from skysieve.scenes.mixes import MIXES, paper
from skysieve.scenes.optics import draw_trails, gaussian_psf, peak_pixels, sigma_for_ensquared_energy
from skysieve.scenes.sensor import Sensor
from skysieve.scenes.simulator import simulate
from skysieve.scenes.trails import add_satellite_trails

QUIET = Sensor(dark_current=300, band_variance=0, row_share=0.5, hot_pixels=np.zeros(0))


def drawn(segment, sigma):
    image = np.zeros((64, 64), np.float32)
    draw_trails(image, np.array([segment], float), np.ones(1), gaussian_psf(sigma), faintest=1e-8)
    return image


@given(st.lists(st.floats(20, 44), min_size=4, max_size=4), st.floats(0.5, 2))
def test_a_trail_keeps_its_flux_its_midpoint_and_its_peak(segment, sigma):
    image = drawn(segment, sigma)
    rows, columns = np.indices(image.shape)
    assert image.sum() == pytest.approx(1, abs=1e-3)
    middle = np.add(segment[:2], segment[2:]) / 2
    assert [(image * columns).sum(), (image * rows).sum()] == pytest.approx(middle, abs=0.03)
    assert peak_pixels(np.array([segment]), gaussian_psf(sigma))[0] == pytest.approx(image.max(), rel=0.02)


@given(st.floats(0.05, 0.6))
def test_ensquared_energy_is_the_share_in_the_central_pixel(energy):
    assert drawn([30] * 4, sigma_for_ensquared_energy(energy))[30, 30] == pytest.approx(energy, rel=1e-3)


@pytest.mark.parametrize(
    "changes", [{}, {"band_variance": 400}, {"noise_blur": 0.3, "electrons_per_count": 7}]
)
def test_the_noise_read_out_is_the_noise_that_the_truth_assumes(changes):
    sensor = replace(QUIET, **changes)
    pixels = sensor.read_out(np.full((512, 512), 500, np.float32), np.random.default_rng(0))
    assert (pixels * float(sensor.electrons_per_count)).var() == pytest.approx(sensor.variance(500), rel=0.04)


def test_saturation_blooms_along_the_column():
    light = np.zeros((64, 64), np.float32)
    light[30, 20] = 11.5 * QUIET.full_well
    pixels = replace(QUIET, blooms=True).read_out(light, np.random.default_rng(0))
    assert np.argwhere(pixels == 65535).tolist() == [[row, 20] for row in range(25, 36)]


@pytest.mark.parametrize(
    ("mix", "task", "shortest", "longest"),
    [
        ("paper", "points", 1, 5),
        ("camera", "points", 0, 5),
        ("paper", "streaks", 20, 100),
        ("camera", "streaks", 5, 361),
        ("sidereal", "streaks", 5, 361),
    ],
)
def test_scenes_follow_their_seed_and_task(mix, task, shortest, longest):
    scene, again, other = (simulate(seed, mix=mix, task=task, width=300, height=200) for seed in (3, 3, 2))
    assert (scene.pixels.shape, scene.pixels.dtype) == ((200, 300), np.uint16)
    assert np.array_equal(scene.pixels, again.pixels) and np.array_equal(scene.targets, again.targets)
    assert not np.array_equal(scene.pixels, other.pixels)
    lengths = np.hypot(*(scene.targets[:, :2] - scene.targets[:, 2:4]).T)
    assert shortest <= lengths.min() and lengths.max() <= longest


@given(st.integers(0, 2**32), st.sampled_from(sorted(MIXES)), st.integers(16, 70), st.integers(16, 70))
def test_any_small_scene_has_finite_truth(seed, mix, width, height):
    assert np.isfinite(simulate(seed, mix=mix, width=width, height=height, crowding=20).targets).all()


def test_the_paper_mix_spans_the_papers_ranges():
    draws = [paper(np.random.default_rng(seed), (512, 512), "points", 1) for seed in range(150)]
    for values, low, high in [
        ([len(draw.star_fluxes) for draw in draws], 100, 1000),
        ([len(draw.target_fluxes) for draw in draws], 50, 200),
        ([len(draw.sensor.hot_pixels) for draw in draws], 10, 1000),
        ([draw.star_length for draw in draws], 10, 50),
        ([draw.sensor.band_variance for draw in draws], 10, 1000),
    ]:
        assert low <= min(values) < 1.3 * low and 0.8 * high < max(values) <= high


def test_labels_point_at_counted_targets_and_excuse_faint_ones():
    heat, dx, dy = label_points(np.array([[9, 5, 11.6, 4.4, 6], [24.5, 24.5, 24.5, 24.5, 1]]), 16, 2)
    assert (heat[2, 5], dx[2, 5] / OFFSET_UNIT, dy[2, 5] / OFFSET_UNIT) == (HEAT_UNIT, -0.2, 0.2)
    assert (heat[12, 12], heat[8, 8]) == (IGNORED, 0)


def test_an_unknown_task_is_named():
    with pytest.raises(SkySieveError, match="no task is named 'dots'; choose from points, streaks"):
        simulate(0, task="dots")


@pytest.mark.parametrize("seed", range(6))
def test_a_satellites_trail_is_where_and_as_bright_as_its_truth_says(seed):
    light = np.zeros((200, 300), np.float32)
    ((*ends, peak),) = add_satellite_trails(light, np.random.default_rng(seed), 1, 10, gaussian_psf(1.2))
    assert light.max() == pytest.approx(peak, rel=0.4)
    start, span = complex(*ends[:2]), complex(*ends[2:]) - complex(*ends[:2])
    rows, columns = np.nonzero(light > peak / 2)
    local = (columns + 1j * rows - start) / span * abs(span)
    assert np.abs(local - local.real.clip(0, abs(span))).max() < 8
    assert np.ptp(local.real) > 0.6 * abs(span)


@given(st.integers(0, 2**32), st.sampled_from(sorted(MIXES)), st.integers(16, 150), st.integers(16, 150))
@settings(max_examples=40)
def test_any_streak_scene_has_its_targets_midpoints_in_the_frame(seed, mix, width, height):
    targets = simulate(seed, mix=mix, task="streaks", width=width, height=height, crowding=9).targets
    middles = (targets[:, :2] + targets[:, 2:4]) / 2
    assert np.isfinite(targets).all() and ((middles >= -0.5) & (middles <= (width - 0.5, height - 0.5))).all()
