"""The observer's place on the Earth, from a header or from what the user typed."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ...errors import SkySieveError
from .cards import Card, cards_from, first_card
from .pointing import sexagesimal

_GEOCENTRIC = ("OBSGEO-X", "OBSGEO-Y", "OBSGEO-Z")
#: Each convention's cards for the latitude, the longitude and the height.
_GEODETIC = (
    ("OBSGEO-B", "OBSGEO-L", "OBSGEO-H"),
    ("SITELAT", "SITELONG", "SITEELEV"),
    ("LATITUDE", "LONGITUD", "HEIGHT", "ELEVATIO"),
    ("LAT-OBS", "LONG-OBS", "ALT-OBS", "ELEV-OBS"),
    ("OBS-LAT", "OBS-LONG", "OBS-ELEV"),
)
LOCATION_CARDS = (*_GEOCENTRIC, *(name for names in _GEODETIC for name in names))
_HEIGHTS = -500, 20_000
WGS84 = 1  # ERFA's number for the ellipsoid


class Location(NamedTuple):
    """A site on the WGS 84 ellipsoid, in degrees north, degrees east and metres up."""

    latitude: float
    longitude: float
    height: float = 0

    def __str__(self) -> str:
        north, east = "NS"[self.latitude < 0], "EW"[self.longitude < 0]
        return f"{abs(self.latitude):.4f}° {north}, {abs(self.longitude):.4f}° {east}, {self.height:.0f} m"


def given_location(given: str | Iterable[float]) -> Location:
    """Return the site in text such as 52.8,6.4,10 or 33:56S,18:31E,10m, or in two or three numbers."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    separator = next((mark for mark in ";," if mark in text), None)
    cards = [Card("", part.strip()) for part in text.strip(" ()[]").split(separator)]
    with suppress(ValueError):
        if len(cards) in (2, 3):
            return _checked(*cards)
    raise SkySieveError(
        f"the location must be LAT,LON,METRES, north and east positive, like -33.94,18.51,10, not {text!r}"
    )


def header_location(location_cards: Iterable[Card]) -> Location | None:
    """Return the site in a header's cards, if they give one. Longitude is east, unless its card says west."""
    cards = cards_from(location_cards)
    if all(geocentric := [card and card.number for card in map(cards.get, _GEOCENTRIC)]):
        import erfa

        longitude, latitude, height = erfa.gc2gd(WGS84, geocentric)
        if _HEIGHTS[0] <= height <= _HEIGHTS[1]:
            return Location(math.degrees(latitude), math.degrees(longitude), float(height))
    for north, east, *heights in _GEODETIC:
        if north in cards and east in cards:
            height_card = first_card(cards, *heights)
            # ELEVATIO may be the telescope's angle instead.
            is_height = height_card and _metres(height_card) is not None
            with suppress(ValueError):
                found = _checked(cards[north], cards[east], height_card if is_height else None)
                if found.latitude or found.longitude:  # programs write zeros for a site that was never set
                    return found
    return None


def _checked(north: Card, east: Card, up: Card | None = None) -> Location:
    latitude, longitude, height = _angle(north, "NS"), _angle(east, "EW"), _metres(up) if up else 0
    if height is None or not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise ValueError
    return Location(latitude, (longitude + 180) % 360 - 180, height)


def _metres(card: Card) -> float | None:
    number, unit = card.quantity
    is_height = number is not None and unit in ("", "m") and _HEIGHTS[0] <= number <= _HEIGHTS[1]
    return number if is_height else None


def _angle(card: Card, sides: str) -> float:
    """Return an angle in degrees. `sides` are the letters of its positive and its negative side."""
    text = card.text.replace("−", "-")
    match = re.fullmatch(
        rf"([{sides}]?)\s*([-+]?[\d.,][\d.,:°'\"′″dms ]*?(?:[eE]-?\d+)?)[° ]*([{sides}]?)", text
    )
    if not match:
        raise ValueError
    if (degrees := Card("", match[2]).number) is None and (degrees := sexagesimal(match[2])) is None:
        raise ValueError
    if side := match[1] or match[3]:
        return abs(degrees) * (1 if side == sides[0] else -1)
    # "West positive" and "degrees west" count the other way, and "west negative" does not.
    says_west = re.search(r"(?i)\b(west|W)\b", card.comment) and not re.search(
        r"(?i)east|\bE\b|neg|minus|-\s*(ve\b|west|W\b)|(west|W)\s*(is )?[-<]", card.comment
    )
    return -degrees if sides == "EW" and says_west else degrees
