"""Lengths of time in a header, such as the exposure, in whatever unit the header gives them."""

import re

from .cards import Card, Cards
from .habits import habits_of

_EXPOSURE_CARDS = (
    "EXPTIME",
    "XPOSURE",
    "EXPOSURE",
    "EXP_TIME",
    "EXP-TIME",
    "ITIME",
    "INTTIME",
    "ExposureTime",
)
_UNITS = {
    r"ms(ecs?)?|milli-?sec(ond)?s?": 1e-3,
    r"[uµ]s(ecs?)?|micro-?sec(ond)?s?": 1e-6,
    r"s(ec(ond)?s?)?": 1,
    r"min(ute)?s?": 60,
    r"h(ours?|rs?)?": 3600,
    r"d(ays?)?": 86400,
}
#: These also mean other things, such as "minimum", so they count only where nothing but a unit could stand.
_AMBIGUOUS = re.compile(r"min|[dh]|day|hour|minute")
_UNIT_PLACE = r"(^|[\[(,:]\s*|\b(in|units?( of)?|time|exposure|duration) ){}\.?\s*($|[\]),;])"
_LONGEST_EXPOSURE = 1e6
#: Many programs write the exposure in seconds whatever TIMEUNIT says, so TIMEUNIT is ignored if it would make
#: the exposure longer than this many seconds.
_LONGEST_BY_TIMEUNIT = 3600


def exposure_in(cards: Cards) -> tuple[float, str] | None:
    """Return the exposure in seconds and the names of the cards that gave it, or None."""
    for name in (*_EXPOSURE_CARDS, *(habit.exposure for habit, _ in habits_of(cards))):
        if not (card := cards.get(name)):
            continue
        plain, by_unit = seconds_in(card), seconds_in(card, time_unit(cards))
        if by_unit != plain and (by_unit or 0) <= (
            _LONGEST_EXPOSURE if name == "XPOSURE" else _LONGEST_BY_TIMEUNIT
        ):
            seconds, source = by_unit, f"{name} TIMEUNIT"
        else:
            seconds, source = None if by_unit != plain and name == "XPOSURE" else plain, name
        if seconds is not None and 0 <= seconds < _LONGEST_EXPOSURE:
            return seconds, source
    return None


def time_unit(cards: Cards) -> str:
    """Return the unit of the durations that do not state their own."""
    return card.text if (card := cards.get("TIMEUNIT")) else "s"


def seconds_in(card: Card, default_unit: str = "s") -> float | None:
    """Return a card's value in seconds, or None if it is no number or its unit is not known."""
    number, suffix = card.quantity
    factor = _factor(suffix or _unit_in_comment(card.comment) or default_unit)
    return None if number is None or factor is None else number * factor


def _factor(unit: str) -> float | None:
    return next((factor for names, factor in _UNITS.items() if re.fullmatch(names, unit.lower())), None)


def _unit_in_comment(comment: str) -> str:
    """Return the first unit that is the card's own. One after a number, as in "to 1 ms", is that number's."""
    comment = re.sub(r"\d[\d.]*\s*[a-zµ]*", "0", comment.lower())
    for word in re.findall(r"(?<![\w'/])[a-zµ][\wµ-]*", comment):
        if _factor(word) and (not _AMBIGUOUS.fullmatch(word) or re.search(_UNIT_PLACE.format(word), comment)):
            return str(word)
    return ""
