"""Each row's errors, against its true miss, and trails that flash."""

import numpy as np
import pytest
from skysieve import Detector
from skysieve.host.imaging.trail_fit import fit_trails
from skysieve.scenes.position_errors import position_errors
from support.star_fields import NOISE, Field


@pytest.mark.parametrize("task", ["points", "streaks"])
def test_the_stated_errors_hold_the_true_misses(task):
    misses, errors = position_errors(task, frames=60, seed=1)
    ratios = misses / errors
    assert len(ratios) > 100
    # Gaussian errors would give 0.67 and 95%.
    assert ((np.median(ratios, axis=0) > 0.35) & (np.median(ratios, axis=0) < 0.8)).all()
    assert ((ratios < 2).mean(axis=0) > 0.88).all()


def trail(light_along, seed=0, angle=0.5):
    """Among point stars, with its middle at 320, 320. `light_along` is in sigmas, by distance from there."""
    field, (y, x) = Field(seed, (640, 640), 1.3).stars(100), np.indices((640, 640)) - 320
    local = (x + 1j * y) * np.exp(-1j * angle)
    field.light += NOISE * light_along(local.real) * np.exp(-0.5 * (local.imag / 1.3) ** 2)
    return field.pixels()


@pytest.fixture(scope="module")
def detector():
    with Detector() as detector:
        yield detector


@pytest.mark.parametrize("phase", [0, 17, 60])
@pytest.mark.parametrize("period", [150, 200, 300])
def test_a_flashing_trail_is_one_row_whose_error_holds_its_true_middle(detector, period, phase):
    (found,) = detector.detect(
        trail(lambda u: 20 * np.cos(np.pi * (u + phase) / period) ** 4 * (abs(u) < 200))
    )
    assert np.hypot(found.x - 320, found.y - 320) < 2 * found.along_error < period / 2
    assert found.across_error < 0.5


def test_a_steady_trail_has_a_small_error_and_one_that_fades_a_large_one(detector):
    (steady,) = detector.detect(trail(lambda u: 20 * (abs(u) < 200)))
    assert np.hypot(steady.x - 320, steady.y - 320) < 1 and steady.along_error < 1.5
    (fading,) = detector.detect(trail(lambda u: 20 / (1 + np.exp((u - 100) / 20)) * (abs(u) < 200)))
    assert 10 < np.hypot(fading.x - 320, fading.y - 320) < 2 * fading.along_error


def test_a_flashing_trail_that_may_leave_the_frame_has_no_known_middle(detector):
    (found,) = detector.detect(trail(lambda u: 20 * np.cos(np.pi * u / 280) ** 4, angle=0.2))
    assert found.cut and found.along_error is None


def test_trails_side_by_side_stay_apart(detector):
    pixels = Field(0).stars(80).lines([(40, 100, 160, 148), (330, 222, 450, 270)], 20).pixels()
    assert sorted(round(found.x) for found in detector.detect(pixels)) == pytest.approx([100, 390], abs=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 65535])
def test_a_line_with_no_light_on_it_keeps_its_ends(level):
    ends = np.array([[20 + 3j, 21 + 120j]])
    trails = fit_trails(np.full((128, 128), level, np.uint16), ends, np.zeros(1, bool))
    assert (trails.ends == ends).all() and trails.height[0] == 0
