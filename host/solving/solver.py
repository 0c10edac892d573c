"""Solves a frame or checks its WCS. No solver is trusted: each guess must match the catalogue."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..astrometry.wcs import NoWcs, Wcs
from . import solve_field, tetra
from .frame_stars import FrameStars
from .matching import Field, Match, Pairs, match_stars, refined, under
from .star_catalogue import StarCatalogue, gaia

LEAST_STARS, _SETTLING_STARS = 5, 16
#: A WCS that is nearly right has its stars within this many pixels.
_NEARLY = 4.0
#: A file's WCS is replaced if half its stars miss by more than the first of these, in pixels, or a tenth by
#: more than the second, and a solution of ours misses them by under half as much.
_PERCENTILES, _MOST_MISSES = (50, 90), (1.0, 2.0)
#: A WCS that matches nothing is wrong if its field has this many catalogue stars, and the frame as many
#: whose errors are under so many pixels.
_ENOUGH_STARS, _PLAIN_ERROR = 10, 0.2
#: Narrow fields, which may have too few of Gaia's bright stars, end at this width in degrees.
_NARROW = 2.5
#: A field over this many degrees gets up to so many guesses, until one matches this share of its stars.
_WIDE, _WIDE_GUESSES, _COMPLETE = 20, 4, 0.95


@dataclass(frozen=True)
class Hints:
    """What may speed a solution: the frame's `width` in degrees, and a `place` near its RA and Dec.

    `seeds` are WCSs that may be nearly right, and `catalogue` has more stars for them. If the width is
    `certain`, a slow search of other widths is not made.
    """

    width: float | None = None
    place: tuple[float, float] | None = None
    seeds: Sequence[Wcs] = ()
    catalogue: StarCatalogue | None = None
    certain: bool = False


@dataclass(frozen=True)
class Verdict:
    """A WCS that may be used. With no `match` it is unverified. `remark` says why, or what it replaces."""

    wcs: Wcs
    match: Match | None
    remark: str = ""


def solve(stars: FrameStars, hints: Hints) -> Match:
    """Return the match of a WCS that is fitted to these stars. Raises NoWcs, with the cure, if none is."""
    for some in filter(None, [stars, stars.without_sharp()]):
        if match := _from_seeds(some, hints) or _searched(some, hints):
            return _settled(match)
    if len(stars) < LEAST_STARS:
        raise NoWcs(f"it shows under {LEAST_STARS} stars, which is too few to solve")
    if not solve_field.is_installed():
        fields = f"a field under {_NARROW}°" if tetra.is_installed() else "this computer"
        cure = f"{fields} may need solve-field: install astrometry.net and astrometry-data-tycho2"
    elif hints.width and hints.width > _NARROW:
        cure = "it may be cloudy, or show too few stars"
    else:
        cure = "give its width with --field; one under 0.8° may need deeper indexes for solve-field"
    raise NoWcs(f"its stars match no field in the catalogue; {cure}")


def check(wcs: Wcs, stars: FrameStars, hints: Hints) -> Verdict:
    """Return a file's WCS, or a better one. Raises NoWcs if it is wrong and the frame will not solve."""
    field = Field.of(wcs, stars.shape)
    if not (np.isfinite(field.centre).all() and field.pixel > 0):
        own = solve(stars, hints)
        return Verdict(own.wcs, own, "its WCS is off the sky, and is replaced")
    hints = replace(hints, seeds=[wcs, *hints.seeds], width=hints.width or field.width, certain=True)
    direct = match_stars(wcs, stars, gaia(), _NEARLY)
    is_right = direct.is_significant(blind=False) and np.median(direct.misses) < _MOST_MISSES[1]
    seeded = _from_seeds(stars, hints) if is_right else None
    if is_right and not seeded:
        return Verdict(wcs, direct)
    try:
        own = _settled(seeded) if seeded else solve(stars, hints)
    except NoWcs as reason:
        listed = len(field.stars_in(gaia(), _ENOUGH_STARS)) * field.share
        if listed < _ENOUGH_STARS:
            return Verdict(wcs, None, "its field holds too few catalogue stars to check its WCS")
        if np.count_nonzero(stars.errors < _PLAIN_ERROR) < _ENOUGH_STARS:
            return Verdict(wcs, None, "it shows too few plain stars to check its WCS")
        raise NoWcs(f"its WCS does not fit its stars, and {reason}") from reason
    theirs = under(wcs, own)
    misses, own_misses = (np.percentile(each.misses, _PERCENTILES) for each in (theirs, own))
    # A plate fits a few stars closely, whatever their errors.
    own_misses *= len(own) / max(len(own) - own.freedom, 0.5)
    if (misses <= np.maximum(_MOST_MISSES, (2 * own_misses).clip(max=_NEARLY))).all():
        return Verdict(wcs, theirs)
    off = theirs.residual
    amount = f"{off / 3600:.1f}°" if off > 1800 else f"{math.ceil(off)}″"
    return Verdict(own.wcs, own, f"its WCS is {amount} off, and is replaced")


def _settled(match: Match) -> Match:
    """Return the match as it grows from its brightest stars, which does not depend on the first guess."""
    pairs = match.pairs
    brightest = Pairs(pairs.seen[:_SETTLING_STARS], pairs.vectors[:_SETTLING_STARS])
    again = refined(brightest, match.stars, match.extra_stars or gaia())
    return again if again and len(again) >= _COMPLETE * len(match) else match


def _from_seeds(stars: FrameStars, hints: Hints) -> Match | None:
    for seed in hints.seeds:
        catalogues = [gaia(), *filter(None, [hints.catalogue])]
        first = max((match_stars(seed, stars, each, _NEARLY) for each in catalogues), key=len)
        if match := _best([refined(first.pairs, stars, each) for each in catalogues], blind=False):
            return match
    return None


def _searched(stars: FrameStars, hints: Hints) -> Match | None:
    """Return the first match, or through a wide lens the best of a few, as one may fit only a part of it."""
    matches = []
    for match in islice(filter(None, _searches(stars, hints)), _WIDE_GUESSES):
        matches.append(match)
        if match.field.width < _WIDE or match.completeness > _COMPLETE:
            break
    return max(matches, key=len, default=None)


def _searches(stars: FrameStars, hints: Hints) -> Iterator[Match | None]:
    """Yield the outcome of each guess, the likeliest and quickest first."""
    if len(stars) < LEAST_STARS:
        return
    has_tetra, has_matched, failure = tetra.is_installed(), False, None
    for width in dict.fromkeys([hints.width, None]):
        for pairs in tetra.guesses(stars, width) if has_tetra else ():
            has_matched |= bool(match := _best([refined(pairs, stars, gaia())], blind=True))
            yield match
        if has_matched:
            return
        if not solve_field.is_installed() or (hints.certain and not width):
            continue
        widths = (width, width) if width else (None, _NARROW if has_tetra else None)
        # A header may be wrong about the place, and still right about the width.
        for place in dict.fromkeys([hints.place, None]):
            try:
                guess = solve_field.guess(stars, widths, place)
            except NoWcs as error:  # the other solver may yet succeed
                guess, failure = None, error
            if guess:
                yield _best([refined(guess[0], stars, each) for each in (gaia(), guess[1])], blind=True)
    if failure:
        raise failure


def _best(matches: list[Match | None], *, blind: bool) -> Match | None:
    return max((each for each in matches if each and each.is_significant(blind=blind)), key=len, default=None)
