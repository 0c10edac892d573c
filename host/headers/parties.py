"""What a header says of the site and of the satellite."""

import re
from dataclasses import dataclass

from .cards import Card, Cards, first_card

#: Observatories differ on the sign of a longitude, so these are passed on as they are written.
_LOCATION_CARDS = (
    *("OBSGEO-X", "OBSGEO-Y", "OBSGEO-Z", "OBSGEO-B", "OBSGEO-L", "OBSGEO-H"),
    *("SITELAT", "SITELONG", "SITEELEV", "LATITUDE", "LONGITUD", "HEIGHT", "ELEVATIO"),
    *("LAT-OBS", "LONG-OBS", "ALT-OBS", "ELEV-OBS", "OBS-LAT", "OBS-LONG", "OBS-ELEV"),
)
_DESIGNATOR = r"(?:19|20)?(\d\d)[- ]?(\d{3})([A-Z]{1,3})"


@dataclass(frozen=True)
class Parties:
    """`station` is a COSPAR site number, `number` a catalogue number, and `designator` is as 98 067A."""

    site: str | None = None
    station: int | None = None
    location: tuple[Card, ...] = ()
    name: str | None = None
    number: int | None = None
    designator: str | None = None


def read_parties(cards: Cards) -> Parties:
    def text(*names: str) -> str | None:
        card = first_card(cards, *names)
        return card.text if card else None

    name = text("OBJECT")
    return Parties(
        site=text("OBSERVAT", "SITENAME", "SITE", "SITEID", "TELESCOP"),
        station=station_number(text("COSPAR", "STATION", "SITEID") or ""),
        location=tuple(filter(None, map(cards.get, _LOCATION_CARDS))),
        name=name,
        number=catalogue_number(text("NORAD", "NORADID", "NORAD_ID", "SATNUM", "OBJECT") or ""),
        designator=designator(text("INTLDES", "COSPARID", "OBJECT") or ""),
    )


def station_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,4}", text) else None


def catalogue_number(text: str) -> int | None:
    """From 25544, NORAD 25544 or ISS (25544), but not from NGC 7000."""
    match = re.fullmatch(r"(?i:NORAD[ _#-]*)?([0-9]{1,5})|.*\(([0-9]{5})\).*", text)
    return int(match[1] or match[2]) if match else None


def designator(text: str) -> str | None:
    match = re.search(rf"\b{_DESIGNATOR}\b", text, re.ASCII)
    return f"{match[1]} {match[2]}{match[3]}" if match else None
