"""What ends a sequence, and where the frames of a cube or a video lie on the sky."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import ITRS, SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.utils import iers
from astropy.wcs import WCS
from skysieve.cli.main import main
from support.cameras import NIGHT, TAN, rows, ser_bytes, stamped
from support.frames import sky_with
from support.star_fields import Field
from support.streams import POINTS

SIDE = 256
SPOT = (200, 60)


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        yield


def tracks(capsys, header_of, count=6):
    """Of a point that stays in the middle of each frame."""
    for index in range(count):
        fits.writeto(f"{index}.fits", sky_with([(64, 48)], snr=30, seed=index), header_of(index))
    assert main(["detect", ".", "--link", *POINTS]) == 0
    return "".join(row["track"] or "-" for row in rows(capsys.readouterr().out))


def aimed(seconds, ra, **cards):
    return stamped(seconds, **TAN | {"CRVAL1": ra}, **cards)


@pytest.mark.parametrize(
    ("header_of", "expected"),
    [
        pytest.param(lambda n: stamped(5 * n + 600 * (n > 2)), "111222", id="gap"),
        pytest.param(lambda n: stamped(5 * n + 40 * (n > 2)), "111222", id="short gap"),
        pytest.param(lambda n: stamped(5 * n + 200 * (n > 0)), "-11111", id="gap after the first"),
        pytest.param(lambda n: stamped(600 * n), "------", id="only gaps"),
        pytest.param(lambda n: stamped(5 * n, NORAD=40000 + n // 3), "111222", id="number"),
        pytest.param(lambda n: stamped(5 * n, OBJECT="AB"[n // 3]), "111222", id="name"),
        pytest.param(lambda n: aimed(5 * n, 100 + 30 * (n > 2)), "111222", id="slew"),
        pytest.param(lambda n: aimed(5 * n, 100 + 0.04 * (n > 2)), "111222", id="nudge"),
        pytest.param(lambda n: aimed(120 * n, 100 + 30 * n), "------", id="survey"),
        pytest.param(
            lambda n: stamped(5 * n, OBJCTRA=f"{n // 3} 30 00", OBJCTDEC="-5 00 00"), "111222", id="mount"
        ),
        pytest.param(lambda n: stamped(180 * n), "111111", id="slow cadence"),
        pytest.param(lambda n: stamped(5 * n + 5 * (n > 2)), "111111", id="missed frame"),
        pytest.param(lambda n: aimed(60 * n, 100 + n / 4), "111111", id="fixed camera"),
        pytest.param(lambda n: aimed(3 * n, 100 + 2 * n, NORAD=25544), "111111", id="following"),
        pytest.param(lambda n: aimed(3 * n, 100 + 2 * n), "-11111", id="following with no name"),
    ],
)
def test_a_gap_a_slew_or_a_new_target_ends_a_sequence(capsys, header_of, expected):
    assert tracks(capsys, header_of) == expected


def wcs_cards(degrees):
    """Of a field this wide."""
    scale = degrees / SIDE
    return TAN | {
        "CRVAL2": 50.0,
        "CRPIX1": 128,
        "CRPIX2": 128,
        "CD1_1": -scale,
        "CD1_2": 0,
        "CD2_1": 0,
        "CD2_2": scale,
    }


def with_earth(places, seconds):
    """Where a fixed camera looks so much later, by astropy's own frames."""
    start, end = (Time(NIGHT + timedelta(seconds=1.0 + each)) for each in (0, seconds))
    fixed = SkyCoord(places.ra, places.dec, frame="gcrs", obstime=start).transform_to(ITRS(obstime=start))
    later = SkyCoord(fixed.cartesian, frame=ITRS(obstime=end)).gcrs
    return SkyCoord(later.ra, later.dec)


def wandering(places, seconds):
    return SkyCoord(places.ra + 0.01 * np.sin(abs(seconds)) * seconds / 10 * units.deg, places.dec)


def film(degrees, turn, times, *, fixtures=0, clouded=()):
    """Return frames with a point at SPOT, and where it is in each. `fixtures` are lights on the ground."""
    wcs, rng = WCS(fits.Header(wcs_cards(degrees))), np.random.default_rng(0)
    stars = wcs.pixel_to_world(*rng.uniform(-SIDE, 2 * SIDE, (2, 400)))
    snrs, lights, frames = rng.uniform(8, 60, 400), rng.uniform((0, 200), SIDE, (fixtures, 2)), []
    for index, seconds in enumerate(times):
        seen = np.transpose(wcs.world_to_pixel(turn(stars, -seconds)))
        shown = (np.abs(seen - SIDE / 2).max(axis=1) < SIDE) & (np.hypot(*(seen - SPOT).T) > 12)
        shown &= index not in clouded
        field = Field(index, (SIDE, SIDE)).points(seen[shown], snrs[shown])
        frames.append(field.points([SPOT, *lights], 40).pixels())
    return np.array(frames), [turn(wcs.pixel_to_world(*SPOT), seconds) for seconds in times]


def places(capsys, *arguments):
    assert main(["detect", *arguments, *POINTS]) == 0
    out, err = capsys.readouterr()
    return [
        row for row in rows(out) if np.hypot(float(row["x"]) - SPOT[0], float(row["y"]) - SPOT[1]) < 1
    ], err


def misses(found, truths, degrees):
    """In pixels."""
    pairs = zip(found, truths, strict=True)
    return [
        SkyCoord(row["ra_deg"], row["dec_deg"], unit="deg").separation(truth).deg * SIDE / degrees
        for row, truth in pairs
    ]


@pytest.mark.parametrize(
    ("degrees", "turn", "cadence", "options"),
    [
        pytest.param(0.25, with_earth, 15, {}, id="fixed, until no first star is left"),
        pytest.param(60, with_earth, 900, {"fixtures": 60}, id="wide, with a skyline"),
        pytest.param(1, with_earth, 10, {"clouded": (4, 5)}, id="fixed, with a cloud"),
        pytest.param(2, with_earth, 2, {}, id="fixed, under a pixel a frame"),
        pytest.param(0.25, lambda places, _: places, 10, {}, id="sidereal"),
        pytest.param(0.25, wandering, 5, {}, id="wandering"),
    ],
)
def test_each_plane_of_a_cube_has_its_own_place(capsys, degrees, turn, cadence, options):
    frames, truths = film(degrees, turn, cadence * np.arange(8), **options)
    fits.writeto("cube.fits", frames, stamped(**wcs_cards(degrees), KCT=cadence))
    assert max(misses(places(capsys, "cube.fits")[0], truths, degrees)) < 0.6


@pytest.mark.parametrize("solved", [None, 0, 20, -100])
def test_a_solvers_file_is_for_the_time_that_it_gives(capsys, solved):
    times = 10 * np.arange(5)
    frames, truths = film(1, with_earth, times - (solved or 0))
    Path("a.ser").write_bytes(ser_bytes(frames, [NIGHT + timedelta(seconds=1 + int(time)) for time in times]))
    (fits.Header(wcs_cards(1)) if solved is None else stamped(solved, **wcs_cards(1))).tofile("a.wcs")
    assert max(misses(places(capsys, "a.ser")[0], truths, 1)) < 0.6


def test_with_no_stars_only_the_first_frame_has_a_place(capsys):
    frames, _ = film(1, with_earth, [0, 10, 20], clouded=range(3))
    fits.writeto("cube.fits", frames, stamped(**wcs_cards(1), KCT=10))
    found, err = places(capsys, "cube.fits")
    assert [bool(row["ra_deg"]) for row in found] == [True, False, False] and "too few stars show how" in err


def test_a_video_that_is_taken_up_midway_gets_the_same_places(capsys):
    frames, _ = film(0.25, with_earth, 15 * np.arange(6))
    for count in (4, 6):
        fits.writeto("cube.fits", frames[:count], stamped(**wcs_cards(0.25), KCT=15), overwrite=True)
        assert main(["stream", "cube.fits", *POINTS, "--out", "out.csv"]) == 0
    assert main(["detect", "cube.fits", *POINTS]) == 0
    assert Path("out.csv").read_text() == capsys.readouterr().out
