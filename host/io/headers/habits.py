"""The table of cameras and capture programs whose headers depart from the FITS standard."""

import re
from dataclasses import dataclass

from .cards import Cards

_NAMING_CARDS = ("CREATOR", "SWCREATE", "PROGRAM", "SOFTWARE", "ORIGIN", "INSTRUME", "TELESCOP")


@dataclass(frozen=True)
class Habit:
    """How one camera's or program's headers depart from the standard.

    A header has this habit if one of its naming cards matches the pattern `name`. With `stamps_the_end`, a
    DATE-OBS that does not say what it marks is the end of the exposure. So is a DATE-OBS with exactly the
    `comment`, whatever names the header has. `exposure` is a card that holds the exposure in seconds.
    """

    name: str
    stamps_the_end: bool = False
    comment: str = ""
    exposure: str = ""


HABITS = (
    Habit(r"Seestar", stamps_the_end=True, comment="image created time"),
    # From version 4 on, SharpCap writes its estimate of the start instead.
    Habit(r"SharpCap(?!\W*v?([4-9]|\d\d))", stamps_the_end=True, comment="system clock"),
    Habit(r"DWARF", exposure="EXP"),
)


def habits_of(cards: Cards) -> list[tuple[Habit, str]]:
    """Return each habit that the header has, with the name of the card that shows it."""
    names = list(filter(None, map(cards.get, _NAMING_CARDS)))
    return [
        (habit, card.name) for habit in HABITS for card in names if re.search(habit.name, card.text, re.I)
    ]


def comment_means_end(comment: str) -> bool:
    return bool(comment) and any(comment.lower() == habit.comment for habit in HABITS)
