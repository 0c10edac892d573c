"""The frames that teach both points and streaks."""

import json

import numpy as np
import pytest
from astropy.io import fits
from skysieve.host.detections import Detection
from skysieve.host.inference.settings import ConditionerSettings
from skysieve.scenes.labelled import read_set
from skysieve.scenes.labels import IGNORED, label_streaks
from skysieve.scenes.skies.examples import Shares, SkyExamples, example_of
from skysieve.scenes.skies.exposure import Exposure, Targets
from skysieve.scenes.skies.lenses import random_lens
from skysieve.scenes.skies.real import RealFrame, read_sets, real_exposure
from skysieve.scenes.skies.satellites import add_points, add_short_streaks, add_trails
from skysieve.scenes.trail_scoring import score_trails, trail_hits
from support.star_fields import Field

CONDITIONER = ConditionerSettings(slowness=6)
TRAIL = (40.0, 30.0, 250.0, 120.0)


def brightest_near(image, x, y):
    row, column = round(y), round(x)
    return image[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].max()


@pytest.mark.parametrize("add", [add_points, add_short_streaks, add_trails])
def test_a_target_has_light_where_its_label_is_and_about_as_much(add):
    ratios = []
    for seed in range(40):
        rng, light = np.random.default_rng(seed), np.zeros((200, 200), np.float32)
        targets = add(light, rng, 1, np.full_like(light, 3), random_lens(rng))
        rows = targets.points if add is add_points else targets.streaks
        for x1, y1, x2, y2, snr in rows[rows[:, 4] > 2, :5]:
            ratios.append(brightest_near(light, (x1 + x2) / 2, (y1 + y2) / 2) / (3 * snr))
    assert len(ratios) > 20 and np.median(ratios) == pytest.approx(1, abs=0.15)


def test_a_trail_in_links_is_labelled_as_the_whole_one_is():
    knots, length = np.linspace(TRAIL[:2], TRAIL[2:], 8), np.hypot(210, 90)
    before = np.linspace(0, length, 8)
    links = np.column_stack([knots[:-1], knots[1:], np.full(7, 9), before[:-1], length - before[1:]])
    whole = label_streaks(np.array([[*TRAIL, 9.0]]), 40, 8)
    assert whole[0].any() and np.abs(label_streaks(links, 40, 8).astype(int) - whole).max() <= 1


@pytest.mark.parametrize("shares", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)])
def test_each_kind_of_scene_is_seeded_and_teaches_what_it_can(shares):
    trailed, sidereal, referenced = shares
    kinds = Shares(trailed=trailed, sidereal=sidereal, referenced=referenced)
    examples = SkyExamples(count=4, seed=0, shares=kinds, conditioner=CONDITIONER)
    assert all(np.array_equal(*parts) for parts in zip(examples[0], examples[0], strict=True))
    for example in (examples[index] for index in range(4)):
        assert (example.streaks[0] > 0).any()
        assert (example.points[0] == IGNORED).all() == bool(sidereal)
        assert example.cells[-1].any() == bool(referenced)


def test_a_star_that_was_there_before_cancels_and_a_mover_does_not():
    frames = [Field(seed).points([(101, 61)], 30) for seed in range(5)]
    now = frames.pop().points([(301, 201)], 30).pixels()
    cells = example_of(
        Exposure(now, Targets(), earlier=tuple(each.pixels() for each in frames)), CONDITIONER
    ).cells
    assert abs(cells[3, 30, 50]) <= 2 and cells[4, 30, 50] > 20
    assert cells[3, 100, 150] > 20 and cells[4, 100, 150] <= 5


@pytest.mark.parametrize("seed", range(12))
def test_a_real_trails_label_turns_with_its_frame(seed):
    pixels = Field(shape=(200, 300)).lines(TRAIL, 300).pixels()
    exposure = real_exposure(
        RealFrame(pixels, np.array([[*TRAIL, 2.0]]), False), np.random.default_rng(seed), 512
    )
    (trail,) = exposure.loose_trails
    for x, y in np.linspace(trail[:2], trail[2:], 9)[1:-1]:
        assert exposure.pixels[round(y), round(x)] > 2500
    example = example_of(exposure, CONDITIONER)
    middle, end = (
        tuple((place[::-1] // 8).astype(int)) for place in ((trail[:2] + trail[2:]) / 2, trail[:2])
    )
    assert example.streaks[0][middle] > 0 and example.notable[middle] and example.streaks[0][end] == IGNORED


def test_labels_may_lie_beside_their_folder_and_some_frames_are_held_back(tmp_path):
    (tmp_path / "night").mkdir()
    entries = []
    for number in range(9):
        fits.writeto(tmp_path / "night" / f"{number}.fits", Field(number, (64, 64)).pixels())
        entries.append({"file": f"{number}.fits", "streaks": [{"x1": number, "y1": 1, "x2": 50, "y2": 9}]})
    (tmp_path / "night.json").write_text(json.dumps(entries))
    assert [frame.path for frame in read_set(tmp_path / "night.json")] == sorted(
        (tmp_path / "night").iterdir()
    )
    (night,) = read_sets([tmp_path / "night"])
    firsts = [[frame.targets[0, 0] for frame in part] for part in (night.training, night.validation)]
    assert firsts == [list(range(8)), [8]]


@pytest.mark.parametrize(
    ("ends", "width", "hits"),
    [
        ((0, 7, 41, -7), 0, True),
        ((0, 0, 39, 0), 0, False),
        ((70, 0, 400, 0), 0, False),
        ((0, 9, 100, 0), 0, False),
        ((0, 9, 100, 0), 20, True),
    ],
)
def test_a_streak_hits_a_trail_that_it_lies_on_and_covers(ends, width, hits):
    row, labels = Detection("streak", 0, 0, 0.9, *ends), np.array([[0, 0, 100, 0, width]], float)
    assert trail_hits([row, row, Detection("point", 50, 0, 0.5)], labels) == [hits, False, False]


def test_f1_counts_every_row_and_every_label():
    row, labels = (
        Detection("streak", 0, 0, 0.9, 0, 0, 90, 0),
        np.array([[0, 0, 100, 0, 0], [0, 50, 9, 90, 0.0]]),
    )
    figures = score_trails([[row], [row, row]], [labels, labels[:0]])
    assert figures == {"labels": 2, "rows": 3, "hits": 1, "f1": 0.4}
