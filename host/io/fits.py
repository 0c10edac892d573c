"""FITS: plain or compressed, with any number of extensions, cubes and colour planes."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .fits_file import open_fits
from .frame import Entries
from .headers.cards import Cards, FitsCards, first_card
from .headers.header import Header
from .headers.timing import Clock, frame_timing, same_exposure
from .limits import check_decoded, check_frames

#: Words in the name of an extension that describes an image and is not one.
_NOT_A_FRAME = re.compile(
    r"\w*MASKS?|(I|INV)?VAR(IANCE)?|ERR(ORS?)?|DQ\w*|QUAL(ITY)?|UNCERT\w*|WEIGHTS?|WHT|WGT|SIGMA|STD(DEV)?|RMS"
    r"|NOISE|FLAGS?|BPM|MSK|CTX|CON|BKG|BACKGROUND|PSF|EXPMAP|THUMBNAIL|WCSDVARR|IMARR"
)
#: These programs write three planes only for colour.
_WRITE_COLOUR = re.compile(
    r"MaxIm|SharpCap|Siril|PixInsight|ASTAP|N\.I\.N\.A|FireCapture|Seestar|ASIAIR|INDI", re.I
)


def read_fits(path: Path, first: int) -> Entries:
    with open_fits(path) as units:
        for header, unit, layout in _images(units):
            check_frames(header.planes)
            for plane in range(first, header.planes):
                yield replace(header, plane=plane), partial(_decode, unit, layout, plane)
            first = max(first - header.planes, 0)


def _images(units: Any) -> Iterator[tuple[Header, Any, str]]:
    primary = FitsCards(units[0].header)
    previous = None
    for number, unit in enumerate(units):
        cards = FitsCards(unit.header) if number else primary
        if not unit.is_image or len(unit.shape) < 2 or 0 in unit.shape or _describes_an_image(cards):
            continue
        header = Header(unit.shape[-2:], cards, primary if number else {}, extension=number)
        layout = _layout(unit.shape, header.cards)
        planes = math.prod(unit.shape[: -2 if layout == "grey" else -3])
        shape = unit.shape[-3:-1] if layout == "interleaved" else unit.shape[-2:]
        header = replace(header, shape=shape, planes=planes, stacked=planes > 1)
        if previous and same_exposure(
            *(frame_timing(each, Clock(exposure=0)) for each in (previous, header))
        ):
            header = replace(header, sensor=previous.sensor + 1)
        yield header, unit, layout
        previous = header


def _describes_an_image(cards: Cards) -> bool:
    names = [cards.get("HDUCLAS2"), first_card(cards, "EXTTYPE", "EXTNAME")]
    words = (word for card in names if card for word in re.findall("[A-Z]+", card.text.upper()))
    return any(map(_NOT_A_FRAME.fullmatch, words))


def _layout(shape: tuple[int, ...], cards: Cards) -> str:
    """Return "grey", "planar" or "interleaved".

    Three planes are three frames unless the header shows that they are colours.
    """
    if len(shape) == 3 and shape[2] == 3 and shape[0] > 3:
        return "interleaved"
    if len(shape) < 3 or shape[-3] != 3:
        return "grey"

    def says(pattern: re.Pattern[str] | str, *names: str) -> bool:
        return any(re.search(pattern, card.text) for card in filter(None, map(cards.get, names)))

    colour = (
        says("(?i)RGB|COLOU?R", "CTYPE3", "COLORTYP", "COLORSPC", "CSPACE", "COLOR")
        or says(_WRITE_COLOUR, "SWCREATE", "SWMODIFY", "PROGRAM", "CREATOR", "SOFTWARE")
        or bool(first_card(cards, "BAYERPAT", "ROWORDER") and not first_card(cards, "CTYPE3", "KCT"))
    )
    return "planar" if colour else "grey"


def _decode(unit: Any, layout: str, plane: int) -> NDArray[Any]:
    stack = unit.shape[: -2 if layout == "grey" else -3]
    check_decoded(math.prod(unit.shape[len(stack) :]) * abs(unit.header["BITPIX"]) // 8, "a frame")
    if stack:
        # Before astropy 5.3, a compressed cube can only be read whole.
        image = (unit.section if hasattr(unit, "section") else unit.data)[
            tuple(map(int, np.unravel_index(plane, stack)))
        ]
    else:
        image = unit.data
        del unit.data
    return np.moveaxis(image, 0, -1) if layout == "planar" else np.asarray(image)
