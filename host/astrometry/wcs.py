"""Converts pixels to ICRS, with a frame's own WCS or a plate solver's file beside it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..imaging.geometry import Floats, Positions, to_columns
from ..io.headers.cards import Cards, FitsCards, cards_in_text, first_card, parse_card
from ..io.headers.header import Header
from ..io.quiet import quietly
from .earth import to_places, to_vectors

NO_WCS = "it has no WCS, and no .wcs file beside it"
_LONGEST_SOLUTION = 1 << 20
_NUMERIC = re.compile(
    r"(CRVAL|CRPIX|CDELT|CROTA)[12]|(CD|PC)[12]_[12]|(PV[12]|[AB]P?_\d+)_\d+|EQUINOX|EPOCH|L(ON|AT)POLE"
)
#: The other WCS cards, including those for distortion: SIP, lookup tables, IRAF's and the Digitized Sky
#: Survey's.
_OTHER = re.compile(
    r"(CTYPE|CUNIT)[12]$|RADEC?SYS$|LONGPOLE|PROJP|(CD|PC)00[12]00[12]|PS[12]_|[AB]P?_ORDER"
    r"|C[PQ](DIS|ERR)|D[PQ][12]|D2IM|AXISCORR|WAT[12]|PLT|AMD|PPO|CNPIX|[XY]PIXELSZ"
)
_SCALE_CARDS = ("CD1_1", "CD1_2", "CDELT1", "PC1_1", "PC1_2", "CD001001", "PC001001")
_TABLE_CARDS = ("CPDIS1", "CPDIS2", "D2IMDIS1", "D2IMDIS2", "D2IMFILE")
_FRAME_CARDS = ("RADESYS", "RADECSYS", "EQUINOX")


class NoWcs(Exception):
    """Raised when a frame's WCS cannot be used. The message says why."""


class Wcs(Protocol):
    """What takes a frame's pixels to the sky: a FrameWcs from its file, or a plate that was solved."""

    @property
    def source(self) -> str: ...

    @property
    def turn(self) -> Floats | None: ...

    def turned(self, turn: Floats) -> "Wcs": ...

    def to_icrs(self, positions: Positions) -> Floats: ...


@dataclass(frozen=True)
class FrameWcs:
    """The WCS of one frame. Its `source` is "header" or "wcs file".

    If it is `flipped`, it counts rows from the last. `turn` is a matrix that takes the directions of the WCS
    to this frame's, if the camera has turned since it was solved.
    """

    cards: FitsCards
    source: str
    frame: Header
    flipped: bool = False
    turn: Floats | None = None

    def turned(self, turn: Floats) -> "FrameWcs":
        other = replace(self, turn=turn)
        vars(other)["_wcs"] = self._wcs  # making it again for each frame of a video would be slow
        return other

    def to_icrs(self, positions: Positions) -> Floats:
        """Return a row of RA and Dec, in degrees, for each position. One that is off the sky gives NaN."""
        pixels = to_columns(positions.conj() + 1j * (self.frame.shape[0] - 1) if self.flipped else positions)
        with quietly():
            from astropy.coordinates import SkyCoord
            from astropy.wcs.utils import wcs_to_celestial_frame

            try:
                wcs = self._wcs
                world = wcs.all_pix2world(pixels, 0)[:, [wcs.wcs.lng, wcs.wcs.lat]]
                system = wcs_to_celestial_frame(wcs)
            except Exception as error:  # wcslib's faults come as errors of many kinds
                raise NoWcs(f"its WCS is unusable ({str(error).strip().splitlines()[-1]})") from error
            # Some versions of astropy take ecliptic axes for equatorial ones.
            if wcs.wcs.lngtyp not in ("RA", "GLON") and "ecliptic" not in system.name:
                raise NoWcs(f"its WCS has {wcs.wcs.lngtyp} for an axis, which cannot be turned into ICRS")
            if system.name != "icrs":
                icrs = SkyCoord(*world.T, unit="deg", frame=system).icrs
                world = np.column_stack([icrs.ra.deg, icrs.dec.deg])
        world[:, 0] %= 360
        return np.asarray(world) if self.turn is None else to_places(to_vectors(world) @ self.turn.T)

    @cached_property
    def _wcs(self) -> Any:
        from astropy.io import fits
        from astropy.wcs import WCS

        header = fits.Header([("NAXIS", 2), *_plain_cards(self.cards.header.cards)])
        inherits = (inherit := self.cards.get("INHERIT")) and inherit.text == "True"
        if inherits and not first_card(self.cards, *_FRAME_CARDS):
            for card in filter(None, map(self.frame.shared.get, _FRAME_CARDS)):
                header[card.name] = card.number or card.text
        if self.source == "header" and first_card(self.cards, *_TABLE_CARDS):
            with fits.open(self.frame.file) as extensions:
                return WCS(header, extensions)
        return WCS(header)


def _plain_cards(cards: Iterable[Any]) -> Iterator[Any]:
    """Yield the cards that define a two-axis WCS, in a form that wcslib reads."""
    for card in cards:
        name = card.keyword
        if _NUMERIC.fullmatch(name):
            # wcslib would ignore a number in quotes, or with a comma or a D, and use a default instead.
            value = parse_card(card)
            if (number := replace(value, text=value.text.lstrip("JB")).number) is not None:
                yield name, number
            elif name not in ("EPOCH", "EQUINOX"):
                raise ValueError(f"{value} is not a number")
        elif _OTHER.match(name):
            # The comment is left out, as wcslib refuses one that is not ASCII.
            yield name, card.value


def solution_files(frame: Path) -> list[Path]:
    """Return the paths where a plate solver may have left a WCS for this file."""
    stem = re.sub(r"\.[^.]+(\.(fz|gz|bz2))?$", "", frame.name, flags=re.IGNORECASE)
    return [frame.with_name(f"{name}.wcs") for name in dict.fromkeys([frame.name, frame.stem, stem])]


def find_wcs(header: Header) -> FrameWcs | None:
    """Return a frame's WCS, or None if it has none.

    A plate solver's file comes first, as a header's WCS may be only where the mount thought it was pointing.
    """
    # One solver's file cannot describe several sensors.
    for path in solution_files(header.file) if header.file and not header.sensor else ():
        if path.is_file():
            return _solved(path, header)
    if header.extension is None:
        return None
    for cards in (header.own, *([] if header.sensor else [header.shared])):
        if isinstance(cards, FitsCards) and _is_celestial(cards):
            return FrameWcs(_complete(cards), "header", header)
    return None


def _solved(path: Path, frame: Header) -> FrameWcs:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file, quietly():
            text = file.read(_LONGEST_SOLUTION)
            cards = cards_in_text(text)
    except OSError as error:
        raise NoWcs(f"{path.name}: {error.strerror}") from error
    if not _is_celestial(cards):
        raise NoWcs(f"{path.name} holds no WCS")
    sides = [first_card(cards, *names) for names in (("IMAGEH", "NAXIS2"), ("IMAGEW", "NAXIS1"))]
    if any(card and card.number not in (0, side) for card, side in zip(sides, frame.shape, strict=True)):
        raise NoWcs(f"{path.name} is for a frame of another size")
    # ASTAP turns a picture over as it loads it, to have row 1 at the bottom. Astrometry.net does not.
    return FrameWcs(_complete(cards), "wcs file", frame, frame.extension is None and "ASTAP" in text)


def _is_celestial(cards: Cards) -> bool:
    axis = cards.get("CTYPE1")
    return bool(axis and re.match(r"(RA--|DEC-|.LON|.LAT)-", axis.text)) or "PLTRAH" in cards


def _complete(cards: FitsCards) -> FitsCards:
    """Return the cards, or raise NoWcs if they are incomplete or only a placeholder.

    astropy would silently fill the gaps with 1 degree a pixel, at RA and Dec 0.
    """
    missing = [name for name in ("CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2") if name not in cards]
    if not first_card(cards, *_SCALE_CARDS):
        missing.append("CD or CDELT")
    if missing and "PLTRAH" not in cards:
        raise NoWcs(f"its WCS has no {missing[0]}")
    if _is_placeholder(cards):
        raise NoWcs("its WCS is only a placeholder; solve the frame first")
    return cards


def _is_placeholder(cards: Cards) -> bool:
    """Return whether the WCS is a placeholder for a plate solver to fill in later.

    Capture programs such as stvid write one at RA and Dec 0.
    """

    def number(*names: str) -> float | None:
        return card.number if (card := first_card(cards, *names)) else None

    is_turned = any(number(name) for name in ("CD1_2", "CD2_1", "PC1_2", "PC2_1", "CROTA2"))
    scale = 0 if is_turned else abs(number("CD1_1", "CDELT1") or 0) * abs(number("PC1_1") or 1)
    at_origin = number("CRVAL1") == number("CRVAL2") == 0
    unsolved = (flag := cards.get("PLTSOLVD")) and flag.text in ("False", "F")
    return scale == 1 or (
        at_origin and bool(unsolved or number("CRRES1") == 0 or abs(scale * 3600 - 1) < 1e-4)
    )
