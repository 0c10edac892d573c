"""Finds the largest family of like trails among a frame's sources: parallel ones, or arcs about a pole."""

import math
from dataclasses import dataclass

import numpy as np

from ..imaging.geometry import Floats, Mask, Positions
from ..imaging.sources import Sources

_SAME_DIRECTION = math.radians(8)
#: Noise and neighbours change a trail's length and its width by up to these factors.
_SAME_LENGTH, _SAME_WIDTH = 1.4, 1.3
#: Beyond this length, in pixels, a trail is seldom measured whole.
_LONG = 32
#: Few galaxies, double stars or pieces of a defocused ring are this many times as long as wide.
THIN = 3
#: Removing hot pixels takes this many pixels off a trail.
LOST_LENGTH = 1.3
_CHANCE_SIGMAS = 2
#: Fewer like trails than this are a family only if they are most of the trails.
FEW_TRAILS = 5
#: A pole is sought where the normals of this many bright trails cross, and must gather at least as many.
_POLE_TRAILS = 8
_PAIRS = np.triu_indices(_POLE_TRAILS, 1)


@dataclass(frozen=True)
class Family:
    """Like trails, with one source for each. There are `count` more of them than chance would give.

    They circle the `pole` if there is one, and are parallel otherwise.
    """

    members: Sources
    count: int
    pole: complex | None = None

    @property
    def length(self) -> float:
        """Return the trails' usual length in pixels, which for long ones is only a lower limit."""
        return bright_median(self.members.lengths, self.members.sigmas) + LOST_LENGTH

    @property
    def width(self) -> float:
        """Return the trails' width in the map. It is a low quantile, as saturation and blends only widen."""
        widths, sigmas = self.members.widths, self.members.sigmas
        plain = np.sort(widths[sigmas >= min(10, np.sort(sigmas)[len(sigmas) // 2])])
        return float(plain[len(plain) // 3])


def bright_median(values: Floats, sigmas: Floats) -> float:
    """Return the median of the values of the brighter half of some sources, as noise biases the others."""
    brighter = np.sort(values[np.argsort(-sigmas)[: max(len(values) // 2, 5)]])
    return float(brighter[(len(brighter) - 1) // 2])


def largest_family(pieces: Sources) -> Family:
    """Return the largest family among one or more elongated sources, which are in falling flux."""
    lines = pieces[~_are_repeats(pieces)]
    turns = lines.directions.astype(np.complex64)
    parallel = np.abs((turns[:, None] * turns.conj()).imag) < math.sin(_SAME_DIRECTION)
    sizes = np.log(np.minimum(lines.lengths, _LONG)).astype(np.float32)
    excess = sizes - sizes[:, None]
    # The frame's edge cuts a trail short, and so does noise on a faint one, the more so if it is long.
    may_be_short = lines.unbounded | (lines.sigmas < np.minimum(lines.lengths / 2, 12)[:, None])
    alike = (excess < math.log(_SAME_LENGTH)) & (may_be_short | (excess > -math.log(_SAME_LENGTH)))
    breadths = np.log(lines.widths).astype(np.float32)
    alike &= np.abs(breadths - breadths[:, None]) < math.log(_SAME_WIDTH)
    best = (parallel & alike).sum(axis=1).argmax()
    members, thin = parallel[best] & alike[best], lines.lengths > THIN * lines.widths
    others = alike[best] & ~parallel[best]
    by_chance = np.count_nonzero(others) * _SAME_DIRECTION / (math.pi / 2 - _SAME_DIRECTION)
    # Blends and the pieces of defocused rings lie every way, but the pixel grid favours some.
    by_chance = max(by_chance + _CHANCE_SIGMAS * math.sqrt(by_chance), np.count_nonzero(others & ~thin) / 2)
    family = Family(lines[members], max(int(members.sum()) - math.ceil(by_chance - 0.9), 0))
    if len(lines) >= _POLE_TRAILS and parallel[best].mean() < 0.8:
        pole, circling = _best_pole(lines)
        if circling.sum() >= max(1.3 * parallel[best].sum(), len(lines) / 2, _POLE_TRAILS):
            return Family(lines[circling], int(circling.sum()) - 2, pole)
    is_chance = family.count < FEW_TRAILS and (members.mean() < 0.5 or not _are_twins(family.members))
    return Family(family.members, 0) if is_chance else family


def have_known_lengths(trails: Sources) -> Mask:
    """Mark the trails that were not too long to measure, though the frame's edge may cut them."""
    return np.asarray(~trails.unbounded | (trails.lengths < 1.4 * _LONG))


def _are_twins(trails: Sources) -> bool:
    """Return whether a few trails are too much alike for chance, which merely parallel ones are not."""
    spans = trails.lengths * trails.directions**2
    whole = spans[have_known_lengths(trails) & (trails.lengths > 2 * trails.widths)]
    if np.triu(np.abs(whole / whole[:, None] - 1) < 0.15, 1).any():
        return True
    # The lengths of long trails are not known, so it takes three.
    long = trails.directions[trails.unbounded | (trails.lengths > _LONG)] ** 2
    thin = trails.lengths > 2 * THIN * trails.widths
    return bool(thin.sum() > 1 and (np.abs(long - long[:, None]) < 0.1).sum(axis=1).max(initial=0) > 2)


def _are_repeats(pieces: Sources) -> Mask:
    """Mark all but the brightest of the sources that one long, wobbling or flashing trail gives."""
    places = pieces.places.astype(np.complex64)
    offsets = (places - places[:, None]) * pieces.directions.conj().astype(np.complex64)[:, None]
    along, across = np.abs(offsets.real), np.abs(offsets.imag)
    widths, lengths = (part.astype(np.float32)[:, None] for part in (pieces.widths, pieces.lengths))
    in_line = (across < 0.6 * widths + 0.04 * along) & (along < 6 * lengths)
    return np.asarray(np.triu(in_line, 1).any(axis=0))


def _best_pole(lines: Sources) -> tuple[complex, Mask]:
    """Return the point that most of the lines circle, and which do."""
    plainest = np.argsort(-np.minimum(lines.lengths, _LONG) * np.minimum(lines.sigmas, 30))[:_POLE_TRAILS]
    first, second = (plainest[part] for part in _PAIRS)
    places, directions = lines.places, lines.directions
    sines = (directions[second] / directions[first]).imag
    steps = ((places[second] - places[first]) / directions[second]).real / np.where(sines, sines, 1e-9)
    poles = places[first] + 1j * directions[first] * steps
    circling = np.abs((tangents(places, poles[:, None]) * directions.conj()).imag) < math.sin(_SAME_DIRECTION)
    best = circling.sum(axis=1).argmax()
    return complex(poles[best]), circling[best]


def tangents(places: Positions, pole: Positions | complex) -> Positions:
    """Return the unit direction in which a star at each place moves about the pole."""
    radii = places - pole
    return np.asarray(1j * radii / (np.abs(radii) + 1e-9))
