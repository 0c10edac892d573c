"""Which orbit a track or a streak is, and when it is none or several."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from sgp4.api import Satrec
from skysieve.host.astrometry.earth import earth_turn, to_places
from skysieve.host.io.headers.instants import DAY, to_instant
from skysieve.host.io.headers.location import Location
from skysieve.host.io.text_tables import read_utc
from skysieve.host.orbits.catalogue import Catalogue
from skysieve.host.orbits.elements import from_tle
from skysieve.host.orbits.fitting import fits
from skysieve.host.orbits.naming import judge
from skysieve.host.orbits.observer import directions_to
from skysieve.host.orbits.sightings import Seen, sightings_of
from skysieve.scenes.orbits import random_orbits, random_tracks
from skysieve.scenes.passes import SITE
from support.orbits import NOW, by_skyfield, catalogue_of, overhead, shifted, track_of

GEO = 35786


def identities(objects, *satrecs, site=SITE):
    verdicts = judge([(rows, site) for rows in objects], catalogue_of(*satrecs))
    return [verdict and verdict.identities(rows)[0] for verdict, rows in zip(verdicts, objects, strict=True)]


def outcome(identity):
    return identity.satellite.number if identity.satellite else [each.number for each in identity.candidates]


def test_directions_agree_with_skyfield_to_5_arcseconds():
    rng, worst = np.random.default_rng(0), 0
    # UT1 was 0.7 s from UTC late in 2008, and a leap second ended 2016.
    for start in (NOW, 3280 * DAY, 6209.45 * DAY):
        for site in (SITE, Location(-33.9, -70.7, 2500)):
            orbits = random_orbits(range(1, 200), start / DAY, rng)
            for satrec, instants, _ in islice(random_tracks(orbits, site, start, 6000, rng), 12):
                apart = directions_to(satrec, site, instants) - by_skyfield(satrec, instants, site)
                worst = max(worst, np.degrees(np.linalg.norm(apart, axis=1).max()) * 3600)
    assert 0 < worst < 5


@pytest.mark.parametrize(("altitude", "ahead"), [(500, 1.5), (1200, -0.7), (20000, 6), (GEO, -12)])
def test_the_residuals_say_how_far_ahead_and_aside_it_is(altitude, ahead):
    satrec = overhead(altitude=altitude)
    rows = track_of(shifted(satrec, 1, ahead))
    (found,) = identities([rows], satrec)
    assert found.in_track == pytest.approx(ahead, abs=0.02) and abs(found.cross_track) < 1e-3
    aside = [Seen(row.instant, (row.place[0], row.place[1] + 0.01), row.error) for row in rows]
    assert 0 < abs(identities([aside], satrec)[0].cross_track) < 0.0101


@pytest.mark.parametrize(("altitude", "ahead"), [(500, 60), (GEO, 300)])
def test_gates_grow_with_the_elements_age(altitude, ahead):
    fresh = overhead(altitude=altitude)
    old = shifted(fresh, 1, age=20)
    assert [outcome(identities([track_of(shifted(each, 1, ahead))], each)[0]) for each in (fresh, old)] == [
        [],
        1,
    ]


def test_gates_grow_with_the_period():
    low, high = overhead(1, 800), overhead(2, GEO)
    found = identities([track_of(shifted(each, 9, 30)) for each in (low, high)], low, high)
    assert list(map(outcome, found)) == [[], 2]


def test_an_object_in_the_right_place_that_moves_another_way_is_unknown():
    rows = track_of(satrec := overhead())
    backwards = [Seen(row.instant, other.place, 3) for row, other in zip(rows, rows[::-1], strict=True)]
    slow = [Seen(rows[2].instant + (row.instant - rows[2].instant) * 1.1, row.place, 3) for row in rows]
    assert [outcome(identities([each], satrec)[0]) for each in (rows, backwards, slow)] == [1, [], []]


@pytest.mark.parametrize("stamped", [np.floor, lambda time: time + 0.25 * np.sin(7 * time)])
@pytest.mark.parametrize("step", [1.1, 2.37])
def test_a_track_with_rough_time_stamps_is_named(stamped, step):
    rows = [
        Seen(float(stamped(row.instant)), row.place, 3) for row in track_of(overhead(), step=step, rows=7)
    ]
    assert outcome(identities([rows], overhead())[0]) == 1


@pytest.mark.parametrize("age", [1, 15])
def test_objects_that_a_full_catalogue_lacks_are_seldom_named(age):
    rng, day = np.random.default_rng(age), NOW / DAY - age
    listed, unlisted = random_orbits(range(1, 30_000), day, rng), random_orbits(range(1, 3000), day, rng)
    catalogue, named = catalogue_of(*listed), Counter()
    for is_listed, orbits in ((True, listed), (False, unlisted)):
        for satrec, instants, _ in islice(random_tracks(orbits, SITE, NOW, 100, rng), 100):
            rows = track_of(satrec, start=instants[0], step=2.1, error=10)
            satellite = judge([(rows, SITE)], catalogue)[0].identities(rows)[0].satellite
            named[is_listed, satellite and is_listed and satellite.number == satrec.satnum] += 1
    assert named[True, True] >= 97 and not named[True, False] and named[False, False] <= 2


@pytest.mark.parametrize(("altitude", "close", "far"), [(550, 0.8, 6), (GEO, 5, 50)])
def test_the_best_match_wins_and_two_alike_are_both_listed(altitude, close, far):
    satrec = overhead(altitude=altitude)
    rows = track_of(satrec)
    assert outcome(identities([rows], shifted(satrec, 2, far), satrec)[0]) == 1
    assert outcome(identities([rows], shifted(satrec, 2, close), satrec)[0]) == [1, 2]


def test_one_name_is_not_given_to_two_of_a_train():
    satrec = overhead()
    near, beside, far = (track_of(shifted(satrec, 9, ahead)) for ahead in (0.1, 1.0, 5))
    assert list(map(outcome, identities([near, far], satrec))) == [1, [1]]
    assert list(map(outcome, identities([near, beside], satrec))) == [[1], [1]]
    # The two halves of one broken track are no rivals.
    later = track_of(shifted(satrec, 9, 0.1), start=NOW + 30)
    assert list(map(outcome, identities([near, later], satrec))) == [1, 1]


def test_one_objects_streaks_in_several_frames_are_no_rivals_despite_rounded_stamps():
    frames = [
        streak(overhead(), 2),
        streak(overhead(), 2, part=(1.5, 2.5)),
        streak(overhead(), 2, part=(4, 4.3)),
    ]
    middles = [row.place for row in track_of(overhead(), step=4, rows=3)]
    rows = [
        [Seen(NOW + late, middle, 3, frame.ends, 2, cut=late > 8)]
        for (frame,), middle, late in zip(frames, middles, (0, 4.8, 8.9), strict=True)
    ]
    assert list(map(outcome, identities(rows, overhead()))) == [1, 1, 1]


def test_of_an_objects_several_element_sets_the_nearest_in_time_is_used():
    satrec = overhead()
    (found,) = identities(
        [track_of(satrec)], shifted(satrec, 1, 4, age=5), satrec, shifted(satrec, 1, 3, age=-2)
    )
    assert found.satellite.number == 1 and abs(found.in_track) < 0.02


@pytest.mark.parametrize(("age", "said"), [(3, ""), (25, "over 20 days older"), (-200, "90 days newer")])
def test_elements_far_from_the_date_get_a_message(age, said):
    satrec = shifted(overhead(), 1, age=age)
    (found,) = identities([track_of(satrec)], satrec)
    assert said in found.remark and bool(said) == bool(found.remark) and bool(found.satellite) == (age > 0)


def test_a_site_on_the_wrong_side_of_the_earth_gets_a_message():
    (found,) = identities([track_of(overhead())], overhead(), site=Location(-52.8, -170))
    assert "below the horizon" in found.remark


def streak(satrec, exposure, *, fixed=False, part=(-0.5, 0.5), **more):
    instants = NOW + np.array([0, *part]) * exposure
    vectors = by_skyfield(satrec, instants)
    if fixed:  # the WCS is for mid-exposure, and the camera turns with the Earth
        vectors = np.array([earth_turn(at, NOW) @ each for at, each in zip(instants, vectors, strict=True)])
    middle, *ends = map(tuple, to_places(vectors))
    return [Seen(NOW, middle, 3, tuple(ends[::-1]), exposure, **more)]


@pytest.mark.parametrize(("altitude", "exposure"), [(700, 2), (20000, 30)])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_lone_streak_is_named_by_its_ends(altitude, exposure, fixed):
    satrec = overhead(altitude=altitude)
    assert outcome(identities([streak(satrec, exposure, fixed=fixed)], satrec)[0]) == 1
    (twice_as_long,) = streak(satrec, 2 * exposure, fixed=fixed)
    too_fast = Seen(NOW, twice_as_long.place, 3, twice_as_long.ends, exposure / 2)
    assert outcome(identities([[too_fast]], satrec)[0]) == []


def test_a_streak_that_leaves_the_frame_is_named_with_no_time_residual():
    (found,) = identities([streak(overhead(), 30, part=(0.2, 0.3), cut=True)], overhead())
    assert found.satellite and found.in_track is None


def test_a_lone_point_and_a_streak_seen_by_a_chasing_mount_are_not_judged():
    objects = [track_of(overhead())[:1], streak(overhead(), 2, star_trail=900)]
    assert identities(objects, overhead()) == [None, None]


@pytest.mark.parametrize("age", [0.5, 25])
def test_the_quick_search_loses_nothing_that_the_gates_would_pass(age, monkeypatch):
    rng = np.random.default_rng(int(age))
    orbits = random_orbits(range(1, 150), NOW / DAY - age, rng)
    catalogue, sightings = catalogue_of(*orbits), []
    for satrec, instants, _ in islice(random_tracks(orbits, SITE, NOW, 20000, rng), 60):
        seconds = 2 * np.pi / satrec.no_kozai / 60 * (0.3 + 0.12 * age) * rng.uniform(-7, 7)
        moved, fields = (
            Satrec(),
            ("bstar", "ndot", "nddot", "ecco", "argpo", "inclo", "mo", "no_kozai", "nodeo"),
        )
        values = {name: getattr(satrec, name) for name in fields}
        values["mo"] += satrec.no_kozai * seconds / 60
        values["inclo"] += rng.normal(0, 5e-4)
        moved.sgp4init(1, "i", 1, satrec.jdsatepoch - 2433281.5 + satrec.jdsatepochF, *values.values())
        sightings += sightings_of(track_of(moved, start=instants[0], error=None))

    def passing():
        return [{fit.elements.satellite for fit in fits(each, catalogue, SITE)} for each in sightings]

    quick, candidates = passing(), Catalogue.candidates
    monkeypatch.setattr(Catalogue, "candidates", lambda *given: candidates(*given[:-1], 1e3))
    assert quick == passing() and sum(map(bool, quick)) > 45


def test_real_passes_are_named_among_decoys(exams):
    lines = (exams / "orbits/decoys.tle").read_text().splitlines()
    decoys = [from_tle("", *pair) for pair in zip(lines[::2], lines[1::2], strict=True)]
    passes, counts = json.loads((exams / "orbits/passes.json").read_text()), Counter()
    for each in passes:
        own, epoch = from_tle("", *each["tle"]), each["tle"][0][18:32]
        others = [
            type(own)(decoy.satellite, Satrec.twoline2rv(first[:18] + epoch + first[32:], second))
            for decoy, first, second in zip(decoys, lines[::2], lines[1::2], strict=True)
            if decoy.satellite.number != each["norad_id"]
        ]
        rows = [
            Seen(to_instant(read_utc("time", row["time_utc"]), "UTC"), (row["ra_deg"], row["dec_deg"]))
            for row in each["observations"]
        ]
        for case, elements in (("among", [*others, own]), ("left out", others)):
            (verdict,) = judge([(rows, Location(*each["location"]))], Catalogue(elements))
            if named := verdict.identities(rows)[0].satellite:
                counts[case, named.number == each["norad_id"]] += 1
    assert counts["among", True] >= 0.95 * len(passes) and not counts["among", False]
    assert counts["left out", False] <= 0.02 * len(passes)
