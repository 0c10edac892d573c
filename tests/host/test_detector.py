"""The shipped model through the public interface."""

from dataclasses import replace

import numpy as np
import pytest
from skysieve import Detector, SkySieveError
from skysieve.host.inference.bundle import Bundle
from skysieve.host.inference.tiling import place_tiles
from skysieve.scenes.evaluation import DEEP_THRESHOLD, match_frames
from skysieve.scenes.simulator import simulate
from support.frames import sky_with


@pytest.fixture(scope="module")
def detector():
    with Detector("fullres-lite", threshold=0.9, stars="trails") as opened:
        yield opened


def assert_finds_just(detections, points, within):
    found = np.array([(detection.x, detection.y) for detection in detections]).reshape(-1, 2)
    distances = np.linalg.norm(found[:, None] - np.array(points), axis=2)
    assert (distances < within).sum(axis=0).tolist() == [1] * len(points)
    assert len(found) == len(points)


def test_x_is_the_column_and_positions_are_finer_than_a_pixel(detector):
    points = [(100.5, 20.25), (30.0, 70.75), (61.3, 44.0)]
    assert_finds_just(detector.detect(sky_with(points, snr=30)), points, within=0.4)


@pytest.mark.parametrize("shape", [(1100, 700), (513, 1025), (301, 203)])
def test_nothing_is_lost_or_doubled_at_seams_edges_and_corners(detector, shape):
    placements = place_tiles(shape, Bundle.load("fullres-lite").tile)
    seams_x = {(p.across.low + 2.5) for p in placements if p.across.start}
    seams_y = {(p.down.low + 2.5) for p in placements if p.down.start}
    for shift in (-2.5, -0.4, 0, 0.6, 2.5):
        xs = [2, 100, shape[1] - 3, *(x + shift for x in seams_x)]
        ys = [2, 100, shape[0] - 3, *(y + shift for y in seams_y)]
        points = [(x, y) for x in xs for y in ys]
        assert_finds_just(detector.detect(sky_with(points, shape=shape, snr=15)), points, within=1.5)


def test_an_object_on_the_outermost_pixel_is_seen_once_at_a_deep_threshold():
    points = [(0, 40), (127, 60), (50, 0), (80, 95)]
    with Detector("fullres-lite", threshold=DEEP_THRESHOLD, stars="trails") as detector:
        found = np.array([(d.x, d.y) for d in detector.detect(sky_with(points, snr=15))])
    assert (np.linalg.norm(found[:, None] - points, axis=2) < 3).sum(axis=0).tolist() == [1, 1, 1, 1]


def test_tiling_costs_at_most_a_hundredth_of_average_precision():
    scenes = [simulate(seed, width=1216, height=1216) for seed in range(8)]
    scores = []
    for bundle in (Bundle.load("fullres-lite"), Bundle.load("fullres-lite").with_tile(1216, 1216)):
        with Detector(bundle, threshold=DEEP_THRESHOLD) as detector:
            found = detector.detect_many(scene.pixels for scene in scenes)
            matches = match_frames(found, [scene.targets for scene in scenes], "points")
        scores.append(matches.average_precision())
    tiled, whole = scores
    assert whole > 0.7 and tiled >= whole - 0.01


@pytest.mark.parametrize("value", [0, 1000, 65535, np.nan])
@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (600, 530)])
def test_a_featureless_frame_has_no_objects(value, shape):
    with Detector() as detector:
        assert detector.detect(np.full(shape, value)) == []


def test_many_frames_give_what_each_gives_alone(detector):
    frames = [
        sky_with([(20 + i, 30)], shape=shape) for i, shape in enumerate([(64, 600), (64, 64), (600, 600)])
    ]
    assert list(detector.detect_many(frames)) == [detector.detect(frame) for frame in frames]


def test_an_overflow_is_counted():
    bundle = Bundle.load("fullres-lite")
    with Detector(replace(bundle, picker=replace(bundle.picker, max_events=2)), threshold=0.9) as detector:
        detections = detector.detect(sky_with([(20, 20), (50, 40), (80, 60), (110, 80)], snr=30))
    assert (len(detections), detections.dropped >= 2) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 50}, "from 0 to 1, not 50"),
        ({"engine": "gpu"}, "'gpu'; choose from cpu, fpga, rtl"),
        ({"stars": "streaks"}, "must be 'points' or 'trails', not 'streaks'"),
        ({"dark": np.zeros(5)}, "the dark frame: a frame must be rows by columns"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(SkySieveError, match=message):
        Detector(**options)
