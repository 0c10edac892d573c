"""The time stamps in a header, each with the part of the exposure that it marks, where that is said."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from .cards import Card, Cards, first_card
from .dates import TimeOfDay, read_date, read_time, zone_offset
from .habits import comment_means_end
from .instants import DAY, JD_OF_MJD_ZERO, SCALES, Reading, to_instant

START, MIDDLE, END = "start", "middle", "end"
#: Cards that the readers make for stamps that are not in a FITS header.
SER_STAMP, EXIF_STAMP, ARRIVAL, GIVEN_START = "SER", "DateTimeOriginal", "arrival", "--start"
#: A live frame has this card if its arrival was read from a clock that nothing keeps right.
UNSYNCHRONISED = "unsynchronised"

_DATES = ("DATE-OBS", "DATE_OBS", "DATEOBS", "UT-DATE", "UTDATE", "UTC-DATE", "OBS-DATE", "OBSDATE")
#: The cards with calendar times, best first, by the part of the exposure that their names mark. Those under
#: None mark the start unless something says otherwise. Each may hold a date and time, or a time of day that
#: goes with one of _DATES.
_CALENDAR_CARDS = {
    MIDDLE: ("DATE-AVG", "DATE-MID", "DATE_AVG", "MIDPOINT", "TIME-MID", "UT-MID", "UTMIDDLE"),
    START: ("DATE-BEG", "DATE-STA", "TIME-BEG", "UT-STR", "UTSTART", "UT-START", "UTCSTART"),
    END: ("DATE-END", "DATE_END", "TIME-END", "UT-END", "UTEND", "UTSTOP", "UT-STOP"),
    None: (*_DATES, "TIME-OBS", "TIME_OBS", "TIMEOBS", "UTC-OBS", "UT-OBS", "OBS-TIME", "UT", "UTC", "UTIME"),
}
_JULIAN_CARDS = {
    MIDDLE: ("MJD-AVG", "MJD-MID", "JD-AVG", "JD-MID", "EXPMID"),
    START: ("MJD-BEG", "MJD-STR", "MJDSTART", "JD-BEG", "JDSTART", "JD-START", "EXPSTART"),
    END: ("MJD-END", "MJDEND", "JD-END", "JDEND", "EXPEND"),
    None: ("MJD-OBS", "MJD_OBS", "JD-OBS", "JD", "MJD", "JD_UTC"),
}
#: Programs take these stamps at any point of the exposure.
NO_CONVENTION = ("JD", "MJD", "JD_UTC", EXIF_STAMP, SER_STAMP, ARRIVAL, GIVEN_START)
#: These words name what happens once the exposure is over.
_AFTERWARDS = r"read[- ]?out|download(ed)?|transfer(red)?|received|saved?|written|creat(ed|ion)"
_MARK_WORDS = {
    START: rf"\b(start|beg[iau]n|open)(?!\w* (of )?(the )?({_AFTERWARDS}))",
    MIDDLE: r"\b(mid(dle|point|exposure|time)?|cent(re|er|ral)|average)\b",
    END: rf"\b(end(ed|ing|s)?|stop|finish(ed)?|closed?|complet(ed?|ion)|after exposure|{_AFTERWARDS})\b",
}
_AWAY_FROM_EARTH = r"(?i)helio|bary|[hb]jd|solarsys"
_SURVEYS_BEGIN, _MJD_OF_2200 = datetime(1900, 1, 1), 124593


class NoTime(Exception):
    """Raised when a frame's time cannot be known. The message says why."""


@dataclass(frozen=True)
class Stamp:
    """A time stamp from a header, and the part of the exposure that it marks.

    `step` is the resolution of its last digit, in seconds. `reading` is before any change of time scale. A
    mark that is `assumed` rests on convention alone. One that is `late` may include the read-out.
    """

    cards: tuple[str, ...]
    instant: float
    reading: Reading
    step: float
    mark: str | None
    julian: bool = False
    assumed: bool = False
    late: bool = False


def find_stamps(own: Cards, cards: Cards, utc_offset: timedelta | None) -> list[Stamp]:
    """Return the time stamps in `own`, completed from `cards`.

    Raises NoTime if there are some and none can be used.
    """
    for card in filter(None, map(cards.get, ("TREFPOS", "TIMEREF"))):
        if re.match(_AWAY_FROM_EARTH, card.text) or (
            card.name == "TREFPOS" and card.text.upper()[:3] not in ("TOP", "GEO")
        ):
            raise NoTime(f"{card}, so its stamp is not the time at the camera")
    reader = _StampReader(cards, utc_offset)
    problems = []
    for attempts in (reader.exposure_cards(own), reader.other_cards(own)):
        stamps = []
        for attempt in attempts:
            try:
                stamps += attempt()
            except NoTime as problem:
                problems.append(problem)
        if stamps:
            return stamps
    if problems:
        raise problems[0]
    return []


def gps_stamps(cards: Cards) -> list[Stamp]:
    """Return a GPS camera's shutter times, as SharpCap and N.I.N.A. write them, if it had a lock."""
    flag, status = cards.get("GPS_SFLG"), first_card(cards, "GPS_STAT", "GPSSTAT")
    if flag and flag.number is not None:
        # QHY's receiver state is 3 when locked. SharpCap writes the whole byte, with that in bits 4 and 5.
        locked = flag.number == 3 or int(flag.number) >> 4 & 3 == 3
    else:
        locked = bool(status and re.fullmatch(r"locked|[1-9]\d* sats", status.text, re.IGNORECASE))
    stamps = []
    for mark, letter in ((START, "S"), (END, "E")) if locked else ():
        card = first_card(cards, f"GPS_{letter}UTC", f"GPS_{letter}T")
        try:
            found = _StampReader({}, None).calendar(replace(card, comment=""), mark) if card else []
        except NoTime:
            continue
        micro = first_card(cards, f"GPS_{letter}U", f"GPS_{letter}US")
        for stamp in found:
            if micro and micro.number is not None:
                instant = stamp.instant - stamp.reading.second % 1 + micro.number / 1e6
                stamp = replace(stamp, cards=(*stamp.cards, micro.name), instant=instant, step=1e-6)
            stamps.append(stamp)
    return stamps


Attempts = Iterator[Callable[[], list[Stamp]]]


class _StampReader:
    def __init__(self, cards: Cards, utc_offset: timedelta | None) -> None:
        self._cards, self._utc_offset = cards, utc_offset

    def exposure_cards(self, own: Cards) -> Attempts:
        for table, read in ((_CALENDAR_CARDS, self.calendar), (_JULIAN_CARDS, self.julian)):
            for mark, names in table.items():
                yield from (partial(read, card, mark) for card in filter(None, map(own.get, names)))

    def other_cards(self, own: Cards) -> Attempts:
        for card in filter(None, map(own.get, (SER_STAMP, ARRIVAL, GIVEN_START, EXIF_STAMP, "DATE-LOC"))):
            local = card.name in (EXIF_STAMP, "DATE-LOC")
            yield partial(self.calendar, replace(card, comment="local") if local else card, None)

    def calendar(self, card: Card, mark: str | None) -> list[Stamp]:
        used = [card]
        if re.search(_AWAY_FROM_EARTH, card.comment):
            raise NoTime(f"{card} is not the time at the camera, by its comment")
        try:
            days, time = _days_and_time(card)
            if time is None:
                return []
            if not days:
                if not (date := self._date_for(card)) or date == card:
                    raise NoTime(f"{card} has no date to go with it")
                used.append(date)
                days = self._days_of(date, time, mark)
            day = self._one_of(days, used[-1])
            if day < _SURVEYS_BEGIN or day == datetime(1970, 1, 1):
                raise NoTime(f"{used[-1]} is from a clock that was not set")
            offset, scale, scale_cards = self._clock(used, time.zone)
            reading = Reading(day + time.minutes - offset, time.second)
            names = (*(each.name for each in reversed(used)), *scale_cards)
            mark = mark or next(filter(None, map(_mark_in_comment, used)), None)
            late = bool(re.search(_AFTERWARDS, card.comment.lower()))
            return [Stamp(names, to_instant(reading, scale), reading, time.step, mark, late=late)]
        except (ValueError, OverflowError):
            raise NoTime(f"cannot read {' with '.join(map(str, used))} as a date and time") from None

    def julian(self, card: Card, mark: str | None) -> list[Stamp]:
        if (mjd := _mjd(card)) is None or re.search(_AWAY_FROM_EARTH, card.comment):
            return []
        # WCS libraries add the MJD of a date that has no time of day.
        if mjd % 1 == 0 and first_card(self._cards, *_DATES):
            return []
        offset, scale, scale_cards = self._clock([card], "")
        reading = Reading.of_mjd(mjd - offset.total_seconds() / DAY)
        step = DAY / 10 ** len(repr(card.number).partition(".")[2])
        mark = mark or _mark_in_comment(card)
        return [Stamp((card.name, *scale_cards), to_instant(reading, scale), reading, step, mark, True)]

    def _date_for(self, time: Card) -> Card | None:
        return first_card(self._cards, *(["DATE-END"] if time.name == "TIME-END" else []), *_DATES)

    def _days_of(self, date: Card, time: TimeOfDay, mark: str | None) -> list[datetime]:
        """Return the days on which `time` may fall.

        The date is that of the exposure's start, so a later stamp with an earlier time of day is after
        midnight.
        """
        days, start = read_date(date.text, date.comment)
        if start:
            return [day + timedelta(round((start.minutes - time.minutes) / timedelta(1))) for day in days]
        if mark in (MIDDLE, END) and date.name in _DATES:
            card = first_card(self._cards, *_CALENDAR_CARDS[START], *_CALENDAR_CARDS[None][len(_DATES) :])
            if card and time.minutes < read_time(card.text).minutes:
                return [day + timedelta(1) for day in days]
        return days

    def _one_of(self, days: list[datetime], card: Card) -> datetime:
        if len(days) > 1:
            julian = (self._cards.get(name) for names in _JULIAN_CARDS.values() for name in names)
            known = [mjd for card in julian if card and (mjd := _mjd(card))]
            near = [day for day in days if any(-0.6 < mjd - Reading(day, 0).mjd < 1.6 for mjd in known)]
            if len(near) != 1:
                raise NoTime(f"{card} could be {' or '.join(f'{day:%Y-%m-%d}' for day in days)}")
            days = near
        return days[0]

    def _clock(self, used: list[Card], zone: str) -> tuple[timedelta, str, tuple[str, ...]]:
        """Return a stamp's UTC offset, its time scale, and the card or option that gave them.

        What a card says of itself overrides TIMESYS.
        """
        comments = " ".join(card.comment for card in used)
        named = re.search(r"\b(TAI|TT|TDB)\b", comments)
        utc = re.search(r"(?i)\b(UTC?|GMT|universal)\b", comments) or used[0].name.startswith("UT")
        system = self._cards.get("TIMESYS")
        if zone.upper() in SCALES:
            return timedelta(), SCALES[zone.upper()], ()
        if zone and (zone.upper() == "Z" or not zone.isalpha()):
            return zone_offset(zone), "UTC", ()
        if zone or (re.search(r"(?i)\blocal\b(?! (system |computer |PC )?clock)", comments) and not utc):
            return self._local(used[0])
        if named or utc:
            return timedelta(), named[0] if named else "UTC", ()
        if system:
            return self._system_clock(system, used[0])
        return self._utc_offset or timedelta(), "UTC", ("--utc-offset",) if self._utc_offset else ()

    def _system_clock(self, system: Card, stamp: Card) -> tuple[timedelta, str, tuple[str, ...]]:
        name = system.text.upper().partition("(")[0].strip()
        if name in SCALES:
            return timedelta(), SCALES[name], () if SCALES[name] == "UTC" else (system.name,)
        if name in ("LOCAL", "LT"):
            return self._local(stamp)
        try:
            return zone_offset(name), "UTC", (system.name,)
        except ValueError:
            raise NoTime(f"cannot convert {system} to UTC") from None

    def _local(self, card: Card) -> tuple[timedelta, str, tuple[str, ...]]:
        if self._utc_offset is None:
            raise NoTime(f"{card} is local time; give its zone with --utc-offset")
        return self._utc_offset, "UTC", ("--utc-offset",)


def _days_and_time(card: Card) -> tuple[list[datetime], TimeOfDay | None]:
    """Return a card's possible days and its time.

    Only its name tells whether 21-01-05 is a date or a time.
    """
    if "DATE" not in card.name or ":" in card.text[:3]:
        with suppress(ValueError):
            return [], read_time(card.text)
    return read_date(card.text, card.comment)


def _mjd(card: Card) -> float | None:
    if (days := card.number) is None:
        return None
    mjd = days - JD_OF_MJD_ZERO if days > JD_OF_MJD_ZERO else days
    return mjd if Reading(_SURVEYS_BEGIN, 0).mjd < mjd < _MJD_OF_2200 else None


def _mark_in_comment(card: Card) -> str | None:
    """Return the part of the exposure that a card's comment names, or None.

    The first one named counts, as in "end of exposure (start + EXPTIME)".
    """
    if comment_means_end(card.comment):
        return None  # another stamp, or the user, may know better than the table of habits
    comment = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", card.comment).lower()
    places = {
        match.start(): mark for mark, words in _MARK_WORDS.items() if (match := re.search(words, comment))
    }
    return places[min(places)] if places else None


def date_card(cards: Cards) -> Card | None:
    return first_card(cards, *_DATES)
