"""Solving made-up frames of real stars, and never solving anything else."""

import numpy as np
import pytest
from scipy import ndimage
from skysieve.host.astrometry.earth import to_vectors
from skysieve.host.astrometry.wcs import NoWcs
from skysieve.host.solving import solve_field, tetra
from skysieve.host.solving.frame_stars import FrameStars
from skysieve.host.solving.magnitudes import zero_point
from skysieve.host.solving.matching import Pairs, match_stars, refined
from skysieve.host.solving.solver import Hints, check, solve
from skysieve.host.solving.star_catalogue import gaia
from support.true_skies import SHAPE, grid, misses, sky, stars_of, true_wcs


class Claimed:
    """A file's WCS."""

    def __init__(self, wcs):
        self.wcs = wcs

    def to_icrs(self, positions):
        return np.column_stack(self.wcs.pixel_to_world_values(positions.real, positions.imag))


@pytest.fixture
def no_solve_field(monkeypatch):
    monkeypatch.setattr(solve_field, "is_installed", lambda: False)


def random_points(rng):
    places = rng.uniform(0, SHAPE[::-1], (int(rng.choice([6, 12, 30, 100])), 2)) @ [1, 1j]
    return FrameStars(np.column_stack([places, places]), np.full(len(places), 0.2), SHAPE)


@pytest.mark.parametrize(
    ("width", "lens"),
    [(3, "TAN"), (6, "TAN"), (14, "TAN"), (45, "TAN"), (90, "TAN"), (70, "ARC"), (130, "ZEA")],
)
@pytest.mark.parametrize("seed", range(3))
def test_any_field_is_solved_with_no_hint(width, lens, seed, no_solve_field):
    rng = np.random.default_rng((seed, width))
    place = rng.uniform(0, 360), np.degrees(np.arcsin(rng.uniform(-1, 1)))
    truth = true_wcs(place, width, roll=rng.uniform(0, 360), mirrored=seed == 1, lens=lens)
    match = solve(stars_of(sky(truth)), Hints())
    off = misses(match.wcs.to_icrs(grid()), truth, grid())
    assert np.median(off) < 0.15 and (off < 0.1 + 4 * match.wcs.errors(grid())).all()
    assert match.field.width == pytest.approx(width, rel=0.01)
    assert match.residual < 0.3 * width * 3600 / SHAPE[1]


@pytest.mark.parametrize("place", [(0, 90), (123, -89.5), (359.9, 0)])
def test_the_poles_and_the_first_meridian_are_no_trouble(place):
    truth = true_wcs(place)
    assert misses(solve(stars_of(sky(truth)), Hints()).wcs.to_icrs(grid()), truth, grid()).max() < 0.3


@pytest.mark.parametrize("trail", [5, 9j, 14 + 6j, 25 - 30j])
def test_a_trails_middle_is_its_star(trail):
    truth = true_wcs(width=6)
    match = solve(stars_of(sky(truth, stars=50, trail=trail, faintest=4000)), Hints())
    assert np.median(misses(match.wcs.to_icrs(grid()), truth, grid())) < 0.25


def test_defocused_rings_are_solved():
    truth, ring = true_wcs(width=5), np.abs(np.hypot(*np.mgrid[-9:10, -9:10]) - 6) < 2
    blurred = ndimage.convolve(sky(truth, stars=50, faintest=8000).astype(float), ring / ring.sum())
    match = solve(
        stars_of((blurred + np.random.default_rng(0).normal(0, 10, SHAPE)).astype(np.uint16)), Hints()
    )
    assert np.median(misses(match.wcs.to_icrs(grid()), truth, grid())) < 0.25


def test_hot_clusters_that_outshine_the_stars_do_not_stop_a_solution(no_solve_field):
    pixels = sky(truth := true_wcs(width=5), stars=40)
    for y, x in np.random.default_rng(0).integers(10, 350, (80, 2)):
        pixels[y : y + 2, x : x + 2] = 20_000
    assert misses(solve(stars_of(pixels), Hints()).wcs.to_icrs(grid()), truth, grid()).max() < 0.5


def test_a_wrong_hint_only_costs_time():
    truth = true_wcs(width=12)
    match = solve(stars_of(sky(truth)), Hints(width=5, place=(200, -40), seeds=[Claimed(true_wcs((10, 10)))]))
    assert misses(match.wcs.to_icrs(grid()), truth, grid()).max() < 0.3


@pytest.mark.parametrize("fields", [40, pytest.param(200, marks=pytest.mark.full)])
def test_random_points_are_never_solved(fields, monkeypatch):
    if fields < 200:
        monkeypatch.setattr(solve_field, "is_installed", lambda: False)
    rng = np.random.default_rng(fields)
    for _ in range(fields):
        with pytest.raises(NoWcs, match="match no field"):
            solve(random_points(rng), Hints())


def test_a_solvers_false_guess_is_refused(monkeypatch, no_solve_field):
    """Four of the points do lie as four stars do, which is all that a pattern shows."""
    truth, rng = true_wcs(), np.random.default_rng(0)
    real, stars = stars_of(sky(truth)), random_points(rng)
    stars.segments[:4] = real.segments[:4]
    pairs = Pairs(np.arange(4), to_vectors(Claimed(truth).to_icrs(stars.places[:4])))
    monkeypatch.setattr(tetra, "guesses", lambda *_: [pairs])
    assert refined(pairs, stars, gaia())
    with pytest.raises(NoWcs):
        solve(stars, Hints())
    assert len(solve(real, Hints())) > 100


def test_no_stars_in_common_is_no_match():
    stars = stars_of(sky(true_wcs()))
    assert not match_stars(Claimed(true_wcs(width=0.02)), stars, gaia(), 4).is_significant(blind=False)


def test_without_tetra3rs_solve_field_does_the_work_as_on_a_board(monkeypatch):
    monkeypatch.setattr(tetra, "is_installed", lambda: False)
    truth = true_wcs()
    match = solve(stars := stars_of(sky(truth)), Hints(width=12))
    assert misses(match.wcs.to_icrs(grid()), truth, grid()).max() < 0.3
    monkeypatch.setattr(solve_field, "is_installed", lambda: False)
    with pytest.raises(NoWcs, match=r"install astrometry\.net"):
        solve(stars, Hints(width=12))


def test_a_solve_field_with_no_index_is_named_and_does_not_stop_the_other_solver(tmp_path, monkeypatch):
    (tmp_path / "empty.cfg").write_text("autoindex\n")
    (program := tmp_path / "solver").write_text(
        f'#!/bin/sh\nexec solve-field --config {tmp_path}/empty.cfg "$@"'
    )
    program.chmod(0o755)
    monkeypatch.setattr(solve_field, "PROGRAM", str(program))
    assert solve(stars_of(sky(true_wcs())), Hints(width=1))
    with pytest.raises(NoWcs, match="has no index"):
        solve(random_points(np.random.default_rng(0)), Hints(width=1))


def test_a_blank_frame_says_why():
    blank = np.random.default_rng(0).normal(500, 10, SHAPE).astype(np.uint16)
    for pixels in (blank, np.zeros(SHAPE, np.uint16), blank[:8, :8]):
        with pytest.raises(NoWcs, match="too few to solve"):
            solve(stars_of(pixels), Hints())


def test_a_right_wcs_is_kept():
    claimed = Claimed(true_wcs())
    verdict = check(claimed, stars_of(sky(claimed.wcs)), Hints())
    assert verdict.wcs is claimed and len(verdict.match) > 100 and not verdict.remark


@pytest.mark.parametrize(
    "wrong",
    [
        {"place": (83.06, 20)},
        {"place": (200, 0)},
        {"roll": 31},
        {"mirrored": True},
        {"width": 24},
        {"width": 0.1},
    ],
    ids=str,
)
def test_a_wrong_wcs_is_replaced(wrong):
    truth = true_wcs()
    verdict = check(Claimed(true_wcs(**wrong)), stars_of(sky(truth)), Hints())
    assert "off, and is replaced" in verdict.remark
    assert misses(verdict.wcs.to_icrs(grid()), truth, grid()).max() < 0.3


def test_a_wcs_that_leaves_out_the_lens_is_replaced():
    truth = true_wcs(width=50, lens="ARC")
    verdict = check(Claimed(true_wcs(width=50)), stars_of(sky(truth)), Hints())
    assert misses(verdict.wcs.to_icrs(grid()), truth, grid()).max() < 0.4


def test_a_wcs_is_unverified_if_stars_are_too_few_and_refused_if_plenty_disagree(no_solve_field):
    rng = np.random.default_rng(1)
    stars = max((random_points(rng) for _ in range(9)), key=len)
    stars = FrameStars(stars.segments, np.full(len(stars), 0.15), SHAPE)
    narrow, wide = Claimed(true_wcs(width=0.2)), Claimed(true_wcs())
    assert (verdict := check(narrow, stars, Hints())).wcs is narrow and not verdict.match
    cloudy = FrameStars(stars.segments[:3], stars.errors[:3], SHAPE)
    assert "too few plain stars" in check(wide, cloudy, Hints()).remark
    with pytest.raises(NoWcs, match="does not fit its stars"):
        check(wide, stars, Hints())


def test_the_zero_point_follows_vignetting_and_ignores_saturated_stars():
    truth = true_wcs()
    clean = sky(truth, faintest=2000)
    dimming = 1 - 0.5 * (np.arange(SHAPE[1]) / SHAPE[1])
    zeros = []
    for pixels in (clean, ((clean - 500.0) * dimming + 500).clip(0, 3000).astype(np.uint16)):
        zero = zero_point(solve(stars_of(pixels), Hints(12)), pixels)
        zeros.append([zero.magnitude(complex(x, 180), 1000, 100)[0] for x in (60, 420)])
    assert np.subtract(*zeros[::-1]) == pytest.approx(2.5 * np.log10(dimming[[60, 420]]), abs=0.08)


def test_a_damaged_or_unwritable_index_is_built_again(tmp_path, monkeypatch, capsys):
    index = tetra._Index(40, 40, 4, 20)
    monkeypatch.setattr(tetra, "_INDEXES", (index,))
    monkeypatch.setenv("SKYSIEVE_CACHE", str(tmp_path))
    load = tetra._database.__wrapped__
    patterns, (path,) = load(index).num_patterns, tmp_path.iterdir()
    assert "building the star index" in capsys.readouterr().err
    assert load(index).num_patterns == patterns and not capsys.readouterr().err
    path.write_bytes(path.read_bytes()[:1000])
    assert load(index).num_patterns == patterns and path.stat().st_size > 1000
    monkeypatch.setenv("SKYSIEVE_CACHE", str(path / "under-a-file"))
    assert load(index).num_patterns == patterns
