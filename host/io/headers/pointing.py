"""What a header says of where the camera points and how wide it sees. These are hints, and may be wrong."""

import math
import re

from .cards import Card, Cards, first_card

_SCALE_CARDS = ("PIXSCALE", "PIXSCAL1", "SECPIX", "SECPIX1", "IM_SCALE", "SCALE", "PLTSCALE")


def mount_place(cards: Cards) -> tuple[float, float] | None:
    """Return the RA and Dec that the mount reported, in degrees."""
    for names in (("RA", "DEC"), ("OBJCTRA", "OBJCTDEC"), ("TELRA", "TELDEC"), ("RA_DEG", "DEC_DEG")):
        ra, dec = map(cards.get, names)
        if ra and dec and None not in (angles := (_degrees(ra, is_ra=True), _degrees(dec, is_ra=False))):
            return angles  # type: ignore[return-value]
    return None


def field_width(cards: Cards, columns: int) -> float | None:
    """Return the frame's width in degrees, from a scale in arcseconds a pixel or from the optics."""
    scale, pixel, focal_length = (
        max((card and card.quantity[0]) or 0, 0)
        for card in (first_card(cards, *names) for names in (_SCALE_CARDS, ["XPIXSZ"], ["FOCALLEN"]))
    )
    # XPIXSZ is in micrometres, after binning, and FOCALLEN in millimetres.
    degrees = scale / 3600 or (focal_length and math.degrees(pixel / focal_length / 1000))
    return degrees * columns or None


def sexagesimal(text: str) -> float | None:
    """Return the value of text such as -33:56:24 or 33°56.4', or None if it has not two or three parts."""
    parts = re.findall(r"\d+(?:[.,]\d*)?", text)
    if not 2 <= len(parts) <= 3:
        return None
    size = sum(float(part.replace(",", ".")) / 60**place for place, part in enumerate(parts))
    return -size if text.startswith("-") else size


def _degrees(card: Card, *, is_ra: bool) -> float | None:
    """Return a card's angle in degrees. An RA is read as hours if it has minutes, or its comment says so."""
    if card.number is not None:
        return card.number * (15 if is_ra and re.search(r"(?i)\bh(ours?|rs?)?\b", card.comment) else 1)
    size = sexagesimal(card.text)
    return size and size * (15 if is_ra else 1)
