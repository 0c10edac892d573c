"""What a header says of the site and of the satellite."""

import re
from dataclasses import dataclass

from .cards import Card, Cards, first_card
from .location import LOCATION_CARDS

_NUMBER_CARDS = ("NORAD", "NORADID", "NORAD_ID", "NORAD-ID", "NORAD_CAT_ID", "SATNUM")
_DESIGNATOR = r"(?:19|20)?(\d\d)[- ]?(\d{3})([A-Z]{1,3})"
#: In a name, only this full form is a designator: the star HD 12345A has the short one's shape.
_FULL_DESIGNATOR = r"\b(?:19[5-9]|20\d)\d-\d{3}[A-Z]{1,3}\b"
#: Alpha-5 writes a number from 100,000 to 339,999 in 5 characters, with one of these letters for 10 to 33.
ALPHA_5 = "ABCDEFGHJKLMNPQRSTUVWXYZ"
_UNKNOWN_NUMBERS = (0, 99999)


@dataclass(frozen=True)
class Participants:
    """The observing site and the satellite, which TDM calls the participants.

    `station` is a COSPAR site number, `number` a catalogue number, and `designator` has the form 98 067A.
    `remark` names a card that should hold a catalogue number and does not.
    """

    site: str | None = None
    station: int | None = None
    location: tuple[Card, ...] = ()
    name: str | None = None
    number: int | None = None
    designator: str | None = None
    remark: str = ""


def read_participants(cards: Cards) -> Participants:
    def text(*names: str) -> str | None:
        card = first_card(cards, *names)
        return card.text if card else None

    name, card = text("OBJECT"), first_card(cards, *_NUMBER_CARDS)
    launch = re.search(_FULL_DESIGNATOR, name or "")
    # Asteroids, fields and frames have numbers too, so a name must show that it is a satellite's.
    is_satellite = launch or re.search(r"(?i)\bNORAD", name or "")
    number = catalogue_number(card.text if card else name if name and is_satellite else "")
    return Participants(
        site=text("OBSERVAT", "SITENAME", "SITE", "SITEID", "TELESCOP"),
        station=station_number(text("COSPAR", "STATION", "SITEID") or ""),
        location=tuple(filter(None, map(cards.get, LOCATION_CARDS))),
        name=name,
        number=None if number in _UNKNOWN_NUMBERS else number,
        designator=designator(text("INTLDES", "COSPARID") or (launch[0] if launch else "")),
        remark=f"{card} is not a catalogue number, so it is not used" if card and number is None else "",
    )


def station_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,4}", text) else None


def catalogue_number(text: str) -> int | None:
    """Return the catalogue number in text such as 25544, T0001, NORAD 25544 or ISS (25544), or None.

    The caller must know that the text is meant as one.
    """
    if re.fullmatch(rf"[{ALPHA_5}][0-9]{{4}}", text):
        return (ALPHA_5.index(text[0]) + 10) * 10_000 + int(text[1:])
    forms = (
        r"([0-9]{1,9})(?:U|[.,]0*)?",
        r".*?\b(?i:NORAD[ _#:=-]*(?:ID[ _#:=-]*)?)([0-9]{1,9})\b.*",
        r".*\(([0-9]{5,9})\).*",
    )
    match = re.fullmatch("|".join(forms), text)
    return int(match[1] or match[2] or match[3]) if match else None


def designator(text: str) -> str | None:
    match = re.search(rf"\b{_DESIGNATOR}\b", text, re.ASCII)
    return f"{match[1]} {match[2]}{match[3]}" if match else None
