"""What is listed with no model named, and with a point model among point stars."""

import json

import numpy as np
import pytest
from skysieve import Detector
from skysieve.host.astrometry.tracking_mode import count_stars
from skysieve.host.imaging.bands import are_bands
from skysieve.host.imaging.overlaps import resolve_overlaps
from skysieve.host.io import read_frames
from skysieve.host.stages.models import open_finder
from skysieve.scenes.evaluation import DEEP_THRESHOLD, match_frames
from skysieve.scenes.labelled import read_set
from support.goals import unmet
from support.star_fields import Field

POINTS = [(60.0, 200.0), (200.0, 210.0)]
STREAK = (150, 20, 90, 120)


def field(star_length, **options):
    return Field(3, shape=(256, 256), **options).stars(40, star_length).points(POINTS).lines(STREAK, 12)


def listed(detections):
    return sorted((found.kind, round(found.x / 10), round(found.y / 10)) for found in detections)


@pytest.fixture(scope="module")
def default():
    with Detector() as detector:
        yield detector


@pytest.fixture(scope="module")
def named():
    with Detector("fullres-lite") as detector:
        yield detector


def test_among_trails_both_kinds_are_listed(default):
    found = default.detect(field(20).pixels())
    assert listed(found) == [("point", 6, 20), ("point", 20, 21), ("streak", 12, 7)]
    assert found.stars == "trails" and found == sorted(found, key=lambda row: -row.score)


def test_among_points_only_streaks_are_listed(default):
    found = default.detect(field(0).pixels())
    assert (found.stars, listed(found)) == ("points", [("streak", 12, 7)])


def test_a_named_point_model_says_why_it_lists_nothing(named):
    found = named.detect(field(0).pixels())
    assert found == [] and found.notes[0].startswith("the stars are points, so no point is listed")


def test_a_named_streak_model_needs_no_judgement():
    with Detector("s3od-streaks") as detector:
        found = detector.detect(field(0).pixels())
    assert (found.stars, found.notes, listed(found)) == (None, [], [("streak", 12, 7)])


def test_the_judgement_can_be_overridden():
    with Detector(stars="points") as detector:
        assert listed(detector.detect(field(20).pixels())) == [("streak", 12, 7)]
    with Detector("fullres-lite", stars="points") as detector:
        assert "the stars are points" in detector.detect(field(20).pixels()).notes[0]
    with Detector(stars="trails") as detector:
        assert len(detector.detect(field(0).pixels())) > 20


def test_a_lone_point_in_a_starless_frame_is_listed(default):
    found = default.detect(Field(shape=(128, 128)).points([(60, 40)]).pixels())
    assert listed(found) == [("point", 6, 4)] and "too few stars" in found.notes[0]


def test_stars_that_only_the_model_sees_are_not_listed(default):
    """A large frame is only sampled, and here all the stars lie between the samples."""
    pixels = Field(shape=(64, 4000)).points([(x, 30) for x in range(1000, 1600, 50)]).pixels()
    assert count_stars(pixels).mode is None
    found = default.detect(pixels)
    assert (found, found.stars) == ([], "points")


@pytest.mark.parametrize("length", [5, 6, 7, 8, 9])
def test_stars_between_points_and_trails_are_not_listed(named, length):
    assert len(named.detect(Field(7, sigma=1.3).stars(400, length).pixels())) <= 4


def test_each_frame_of_a_mixed_run_is_judged_alone(default):
    frames = [field(length).pixels() for length in (20, 0, 0, 20)]
    together = list(default.detect_many(frames))
    assert [found.stars for found in together] == ["trails", "points", "points", "trails"]
    assert together == [default.detect(frame) for frame in frames]


def test_the_flashes_of_a_streak_are_not_points(default, named):
    beads = np.linspace((30, 230), (230, 190), 12)
    pixels = Field(3, shape=(256, 256)).stars(40, 20).lines(beads[[0, -1]], 8).points(beads, 25).pixels()
    assert len(named.detect(pixels)) > 3
    assert [found.kind for found in default.detect(pixels)] == ["streak"]


@pytest.mark.parametrize(
    ("length", "streak_score", "sure", "kept"),
    [
        (50, 0.8, True, [True, False, True]),
        (50, 0.5, False, [False, True, True]),
        (8, 0.8, True, [False, True, True]),
        (8, 0.95, True, [True, False, True]),
    ],
)
def test_a_point_on_a_streak_leaves_one_of_them(length, streak_score, sure, kept):
    segments = np.array([[0, length], [4 + 1j] * 2, [4 + 9j] * 2])
    scores, sures = np.array([streak_score, 0.9, 0.9]), np.array([sure, True, True])
    assert resolve_overlaps(segments, np.full(3, 1.5), scores, sures).tolist() == kept


def real_frames(exams, folder):
    for entry in json.loads((exams / "sky" / "labels.json").read_text()):
        if entry["file"].startswith(folder):
            yield entry, next(read_frames(exams / "sky" / entry["file"])).image


def test_real_fields_with_no_satellite(exams, default, named):
    for detector in (default, named):
        rows = [len(detector.detect(image)) for _, image in real_frames(exams, "empty")]
        assert len(rows) == 7 and np.median(rows) <= 1 and max(rows) <= 10


@pytest.mark.parametrize("which", ["named", pytest.param("default", marks=unmet("it finds 5 of the 7"))])
def test_real_points_are_still_found(exams, request, which):
    misses, detector = [], request.getfixturevalue(which)
    for entry, image in real_frames(exams, "points"):
        found = [complex(row.x, row.y) for row in detector.detect(image) if row.kind == "point"]
        for point in filter(lambda point: point["visible"], entry["points"]):
            misses.append(min(abs(complex(point["x"], point["y"]) - place) for place in found))
    assert len(misses) == 7 and max(misses) <= 3


def test_real_streaks_are_still_found(exams, default):
    misses = []
    for entry, image in real_frames(exams, "streaks"):
        found = [complex(row.x, row.y) for row in default.detect(image) if row.kind == "streak"]
        for streak in entry["streaks"]:
            middle = complex(streak["x1"] + streak["x2"], streak["y1"] + streak["y2"]) / 2
            misses.append(min((abs(middle - place) for place in found), default=np.inf))
    assert len(misses) == 5 and max(misses) <= 15


def test_judging_costs_no_precision_on_crowds_of_targets(exams):
    frames = read_set(exams / "scenes" / "points")
    images = [next(read_frames(frame.path)).pixels for frame in frames]

    def precision(results):
        points = (found.with_only(row for row in found if row.kind == "point") for found in results)
        return match_frames(points, [frame.targets for frame in frames], "points").average_precision()

    alone = precision(open_finder("fullres-lite", threshold=DEEP_THRESHOLD).find_many(images))
    with Detector("fullres-lite", threshold=DEEP_THRESHOLD) as detector:
        assert precision(detector.detect_many(images)) == alone
    alone = precision(open_finder(None, threshold=DEEP_THRESHOLD).find_many(images))
    with Detector(threshold=DEEP_THRESHOLD) as detector:  # false streaks take the points on them
        assert precision(detector.detect_many(images)) >= alone - 0.01


@pytest.mark.parametrize("turned", [False, True], ids=["rows", "columns"])
def test_bands_are_not_streaks_but_trails_along_them_are(default, turned):
    for sigmas in (2, 4, 8):
        pixels = Field(3).stars(200).bands(sigmas).pixels()
        with Detector("s3od-streaks", threshold=0.5) as detector:
            found = detector.detect(pixels.T if turned else pixels)
        assert all(min(abs(row.x1 - row.x2), abs(row.y1 - row.y2)) > 3 for row in found)
    pixels = Field(3).stars(200).bands(1).lines((100, 300, 400, 300), 80).pixels()
    found = default.detect(pixels.T if turned else pixels)
    assert listed(found) == [("streak", 30, 25) if turned else ("streak", 25, 30)]


@pytest.mark.parametrize(
    "draw",
    [
        lambda field: field.lines((20, 60, 60, 62), 2.5),
        lambda field: field.points(np.linspace((20, 60), (60, 62), 4), 30),
    ],
    ids=["faint", "flashing"],
)
def test_a_trail_along_a_row_of_a_clean_frame_is_no_band(draw):
    pixels = draw(Field(shape=(128, 128)).stars(15).vignetting(3)).pixels()
    segments = np.array([[20 + 60j, 60 + 62j], [20 + 90j, 60 + 90j], [20 + 90j, 60 + 120j], [9 + 9j] * 2])
    assert are_bands(pixels, segments).tolist() == [False, True, False, False]


def test_the_glow_beside_an_unlit_border_is_no_streak():
    pixels = Field(shape=(128, 200)).lines([(12, 0, 12, 127), (100, 0, 100, 127)], 60).vignetting(9).pixels()
    pixels[:, :8] //= 4
    segments = np.array([[12, 12 + 127j], [100, 100 + 127j]])
    assert are_bands(pixels, segments).tolist() == [True, False]


def test_a_few_points_beside_a_long_streak_are_stars(default):
    sparse = Field(shape=(256, 256)).points(POINTS)
    assert [kind for kind, *_ in listed(default.detect(sparse.pixels()))] == ["point"] * 2
    assert [kind for kind, *_ in listed(default.detect(sparse.lines((20, 0, 250, 140), 20).pixels()))] == [
        "streak"
    ]
