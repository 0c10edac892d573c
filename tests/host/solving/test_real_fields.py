"""Real frames, solved with no WCS and no hint, and real headers, checked."""

import json

import numpy as np
import pytest
import skysieve
from astropy.coordinates import angular_separation
from astropy.io import fits
from astropy.wcs import WCS
from skysieve.host.astrometry.wcs import NoWcs
from skysieve.host.imaging.pixels import to_counts
from skysieve.host.io import read_frames
from skysieve.host.solving.solver import Hints, solve
from support.true_skies import grid, misses, stars_of

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")


def solved(path, index=0):
    return solve(stars_of(to_counts(next(read_frames(path, index)).image)), Hints())


def report(path):
    (line,) = (note for note in skysieve.detect(path, solve=True).meta["notes"] if "WCS" in note)
    return line


@pytest.mark.parametrize(("pattern", "width", "stars"), [("points/*", 4.23, 50), ("empty/*.tiff", 11.47, 30)])
def test_trailed_and_wide_frames_are_solved(exams, pattern, width, stars):
    matches = [solved(path) for path in (exams / "sky").glob(pattern)]
    assert [match.field.width for match in matches] == pytest.approx([width] * 3, rel=0.005)
    assert all(len(match) >= stars and np.median(match.misses) < 0.6 for match in matches)


def test_every_noisy_frame_is_solved_as_its_header_has_it(exams):
    paths = sorted((exams / "solved").glob("*.fz"))
    assert len(paths) == 8
    for path in paths:
        match, truth = solved(path), WCS(fits.getheader(path, 1))
        positions = grid(match.stars.shape)
        assert np.median(misses(match.wcs.to_icrs(positions), truth, positions)) < 1.5


def test_a_meteor_cameras_lens_is_fitted_as_its_station_fitted_it(exams):
    (path,) = (exams / "sequences").glob("FF_*.fits")
    meteor = json.loads(path.with_suffix(".json").read_text())
    x, y, *theirs = np.array([[row[key] for key in ("x", "y", "ra_deg", "dec_deg")] for row in meteor]).T
    match = solved(path, 2)  # the mean of its frames
    apart = angular_separation(*np.radians(match.wcs.to_icrs(x + 1j * y)).T, *np.radians(theirs))
    assert len(match) > 140 and (apart / match.field.pixel).max() < 1


def test_a_field_with_no_catalogue_star_is_not_solved(exams):
    with pytest.raises(NoWcs, match="match no field"):
        solved(exams / "sky/streaks/long.fits")


def test_a_header_that_lies_is_caught(exams):
    assert "° off, and is replaced: RA 335.534" in report(exams / "sky/streaks/cutout_bi327715.fits")


@pytest.mark.parametrize(
    "name",
    ["streaks/cutout_HSCA21787010.fits", "empty/cutout_frame-i-008108-5-0025.fits", "streaks/long.fits"],
)
def test_narrow_cut_outs_keep_their_headers(exams, name):
    path = exams / "sky" / name
    assert "kept unverified" in report(path)
    checked, plain = (skysieve.detect(path, solve=solve) for solve in (True, False))
    assert list(checked["ra_deg"]) == list(plain["ra_deg"])
    assert all(source == "header, unverified" for source in checked["wcs_source"])


def test_a_right_header_is_confirmed(exams):
    assert report(exams / "sky/empty/solved.fits.fz").startswith("its WCS is right")
