"""Header cards, read as cameras write them and not only as the FITS standard allows."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+]?\d+)?"


@dataclass(frozen=True)
class Card:
    """One header card. `text` is its value without quotes or padding, and is never empty."""

    name: str
    text: str
    comment: str = ""

    def __str__(self) -> str:
        return f"{self.name} = {self.text!r}"

    @property
    def number(self) -> float | None:
        number, unit = self.quantity
        return None if unit else number

    @property
    def quantity(self) -> tuple[float | None, str]:
        """Return the value's leading number, which may have a decimal comma, and the text after it."""
        if not (match := re.match(_NUMBER, self.text)):
            return None, self.text
        number = float(match[0].lower().replace(",", ".").replace("d", "e"))
        return number if math.isfinite(number) else None, self.text[match.end() :].strip()


Cards = Mapping[str, Card]


def cards_from(cards: Iterable[Card]) -> Cards:
    return {card.name: card for card in cards if card.text}


def first_card(cards: Cards, *names: str) -> Card | None:
    return next(filter(None, map(cards.get, names)), None)


class FitsCards(Mapping[str, Card]):
    """The cards of an astropy header. Only those asked for are parsed, so one broken card harms no other."""

    def __init__(self, header: Any) -> None:
        self.header = header
        self._names = frozenset(header.keys())

    def __getitem__(self, name: str) -> Card:
        if name not in self._names or not (card := parse_card(self.header.cards[name])).text:
            raise KeyError(name)
        return card

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def parse_card(card: Any) -> Card:
    from astropy.io import fits

    try:
        value, comment = card.value, card.comment
    except fits.VerifyError:
        # The value may be an unquoted date or have a decimal comma. `card.image` would try to fix it first.
        value, comment, *_ = *re.split(r"\s/", card._image.partition("=")[2], maxsplit=1), ""
        value = value.strip(" '\"")
    return Card(
        card.keyword.upper(),
        "" if isinstance(value, fits.card.Undefined) else str(value).strip(),
        comment.strip(),
    )


def cards_in_text(text: str) -> FitsCards:
    """Parse a header that is kept as text, with a card on each line or every 80 characters."""
    from astropy.io import fits

    lines = (line[start : start + 80] for line in text.splitlines() for start in range(0, len(line), 80))
    return FitsCards(fits.Header.fromstring("".join(line.ljust(80) for line in lines)))
