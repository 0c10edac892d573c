import pytest
from skysieve import SkySieveError
from skysieve.host.io.headers.cards import Card, cards_from
from skysieve.host.io.headers.location import given_location, header_location
from skysieve.host.io.headers.pointing import field_width

SANTIAGO = pytest.approx((-33.5, -70.75, 520), abs=1e-3)


def cards(**values):
    return [Card(name.replace("_", "-"), *str(value).split(" / ")) for name, value in values.items()]


@pytest.mark.parametrize(
    "given",
    [
        "-33.5,-70.75,520",
        " -33.5, 289.25, 520 m",
        "-33.5 -70.75 520",
        "33.5S,70.75W,520m",
        "33.5° S, 70.75° W, 520",
        "-33:30,-70:45:00,520",
        "33°30'S, 70°45'00\"W, 520",
        "-33,5; -70,75; 520",
        "−33.5,−70.75,520",
        (-33.5, -70.75, 520),
    ],
)
def test_a_site_as_users_type_it(given):
    assert given_location(given) == SANTIAGO


@pytest.mark.parametrize(
    "given", ["", "52", "95,0,0", "52,6,10,4", "52,6,1e6", "52E,6N", "52,5,6,4", "nan,0", "a,b"]
)
def test_what_is_no_site_is_refused(given):
    with pytest.raises(SkySieveError, match="LAT,LON,METRES"):
        given_location(given)


@pytest.mark.parametrize(
    "header",
    [
        cards(OBSGEO_B=-33.5, OBSGEO_L=-70.75, OBSGEO_H=520),
        cards(SITELAT="-33 30 00", SITELONG="-70 45 00", SITEELEV=520),
        cards(LATITUDE=-33.5, LONGITUD="70.75 / degrees west", HEIGHT=520),
        cards(LAT_OBS=-33.5, LONG_OBS="-70.75 / [deg] east +, west -", ALT_OBS=520),
        cards(OBS_LAT=-33.5, OBS_LONG="-70.75 / West is negative", OBS_ELEV=520),
    ],
)
def test_a_site_as_headers_give_it(header):
    assert header_location(header) == SANTIAGO


def test_a_geocentric_site_agrees_with_astropy():
    from astropy.coordinates import EarthLocation

    x, y, z = (part.value for part in EarthLocation.from_geodetic(-70.75, -33.5, 520).geocentric)
    assert header_location(cards(OBSGEO_X=x, OBSGEO_Y=y, OBSGEO_Z=z)) == SANTIAGO


@pytest.mark.parametrize(
    "header", [[], cards(SITELAT=0, SITELONG=0), cards(SITELAT=50), cards(SITELAT="?", SITELONG=3)]
)
def test_a_header_with_no_site(header):
    assert header_location(header) is None


def test_the_field_comes_from_a_scale_or_from_the_optics():
    assert field_width(cards_from(cards(PIXSCALE=3.6)), 1000) == pytest.approx(1)
    assert field_width(cards_from(cards(XPIXSZ=3.76, FOCALLEN=135)), 4000) == pytest.approx(6.383, abs=1e-3)
    assert field_width(cards_from(cards(XPIXSZ=3.76, FOCALLEN=0)), 4000) is None
