import gc
import weakref
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve import Detection, Detections
from skysieve.host.astrometry.shifts import star_map, star_shift
from skysieve.host.tracking import tracklets
from skysieve.host.tracking.linker import Linker
from skysieve.scenes.linking import linking_gain
from skysieve.scenes.sequences import MOUNTS, simulate_sequence
from support.star_fields import Field

BLANK = np.zeros((512, 512), np.uint16)
TIMES = [0, 1, 2.5, 3, 5, 6.2, 7, 9]
JOLTS = [0, 25 - 10j, -30 + 8j, 12 + 31j, -6 - 22j]


def point(place, confident=False, snr=5.0):
    return Detection(
        "point", place.real, place.imag, 0.95 if confident else 0.5, snr=snr, confident=confident
    )


def streak(middle, span, confident=False):
    start, end = middle - span / 2, middle + span / 2
    ends = (start.real, start.imag, end.real, end.imag)
    return Detection(
        "streak", middle.real, middle.imag, 0.9 if confident else 0.5, *ends, confident=confident
    )


def link(frames, times=TIMES, images=None, linker=None, flagged=False):
    linker, settled = linker or Linker(), []
    for key, (rows, time) in enumerate(zip(frames, times, strict=False)):
        settled += linker.add(key, time, BLANK if images is None else images[key], Detections(rows))
    settled += linker.finish()
    assert [key for key, _ in settled] == list(range(len(frames)))
    assert [len(found) for _, found in settled] == list(map(len, frames))  # it deletes nothing
    return [[row for row in found if flagged or not row.flags] for _, found in settled]


def numbers(frames):
    return [[row.track for row in found] for found in frames]


def star_views(offsets, shape=(256, 256), length=20):
    """The same stars in fresh noise, moved by each offset."""
    field = Field(5, (shape[0] + 200, shape[1] + 200)).stars(
        (shape[0] + 200) * (shape[1] + 200) // 1500, length
    )
    corners = [(100 - round(offset.imag), 100 - round(offset.real)) for offset in map(complex, offsets)]
    return [field.pixels()[top : top + shape[0], left : left + shape[1]] for top, left in corners]


@pytest.mark.parametrize("times", [TIMES, [None] * 8, [3] * 8], ids=["uneven", "none", "repeated"])
def test_steady_movers_keep_one_number_each_and_strays_go(times):
    rng, steps = np.random.default_rng(0), TIMES if times is TIMES else range(8)
    frames = [
        [
            point(50 + 60j + (9 + 4j) * step),
            point(130 + 60j - (9 - 4j) * step),
            point(rng.uniform(0, 511, 2) @ [1, 1j]),
        ]
        for step in steps
    ]
    assert numbers(link(frames, times)) == [[1, 2]] * 8


def test_a_track_outlives_a_missed_frame():
    frames = [[] if time == 3 else [point(50 + 60j + 5 * time)] for time in TIMES]
    assert numbers(link(frames)) == [[1], [1], [1], [], [1], [1], [1], [1]]


def test_what_has_no_track_stays_only_if_it_is_plain():
    lone = [point(9 + 9j, True, snr=30), streak(99 + 9j, 40, True), point(9 + 99j, True), point(99 + 99j)]
    assert link([[], lone, []])[1] == lone[:2]
    # Two frames can confirm nothing, so they lose nothing that single frames would list.
    assert link([[], lone])[1] == lone[:3]


def test_a_geostationary_object_is_kept_all_night_and_a_hot_pixel_is_not():
    images = []
    for seed in range(30):
        field = Field(seed, (64, 64), sigma=0.5).points([(20, 20)], 6)
        field.light[40, 40] += 80
        images.append(field.pixels())
    for confident in (False, True):
        found = link(
            [[point(20 + 20j, confident), point(40 + 40j, confident, snr=20)]] * 30, range(30), images
        )
        assert [[(row.x, row.track) for row in rows] for rows in found] == [[(20, 1)]] * 30


def test_what_is_in_no_track_is_flagged_with_the_reason():
    images = [Field(seed, (64, 64)).pixels() for seed in range(4)]
    for image in images:
        image[40, 40] += 200
    frames = [[point(40 + 40j, True, snr=20), streak(20 + 20j, 30j)] for _ in images]
    frames[1].append(point(5 + 50j))
    assert [row.flags for row in link(frames, images=images, flagged=True)[1]] == [
        ("hot-pixel",),
        ("stationary",),
        ("unconfirmed",),
    ]


def test_the_stars_undo_a_mount_that_moves():
    frames = [[point(100 + 100j + 4 * time + jolt)] for time, jolt in zip(TIMES, JOLTS, strict=False)]
    assert numbers(link(frames, images=star_views(JOLTS))) == [[1]] * 5
    assert numbers(link(frames)) == [[]] * 5


def test_with_no_stars_a_formation_undoes_it():
    frames = [
        [point(99 + 99j + jolt, True), point(300 + jolt + 200j, True), point(200 + 400j + jolt)]
        for jolt in JOLTS
    ]
    assert numbers(link(frames)) == [[1, 2, 3]] * 5


def test_a_bright_object_links_through_jitter_with_nothing_to_go_by():
    frames = [
        [point(200 + 200j + 30 * time + jolt / 6, True)] for time, jolt in zip(TIMES, JOLTS, strict=False)
    ]
    assert numbers(link(frames)) == [[1]] * 5


def test_what_drifts_with_the_stars_is_a_star():
    drifts = [round(12 * time) + 0j for time in TIMES[:5]]
    frames = [[point(60 + 60j + drift), point(60 + 160j - drift / 3)] for drift in drifts]
    assert [[row.y for row in found] for found in link(frames, images=star_views(drifts))] == [[160]] * 5


def test_streaks_link_though_their_middles_slip_along_them():
    slips = [0, 5, -6, 4, 0]
    frames = [
        [
            streak(40 + 100j + 80 * time + slip, 50 * (-1) ** slip),
            streak(40 + 300j + 80 * time, 50 * 1j ** (time / 2)),
        ]
        for time, slip in zip(TIMES, slips, strict=False)
    ]
    assert [[(row.y, row.track) for row in found] for found in link(frames)] == [[(100, 1)]] * 5


def test_a_streak_that_never_moves_is_no_track():
    assert numbers(link([[streak(99 + 99j, 60j, True), streak(300 + 99j, 60j)]] * 5)) == [[None]] * 5


def test_a_new_sequence_starts_where_time_goes_back_or_the_size_changes():
    frames = [[point(50 + 50j + 3 * step)] for step in range(6)]
    assert numbers(link(frames, [0, 1, 2, 0, 1, 2], linker=Linker(count(7)))) == [[7]] * 3 + [[8]] * 3
    assert numbers(link(frames, range(6), [BLANK] * 3 + [BLANK[1:]] * 3)) == [[1]] * 3 + [[2]] * 3


PLACES = st.builds(complex, st.integers(0, 19), st.integers(0, 19))
ROWS = st.builds(point, PLACES, st.booleans()) | st.builds(
    streak, PLACES, st.sampled_from([12, 9j]), st.booleans()
)


@given(st.lists(st.lists(ROWS, max_size=5), max_size=8))
def test_a_track_has_three_rows_of_one_kind_and_one_in_a_frame_at_most(frames):
    tracks = {}
    for index, found in enumerate(link(frames, images=[np.zeros((300, 30), np.uint16)] * 8)):
        for row in found:
            assert row.track or row.confident
            tracks.setdefault(row.track, []).append((index, row.kind))
    tracks.pop(None, None)
    for rows in tracks.values():
        indices, kinds = zip(*rows, strict=True)
        assert len(set(indices)) == len(rows) >= 3 and len(set(kinds)) == 1


def test_frames_are_let_go():
    linker, held = Linker(), []
    for index in range(20):
        found = Detections([point(50 + 50j + index)])
        held.append(weakref.ref(found))
        linker.add(index, index, BLANK[:64, :128], found)
    gc.collect()
    assert [reference() is not None for reference in held] == [False] * 16 + [True] * 4


@pytest.mark.parametrize("side", [4000, 300], ids=["spread", "huddled"])
def test_pairs_grow_only_as_the_detections(side):
    some, others = np.random.default_rng(0).uniform(0, side, (2, 5000, 2)) @ [1, 1j]
    assert 10 * 5000 < len(tracklets._partners(np.append(some, 4000 + 4000j), others)[0]) < 50 * 5000


@pytest.mark.parametrize(("shape", "length"), [((256, 256), 0), ((256, 256), 30), ((1000, 1400), 20)])
def test_star_shifts(shape, length):
    before, after = map(star_map, star_views([0, 71 - 33j], shape, length))
    assert star_shift(before, after) == pytest.approx(71 - 33j, abs=0.6)
    assert star_shift(before, star_map(np.zeros(shape, np.uint16))) is None


@pytest.mark.parametrize("mount", MOUNTS)
def test_each_simulated_streak_gets_one_number(mount):
    frames = list(simulate_sequence(2, mix="sidereal", task="streaks", mount=mount, targets=12))
    ends = [frame.targets[:, :4].copy().view(complex) for frame in frames]
    rows = [[streak((start + end) / 2, end - start) for start, end in some] for some in ends]
    found = link(rows, [frame.time for frame in frames], [frame.pixels for frame in frames])
    identities = np.concatenate([frame.identities for frame in frames])
    often = identities[np.bincount(identities)[identities] >= 3]
    pairs = set(zip(often, (row.track for some in found for row in some), strict=True))
    assert len(pairs) == len(set(often)) == len({track for _, track in pairs}) > 6


@pytest.mark.parametrize("sequences", [36, pytest.param(180, marks=pytest.mark.full)])
def test_linking_raises_recall_at_the_same_rate_of_false_alarms(sequences):
    """No setting was chosen on these seeds."""
    result = linking_gain(range(9000, 9000 + sequences))
    assert result["recall_linked"] - result["recall_single"] >= 0.15
    assert result["false_alarms_per_frame"] <= 2


@pytest.mark.parametrize(
    "cluster", [[[1, 0.5], [0.6, 0.9]], [[1, 0.7, 0.8]], [[1, 0], [0.5, 0.6]], np.ones((3, 3))]
)
def test_a_cluster_of_hot_pixels_is_no_track_and_an_object_as_narrow_as_the_stars_is(cluster):
    linker, settled, (height, width) = Linker(), [], np.shape(cluster)
    for n in range(5):
        field = Field(n, (64, 64), sigma=0.8).points([(20.4, 20.5)], 40)
        field.light[40 : 40 + height, 40 : 40 + width] += 400 * np.array(cluster)
        found = Detections([point(20.4 + 20.5j, True), point(40.3 + 40.4j + 0.3 * (n % 2), True)])
        settled += linker.add(n, n, field.pixels(), found, fwhm=2.0)
    rows = [[(row.track, row.flags) for row in found] for _, found in settled + linker.finish()]
    assert rows == [[(1, ()), (None, ("hot-pixel",))]] * 5


def test_pieces_and_blends_of_a_stars_trail_are_no_track():
    drifts = [-20 * n + 0j for n in range(5)]
    pieces = [(0, 50), (14, 12), (6, 30), (20, 14), (22, 40)]
    frames = [
        [streak(150 + 99j + drift + slip, span)] for drift, (slip, span) in zip(drifts, pieces, strict=True)
    ]
    assert numbers(link(frames, range(5), star_views(drifts))) == [[]] * 5


@pytest.mark.parametrize("missed", [0, 2, 4])
def test_a_faint_object_is_measured_where_its_track_says_though_the_mount_moves(missed):
    linker, settled = Linker(), []
    for n, (image, jolt) in enumerate(zip(star_views(JOLTS), JOLTS, strict=True)):
        place = 100 + 100j + 4 * TIMES[n] + jolt
        grey = Field(n, (256, 256)).points([(place.real, place.imag)], 3.5).pixels()
        settled += linker.add(n, TIMES[n], image, Detections([point(place)] * (n != missed)), grey=grey)
    rows = [row for _, found in settled + linker.finish() for row in found]
    assert [(row.track, row.flags) for row in rows] == [(1, ("forced",) * (n == missed)) for n in range(5)]
    assert complex(rows[missed].x, rows[missed].y) == pytest.approx(
        100 + 100j + 4 * TIMES[missed] + JOLTS[missed], abs=1
    )
