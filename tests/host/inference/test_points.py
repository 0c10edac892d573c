from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.inference.decode.points import MERGE_DISTANCE, merge_points
from skysieve.host.inference.events import EVENT, logit_threshold, read_events
from skysieve.host.inference.reference.picker import pick
from skysieve.host.inference.settings import PickerSettings

PICKER = PickerSettings(scales=(0.03, 0.01, 0.02), offsets=(-5.0, 0.0, 0.5), default_threshold=0.5)
seeds = st.integers(0, 2**32)


def events_with(logits):
    events = np.zeros(len(logits), EVENT)
    events["values"][:, 0] = logits
    return events


@given(seeds, st.integers(1, 9), st.integers(1, 9))
def test_picking_finds_just_the_first_of_each_local_maximum(seed, rows, columns):
    outputs = np.random.default_rng(seed).integers(-2, 3, (3, rows, columns))
    ranks = outputs[0] * 100 - np.arange(rows * columns).reshape(rows, columns)
    expected = [
        (row, column, *outputs[:, row, column], 0, 0, 0)
        for row, column in np.argwhere(outputs[0] >= 0)
        if ranks[row, column] == ranks[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].max()
    ]
    assert [(e["row"], e["column"], *e["values"]) for e in pick(outputs, 0, PICKER).events] == expected


def test_an_overflow_keeps_the_first_events_and_counts_all():
    outputs = np.zeros((3, 8, 8), int)
    outputs[0, ::2, ::2] = 9
    result = pick(outputs, 1, replace(PICKER, max_events=5))
    assert (result.found, result.events["row"].tolist()) == (16, [0, 0, 0, 0, 2])


def test_an_event_is_placed_from_its_cell_centre():
    events = np.array([(40000, 7, (0, 30, -50, 0, 0, 0))], EVENT)
    x, y, score, (dx, dy) = read_events(events, PICKER, 2)
    assert np.ravel([x + dx, y + dy, score]) == pytest.approx([80000.8, 14.0, 1 / (1 + np.exp(5))])


@given(st.floats(0.001, 0.999))
def test_the_integer_threshold_passes_exactly_the_scores_that_reach_it(score):
    level = logit_threshold(PICKER, score)
    below, at = read_events(events_with([level - 1, level]), PICKER, 1)[2]
    assert below < score <= at + 1e-12


@given(seeds, st.integers(0, 60))
def test_merging_drops_just_the_points_near_a_better_one(seed, count):
    points = np.random.default_rng(seed).uniform(0, (20, 20, 1), (count, 3))
    expected = [
        point.tolist()
        for point in points[np.argsort(-points[:, 2])]
        if not ((np.hypot(*(points - point)[:, :2].T) < MERGE_DISTANCE) & (points[:, 2] > point[2])).any()
    ]
    assert merge_points(points).tolist() == expected
