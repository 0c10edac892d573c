import socket

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable
from PIL import Image
from skysieve.host.astrometry.wcs import NoWcs, find_wcs
from skysieve.host.io import read_headers
from support.cameras import TAN, write_cards

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

IMAGE = np.zeros((96, 128), np.uint16)
PIXELS = np.array([[0, 0], [127, 95], [17.25, 80.5]])
SIP = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 2e-4, "A_1_1": -1e-4, "B_0_2": 3e-4}
ORIGIN = {"CRVAL1": 0.0, "CRVAL2": 0.0}
PLACE = {name: value for name, value in TAN.items() if not name.startswith("CD")}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it reached for the network"))


def places(path, index=0):
    return find_wcs(list(read_headers(path))[index]).to_icrs(PIXELS @ [1, 1j])


def assert_agrees(found, wcs, pixels=PIXELS):
    back = wcs.world_to_pixel(SkyCoord(*found.T, unit="deg", frame="icrs"))
    assert np.abs(np.transpose(back) - pixels).max() < 0.001


@pytest.mark.parametrize(
    "cards",
    [
        TAN,
        TAN | SIP | {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP"},
        TAN | SIP,
        TAN | {"CTYPE1": "RA---TPV", "CTYPE2": "DEC--TPV", "PV1_1": 1.01, "PV2_1": 0.99, "PV1_4": 0.3},
        TAN | {"CRVAL1": 0.001, "CUNIT1": "degree", "CUNIT2": "DEGREES"},
        TAN | ORIGIN | {"CRRES1": 1e-4},
        TAN | {"EQUINOX": 2000.0},
        TAN | {"RADESYS": "FK5", "EQUINOX": 2024.2},
        TAN | {"EPOCH": 1950.0},
        TAN | {"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN"},
        TAN | {"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CRVAL1": -20.0, "CRVAL2": 150.0},
        PLACE | {"CDELT1": -5e-4, "CDELT2": 5e-4, "CROTA2": 33.0},
    ],
)
def test_positions_are_astropys_in_icrs(tmp_path, capsys, cards):
    fits.writeto(tmp_path / "a.fits", IMAGE, fits.Header(cards))
    found = places(tmp_path / "a.fits")
    assert capsys.readouterr() == ("", "") and ((found[:, 0] >= 0) & (found[:, 0] < 360)).all()
    assert_agrees(found, WCS(fits.Header(cards)))


def test_distortion_tables_are_applied(tmp_path):
    wcs = WCS(fits.Header(TAN))
    wcs.cpdis1 = wcs.cpdis2 = DistortionLookupTable(
        np.full((4, 4), 0.7, np.float32), (1, 1), (1, 1), (40, 40)
    )
    extensions = wcs.to_fits()
    extensions[0].data = IMAGE
    extensions.writeto(tmp_path / "a.fits")
    assert len(list(read_headers(tmp_path / "a.fits"))) == 1
    assert_agrees(places(tmp_path / "a.fits"), WCS(fits.Header(TAN)), PIXELS + 0.7)


def test_a_cube_with_distortion_and_a_third_axis_works(tmp_path):
    cards = TAN | SIP | {"CUNIT1": "degree", "CUNIT2": "degree"}
    fits.writeto(
        tmp_path / "a.fits", np.stack([IMAGE] * 2), fits.Header({"WCSAXES": 3, "CTYPE3": "TIME"} | cards)
    )
    assert_agrees(places(tmp_path / "a.fits", 1), WCS(fits.Header(cards)))


@pytest.mark.parametrize("spelling", ["'150.5'", "'150,5'", "150,5", "1.505D2"])
def test_a_number_in_quotes_or_with_a_comma_is_not_passed_over(tmp_path, spelling):
    lines = [
        f"{name} = {spelling if name == 'CRVAL1' else repr(value).upper()}" for name, value in TAN.items()
    ]
    path = write_cards(tmp_path / "a.fits", [*lines, "EQUINOX = 'J2000'", "JUNK = 'never closed"])
    assert_agrees(places(path), WCS(fits.Header(TAN | {"CRVAL1": 150.5, "EQUINOX": 2000.0})))


@pytest.mark.parametrize(
    ("cards", "reason"),
    [
        (PLACE, "its WCS has no CD or CDELT"),
        (TAN | ORIGIN | {"CRRES1": 0.0, "CRRES2": 0.0}, "only a placeholder"),
        (PLACE | ORIGIN | {"CDELT1": 1 / 3600, "CDELT2": 1 / 3600}, "only a placeholder"),
        (PLACE | {"CDELT1": 1.0, "CDELT2": 1.0}, "only a placeholder"),
        (TAN | {"CRVAL1": ""}, "its WCS has no CRVAL1"),
        (TAN | {"CRVAL1": "10:00:00"}, "CRVAL1 = '10:00:00' is not a number"),
        (TAN | {"CTYPE1": "RA---XYZ", "CTYPE2": "DEC--XYZ"}, "its WCS is unusable"),
        (TAN | {"RADESYS": "GAPPT"}, "its WCS is unusable"),
        (TAN | {"CTYPE1": "TLON-TAN", "CTYPE2": "TLAT-TAN"}, "TLON for an axis"),
    ],
)
def test_a_wcs_that_would_mislead_is_refused(tmp_path, cards, reason):
    fits.writeto(tmp_path / "a.fits", IMAGE, fits.Header(cards))
    with pytest.raises(NoWcs, match=reason):
        places(tmp_path / "a.fits")


def test_a_primarys_wcs_serves_only_its_first_sensor(tmp_path):
    units = [fits.PrimaryHDU(header=fits.Header(TAN)), fits.ImageHDU(IMAGE), fits.ImageHDU(IMAGE)]
    fits.HDUList(units).writeto(tmp_path / "a.fits")
    assert_agrees(places(tmp_path / "a.fits"), WCS(fits.Header(TAN)))
    assert find_wcs(list(read_headers(tmp_path / "a.fits"))[1]) is None


@pytest.mark.parametrize(("name", "line_end"), [("a.b.wcs", ""), ("a.b.fits.wcs", "\n"), ("a.b.wcs", "\r\n")])
def test_a_solvers_file_comes_before_the_header(tmp_path, name, line_end):
    fits.writeto(tmp_path / "a.b.fits.gz", IMAGE, fits.Header(TAN | {"CRVAL1": 10.0}))
    solved = fits.PrimaryHDU(header=fits.Header(TAN | SIP | {"IMAGEW": 128, "IMAGEH": 96})).header
    (tmp_path / name).write_bytes(solved.tostring(line_end).encode())
    assert_agrees(places(tmp_path / "a.b.fits.gz"), WCS(solved))


def test_a_comment_that_is_not_ascii_does_not_spoil_a_solution(tmp_path):
    fits.writeto(tmp_path / "a.fits", IMAGE)
    cards = fits.Header([(name, value, "?") for name, value in TAN.items()]).tostring("\n")
    (tmp_path / "a.wcs").write_text(cards.replace("?", "°"), encoding="utf-8")
    assert_agrees(places(tmp_path / "a.fits"), WCS(fits.Header(TAN)))


def test_astap_counts_a_pictures_rows_from_the_bottom(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    fits.Header(TAN).tofile(tmp_path / "a.wcs")
    assert_agrees(places(tmp_path / "a.png"), WCS(fits.Header(TAN)))
    fits.Header(TAN | {"COMMENT": "Solved by ASTAP"}).totextfile(tmp_path / "a.wcs", overwrite=True)
    assert_agrees(places(tmp_path / "a.png"), WCS(fits.Header(TAN)), PIXELS * (1, -1) + (0, 95))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\xff\0 no solution", "a.wcs holds no WCS"),
        (fits.Header(TAN | {"IMAGEW": 64}).tostring().encode(), "a.wcs is for a frame of another size"),
    ],
)
def test_a_wrong_solvers_file_is_named(tmp_path, content, reason):
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    (tmp_path / "a.wcs").write_bytes(content)
    with pytest.raises(NoWcs, match=reason):
        places(tmp_path / "a.png")


@pytest.mark.parametrize(
    "name", ["fpack_sip_wcs.fits.fz", "decam_many_hdus.fits.fz", "small_sip.fit", "y2k_date.fits"]
)
def test_real_cameras_positions_are_astropys(exams, name):
    *_, header = read_headers(exams / "formats" / name)
    wcs = WCS(fits.getheader(exams / "formats" / name, header.extension))
    found = SkyCoord(*find_wcs(header).to_icrs(PIXELS @ [1, 1j]).T, unit="deg")
    assert found.separation(wcs.pixel_to_world(*PIXELS.T).icrs).arcsec.max() < 1e-4
