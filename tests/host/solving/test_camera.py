"""Carrying a solution through a sequence."""

import numpy as np
import pytest
from skysieve.host.astrometry.earth import TURN_RATE
from skysieve.host.astrometry.poses import Pose
from skysieve.host.astrometry.wcs import NoWcs
from skysieve.host.io.headers.timing import Timing
from skysieve.host.solving import camera
from skysieve.host.solving.camera import CameraSolver, Shot
from skysieve.host.solving.solver import Hints
from support.true_skies import SHAPE, grid, misses, sky, true_wcs

CLOUD = np.random.default_rng(0).normal(500, 10, SHAPE).astype(np.uint16)


@pytest.fixture
def solves(monkeypatch):
    calls, solve = [], camera.solve
    monkeypatch.setattr(camera, "solve", lambda *given: calls.append(1) or solve(*given))
    return calls


def shot(pixels, seconds, pose=None, linked=True):
    return Shot(pixels, pixels, None, Timing(seconds, 0.1), None, linked, pose)


def fixed_camera(seconds):
    return true_wcs((83 + np.degrees(TURN_RATE * seconds), 20), 6)


def worst(solution, truth):
    return misses(solution.wcs.to_icrs(grid()), truth, grid()).max()


def test_video_is_solved_now_and_then_and_is_right_between_even_when_bumped(solves):
    solver = CameraSolver()
    for frame in range(24):
        truth = true_wcs((83 + 0.004 * frame + 0.2 * (frame > 12), 20), 6)
        assert worst(solver.solution(shot(sky(truth, seed=frame), frame / 5), Hints(6)), truth) < 0.5
    assert len(solves) == 3


def test_a_fixed_camera_is_carried_through_cloud_with_no_magnitudes():
    solver = CameraSolver()
    for seconds in (0, 20, 40):
        assert solver.solution(shot(sky(fixed_camera(seconds)), seconds), Hints(6)).zero_point
    carried = solver.solution(shot(CLOUD, 60), Hints(6))
    assert worst(carried, fixed_camera(60)) < 0.5 and not carried.zero_point


@pytest.mark.parametrize("linked", [True, False])
def test_nothing_is_carried_for_a_camera_that_may_have_moved(linked):
    solver = CameraSolver()
    solver.solution(shot(sky(fixed_camera(0)), 0, linked=linked), Hints(6))
    with pytest.raises(NoWcs):
        solver.solution(shot(CLOUD, 20, linked=linked), Hints(6))


def test_a_slew_is_solved_anew():
    solver = CameraSolver()
    for frame, place in enumerate([(83, 20), (83, 20), (300, 40), (300, 40)]):
        truth = true_wcs(place, 6)
        assert worst(solver.solution(shot(sky(truth, seed=frame), frame / 25), Hints(6)), truth) < 0.5


def test_cloudy_video_is_tried_ever_more_seldom(solves):
    solver = CameraSolver()
    for frame in range(200):
        with pytest.raises(NoWcs, match="too few"):
            solver.solution(shot(CLOUD, frame / 25), Hints())
    assert len(solves) < 10


def test_stars_too_faint_for_one_frame_are_solved_in_a_mean_of_several():
    solver, truth, solutions = CameraSolver(), true_wcs(), []
    for frame in range(20):
        clean, rng = sky(truth, stars=30, faintest=5000).astype(float), np.random.default_rng(frame)
        # All the stars are made alike, so that none is bright enough alone.
        pixels = ((clean - 500).clip(0, 400) / 40 + rng.normal(500, 10, SHAPE)).astype(np.uint16)
        try:
            solutions.append(solver.solution(shot(pixels, frame / 25, Pose()), Hints(12)))
        except NoWcs:
            assert not solutions
    assert (
        0 < len(solutions) < 20 and np.median(misses(solutions[-1].wcs.to_icrs(grid()), truth, grid())) < 0.5
    )
