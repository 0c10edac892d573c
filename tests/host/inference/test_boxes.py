import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.decode.boxes import box_detections, merge_votes, overlaps
from skysieve.host.stages.models import open_finder


def random_votes(seed, count, side):
    rng = np.random.default_rng(seed)
    places, sides = rng.uniform(-10, side, (count, 2)), np.exp(rng.uniform(1, 4, (count, 2)))
    return np.column_stack([places, rng.random(count), sides, rng.integers(2, size=count)])


@given(st.integers(0, 1000), st.integers(0, 150))
def test_the_votes_kept_are_those_that_comparing_all_pairs_keeps(seed, count):
    votes = random_votes(seed, count, 60)
    edges = np.hstack([votes[:, :2] - votes[:, 3:5] / 2, votes[:, :2] + votes[:, 3:5] / 2])
    inside = (np.abs(votes[:, None, :2] - votes[:, :2]) < votes[:, None, 3:5] / 2).all(2)
    covered = (inside & (overlaps(edges[:, None], edges) > 0.35) & (votes[:, 2:3] > votes[:, 2])).any(0)
    assert merge_votes(votes)[:, 2].tolist() == sorted(votes[~covered, 2], reverse=True)


@given(st.integers(0, 1000), st.floats(0.05, 0.9))
def test_a_threshold_only_cuts_the_list(seed, threshold):
    votes = random_votes(seed, 150, 60)
    deep = box_detections(votes, "ab", (60, 60), 1, 0)
    shallow = box_detections(votes[votes[:, 2] >= threshold / 2], "ab", (60, 60), 1, threshold)
    assert shallow == [box for box in deep if box.score >= threshold]


def test_touching_tanks_stay_apart_and_each_takes_its_voters_mean():
    votes = [[x + shift, 20, 0.8, 7, 7, 0] for x in (10, 17, 24) for shift in (-0.5, 0.5)]
    assert merge_votes(np.array(votes))[:, 0].tolist() == [10, 17, 24]


def test_boxes_come_back_in_the_files_pixels_and_within_it():
    votes = np.array([[10, 5, 0.9, 4, 2, 1], [24, 5, 0.8, 6, 2, 0], [28, 20, 0.7, 4, 2, 0]])
    first, cut = box_detections(votes, ("airplane", "ship"), (101, 99), 0.25, 0.5)
    assert (first.kind, first.x, first.y) == ("ship", 41.5, 21.5)
    assert (first.x1, first.y1, first.x2, first.y2) == (33.5, 17.5, 49.5, 25.5)
    assert (cut.x1, cut.x, cut.x2) == (85.5, 92, 98.5)


def test_memory_grows_as_the_votes_do():
    peaks = []
    for side in (300, 1200):
        votes = random_votes(0, side**2 // 64, side)
        tracemalloc.start()
        merge_votes(votes)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 24 * peaks[0]


@pytest.mark.parametrize(
    ("model", "scale", "message"),
    [
        ("fullres-lite", 0.5, "only a model that finds boxes takes a scale"),
        *(("s3od", scale, "scale must be a positive number") for scale in (0, -1, np.nan, np.inf)),
    ],
)
def test_a_scale_that_cannot_apply_is_refused(model, scale, message):
    with pytest.raises(SkySieveError, match=message):
        open_finder(model, scale=scale)
