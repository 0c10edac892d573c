"""The middle of a frame's exposure. A time that the header leaves open is never guessed."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

from .cards import Card, Cards, first_card
from .header import Header
from .stamps import (
    ARRIVAL,
    END,
    MIDDLE,
    NO_CONVENTION,
    SER_STAMP,
    START,
    NoTime,
    Stamp,
    date_card,
    find_stamps,
    gps_stamps,
)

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
    r"min(ute)?s?": 60,
    r"s(ec(ond)?s?)?": 1,
}
_LONGEST_EXPOSURE = 1e6
#: From each mark to the middle, in exposures.
_TO_MIDDLE = {START: 0.5, MIDDLE: 0.0, END: -0.5}
#: Programs read the clock anew for each card, so cards may differ by this many seconds and still agree.
_SLACK = 2


@dataclass(frozen=True)
class Clock:
    """What the user knows of the camera's clock. `exposure`, `mark` and `utc_offset` fill a header's gaps."""

    offset: float = 0
    row_time: float = 0
    exposure: float | None = None
    mark: str | None = None
    utc_offset: timedelta | None = None


@dataclass(frozen=True)
class Timing:
    """`middle` is the instant for row 0, and `source` names the cards that gave it.

    With no `middle`, `remark` says why. With one, it may hold a caveat. `step` is the stamp's resolution.
    """

    middle: float | None
    exposure: float | None = None
    source: str = ""
    step: float = 0
    remark: str = ""


def frame_timing(header: Header, clock: Clock) -> Timing:
    cards = header.cards
    exposure, exposure_source = _exposure(cards, clock)
    try:
        stamps = (
            gps_stamps(cards)
            or find_stamps(header.own, cards, clock.utc_offset)
            or find_stamps(header.shared, cards, clock.utc_offset)
        )
        if not stamps:
            date = date_card(cards)
            raise NoTime(f"{date} has no time of day" if date else "the file has no time stamp")
        stamps = [_marked(stamp, stamps, exposure, clock.mark) for stamp in stamps]
        if header.planes > 1:
            timing = _in_cube(header, stamps, exposure, exposure_source)
        else:
            timing = _middle(stamps, exposure, exposure_source)
    except NoTime as reason:
        return Timing(None, exposure, remark=str(reason))
    assert timing.middle is not None
    corrections = [
        name for name, value in (("--time-offset", clock.offset), ("--row-time", clock.row_time)) if value
    ]
    return replace(
        timing, middle=timing.middle + clock.offset, source=" ".join([timing.source, *corrections])
    )


def same_exposure(first: Timing, second: Timing) -> bool:
    """Frames with no times count as one exposure."""
    if first.middle is None or second.middle is None:
        return True
    return abs(first.middle - second.middle) <= (first.exposure or 0) / 2


def _exposure(cards: Cards, clock: Clock) -> tuple[float | None, str]:
    for card in filter(None, map(cards.get, _EXPOSURE_CARDS)):
        if (seconds := _seconds(card)) is not None:
            return seconds, card.name
    return clock.exposure, "--exposure"


def _seconds(card: Card, unit: str = "") -> float | None:
    number, suffix = card.quantity
    unit = (suffix or unit).lower()
    # A comment may say more than the unit, as in "in seconds, to 1 ms", so its first unit counts.
    words = [unit] if unit else re.findall(r"[\wµ-]+", card.comment.lower())
    factors = (factor for word in words for names, factor in _UNITS.items() if re.fullmatch(names, word))
    factor = next(factors, None if unit else 1)
    if number is None or factor is None or not 0 <= number * factor < _LONGEST_EXPOSURE:
        return None
    return number * factor


def _marked(stamp: Stamp, others: list[Stamp], exposure: float | None, given: str | None) -> Stamp:
    """A stamp that does not say what it marks takes the user's word, or that of a stamp that does."""
    if stamp.mark:
        return stamp
    if given:
        return replace(stamp, mark=given, cards=(*stamp.cards, "--stamp"))
    for other in others:
        if other.mark and exposure:
            middle = other.instant + _TO_MIDDLE[other.mark] * exposure
            for mark, share in _TO_MIDDLE.items():
                if (
                    abs(stamp.instant + share * exposure - middle)
                    <= min(max(stamp.step, other.step), 1) + 1e-3
                ):
                    return replace(
                        stamp, mark=mark, cards=(*stamp.cards, *(other.cards if mark != START else ()))
                    )
    return stamp if stamp.cards[0] in NO_CONVENTION else replace(stamp, mark=START, assumed=True)


def _best(stamps: list[Stamp], mark: str, exposure: float | None) -> Stamp | None:
    """Raises NoTime if the stamps for this mark contradict each other."""
    rivals = sorted((stamp for stamp in stamps if stamp.mark == mark), key=_rank)
    for rival in rivals[1:]:
        best = rivals[0]
        # One card may be in TIMESYS and another labelled UTC, though both show the same.
        gap = min(abs(best.instant - rival.instant), abs(best.reading.mjd - rival.reading.mjd) * 86400)
        if gap > _SLACK + best.step + rival.step + (exposure or 0) * rival.assumed:
            raise NoTime(f"{' '.join(best.cards)} and {' '.join(rival.cards)} disagree by {gap:.0f} s")
    return rivals[0] if rivals else None


def _rank(stamp: Stamp) -> tuple[bool, bool, float]:
    return stamp.julian, stamp.assumed, stamp.step


def _middle(stamps: list[Stamp], exposure: float | None, exposure_source: str) -> Timing:
    def timing(middle: float, *used: Stamp, needs_exposure: bool = False) -> Timing:
        names = [name for stamp in used for name in stamp.cards] + [exposure_source] * needs_exposure
        return Timing(middle, exposure, " ".join(dict.fromkeys(names)), max(stamp.step for stamp in used))

    if middle := _best(stamps, MIDDLE, exposure):
        # A finer start that bears it out gives the same time with more digits.
        for stamp in stamps if exposure is not None else ():
            finer = not stamp.julian and (middle.julian or stamp.step < middle.step)
            from_start = stamp.instant + (exposure or 0) / 2
            if (
                stamp.mark == START
                and finer
                and 1e-4 < abs(from_start - middle.instant) < min(middle.step, 1)
            ):
                return timing(from_start, stamp, needs_exposure=True)
        return timing(middle.instant, middle)
    start = _best(stamps, START, exposure)
    end = _best(stamps, END, exposure) if not start or exposure is None or _from_gps(start) else None
    if start and end:
        if end.instant < start.instant:
            raise NoTime(f"{' '.join(end.cards)} is before {' '.join(start.cards)}")
        exposure = end.instant - start.instant
        return timing((start.instant + end.instant) / 2, start, end)
    if edge := start or end:
        if exposure is None:
            raise NoTime(
                f"{edge.cards[0]} marks the {edge.mark} of an exposure of unknown length; give --exposure"
            )
        return timing(edge.instant + exposure * (0.5 if start else -0.5), edge, needs_exposure=True)
    name = stamps[0].cards[0]
    if name not in (SER_STAMP, ARRIVAL):
        raise NoTime(f"nothing says which part of the exposure {name} marks; give --stamp")
    meaning = "the SER stamps as they are" if name == SER_STAMP else "when each frame arrived"
    remark = f"times are {meaning}, which may not be mid-exposure; --stamp and --exposure correct that"
    return replace(timing(stamps[0].instant, stamps[0]), remark=remark)


def _from_gps(stamp: Stamp) -> bool:
    return stamp.cards[0].startswith("GPS_")


def _in_cube(header: Header, stamps: list[Stamp], exposure: float | None, exposure_source: str) -> Timing:
    """A cube's middle and end stamps may be those of all its planes together, so only its start is used."""
    cards = header.cards
    axis, unit = cards.get("CTYPE3"), cards.get("CUNIT3")
    timed_axis = axis and re.fullmatch(r"TIME|UTC|TAI|GPS", axis.text.upper())
    card = first_card(cards, *(["CDELT3", "CD3_3"] if timed_axis else []), "KCT")
    cadence = card and _seconds(card, unit.text if unit and card.name != "KCT" else "s")
    starts = [stamp for stamp in stamps if stamp.mark == START]
    if not (card and cadence and starts) or (exposure or 0) > cadence * 1.001:
        raise NoTime(f"the header does not say when each of its {header.planes} planes was exposed")
    first = _middle(starts, exposure, exposure_source)
    assert first.middle is not None
    return replace(first, middle=first.middle + header.plane * cadence, source=f"{first.source} {card.name}")
