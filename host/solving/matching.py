"""Matches a frame's stars with the catalogue under a WCS, and tells a true match from chance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..astrometry.earth import to_vectors
from ..astrometry.wcs import Wcs
from ..imaging.geometry import Floats, Indices, Positions
from .frame_stars import FrameStars
from .plate import PlateFit, fit_plate, frame_middle
from .star_catalogue import StarCatalogue

#: So many stars are needed to fit a plate, and to confirm a WCS that was not fitted to them.
LEAST_MATCHES, _LEAST_EVIDENCE = 4, 3
#: The frame's nth brightest star may match the catalogue's brightest 3n + 15 in such an area.
_DEPTH_FACTOR, _DEPTH_SLACK = 3, 15
#: A star is matched within this many standard errors, if one would lie there by chance no more often.
_GATE, _MOST_CHANCE = 4.0, 0.05
#: Unless its gate is under this many pixels, no other star may lie within so many gates.
_NARROW_GATE, _CLEAR_GATES = 4.1, 2
_MOST_ROUNDS = 16
#: Significance is tried at these numbers of the brightest stars, and at these distances in pixels.
_DEPTHS, _RADII = np.array([5, 7, 10, 15, 25, 40, 80, 160, 320, 1000]), 0.375 * 2.0 ** np.arange(5)
#: A match is accepted if unrelated stars would give one as good in this share of frames at most.
_FALSE_MATCH = 1e-4
#: The median miss in two dimensions, in standard errors.
_MEDIAN_MISS = 1.177


@dataclass(frozen=True)
class Pairs:
    """Which of the frame's stars, `seen`, lie at which unit `vectors`."""

    seen: Indices
    vectors: Floats

    def __len__(self) -> int:
        return len(self.seen)


@dataclass(frozen=True)
class Field:
    """The part of the sky that a WCS shows: a cone around the frame, and a pixel's usual size in radians."""

    centre: Floats
    radius: float
    pixel: float
    shape: tuple[int, ...]

    @classmethod
    def of(cls, wcs: Wcs, shape: tuple[int, ...]) -> "Field":
        middle = frame_middle(shape)
        points = np.array([middle, middle + 1, 0, 2 * middle.real, 2j * middle.imag, 2 * middle])
        centre, beside, *corners = to_vectors(wcs.to_icrs(points))
        pixel = float(np.linalg.norm(beside - centre))
        # A corner may be off the sky, or far off while the distortion is not yet known.
        reach = np.fmin(np.arccos((corners @ centre).clip(-1, 1)), 1.3 * pixel * abs(middle)).max()
        return cls(centre, min(1.03 * float(reach), math.pi), pixel, shape)

    @property
    def width(self) -> float:
        """Return the frame's width in degrees, at the scale of its middle."""
        return math.degrees(self.pixel * self.shape[1])

    @property
    def share(self) -> float:
        """Return the share of the cone that the frame covers."""
        cone = 4 * math.pi * math.sin(self.radius / 2) ** 2
        return min(self.pixel**2 * self.shape[0] * self.shape[1] / cone, 1)

    def stars_in(self, catalogue: StarCatalogue, frame_stars: int) -> StarCatalogue:
        """Return the catalogue's stars in the cone that so many stars of the frame could match."""
        most = (_DEPTH_FACTOR * frame_stars + _DEPTH_SLACK) / self.share
        return catalogue.near(self.centre, self.radius, int(most))


@dataclass(frozen=True)
class Match:
    """The frame's stars `seen`, paired with the stars `known` of a `catalogue` of the `field`.

    `misses` are in pixels, and `freedom` counts the stars that fitting the WCS has used up.
    """

    wcs: Wcs
    stars: FrameStars
    field: Field
    catalogue: StarCatalogue
    seen: Indices
    known: Indices
    misses: Floats
    freedom: float = 0

    def __len__(self) -> int:
        return len(self.seen)

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.seen, self.catalogue.vectors[self.known])

    @property
    def completeness(self) -> float:
        """Return the share of the frame's bright stars that are matched, down to most of the matched ones."""
        most = 3 * (len(self) - 1) // 4
        return (most + 1) / (int(self.seen[most]) + 1)

    @property
    def extra_stars(self) -> StarCatalogue | None:
        """Return the catalogue, if it came from a solver's index and is not a part of Gaia's."""
        return None if self.catalogue.is_gaia else self.catalogue

    @cached_property
    def residual(self) -> float:
        """Return the rms distance between the paired stars in arcseconds, weighted as in the fit."""
        apart = to_vectors(self.wcs.to_icrs(self.stars.places[self.seen])) - self.pairs.vectors
        squares = np.average((apart**2).sum(axis=1), weights=self.stars.errors[self.seen] ** -2)
        return math.degrees(math.sqrt(squares)) * 3600

    def is_significant(self, *, blind: bool) -> bool:
        """Return whether chance is ruled out. A `blind` match may have come from anywhere on the sky."""
        from scipy.special import betainc

        height, width = self.field.shape
        seen_in, known_in = (ranks < _DEPTHS[:, None] for ranks in (self.seen, self.known * self.field.share))
        # The axes are the depth in the frame, the depth in the catalogue, and the radius.
        counts = np.einsum("ai,bi,ci->abc", seen_in * 1.0, known_in, self.misses < _RADII[:, None])
        tried = np.minimum(_DEPTHS, len(self.stars))[:, None, None]
        listed = np.minimum(_DEPTHS, len(self.catalogue) * self.field.share)[:, None]
        chance = (listed * np.pi * _RADII**2 / (height * width)).clip(0, 1)
        # A blind search tries every pointing, roll, scale and parity, which uses up two stars.
        across = math.hypot(height, width) / 3 / _RADII
        poses = 4 / (self.field.pixel * _RADII) ** 2 * 2 * np.pi * across * 5 * across * 2 if blind else 1
        used = max(self.freedom - 2 * blind, 0)
        tails = np.where(counts > used, betainc((counts - used).clip(1e-9), tried - counts + 1, chance), 1)
        return len(self) >= _LEAST_EVIDENCE and bool((tails * poses * counts.size).min() < _FALSE_MATCH)


def match_stars(
    wcs: Wcs, stars: FrameStars, catalogue: StarCatalogue, gates: Floats | float, freedom: float = 0
) -> Match:
    """Pair each star with the nearest in the catalogue that is as bright, if that is within its gate."""
    field = Field.of(wcs, stars.shape)
    nearby = field.stars_in(catalogue, len(stars))
    if not (len(nearby) and len(stars)):
        return Match(wcs, stars, field, nearby, np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))
    vectors, pixels = _directions(wcs, stars.places)
    depths = np.minimum((_DEPTH_FACTOR * np.arange(len(stars)) + _DEPTH_SLACK) / field.share, len(nearby))
    closeness = np.where(np.arange(len(nearby)) < depths[:, None], vectors @ nearby.vectors.T, -1)
    nearest = closeness.argmax(axis=1)
    misses = np.linalg.norm(vectors - nearby.vectors[nearest], axis=1) / pixels
    chances = depths * field.share * np.pi * gates**2 / (stars.shape[0] * stars.shape[1])
    # In a cluster, a wide gate holds some star wherever it lies.
    rivals = np.count_nonzero(closeness > np.cos(_CLEAR_GATES * gates * pixels)[:, None], axis=1) - 1
    is_clear = (rivals == 0) | (gates < _NARROW_GATE)
    seen = np.flatnonzero((misses < gates) & (chances < _MOST_CHANCE) & is_clear)
    seen = np.sort(seen[np.unique(nearest[seen], return_index=True)[1]])
    return Match(wcs, stars, field, nearby, seen, nearest[seen], misses[seen], freedom)


def under(wcs: Wcs, match: Match) -> Match:
    """Return the same pairs of stars, as another WCS places them."""
    vectors, pixels = _directions(wcs, match.stars.places[match.seen])
    misses = np.linalg.norm(vectors - match.pairs.vectors, axis=1) / pixels
    return replace(match, wcs=wcs, misses=np.nan_to_num(misses, nan=1e9), freedom=0)


def refined(pairs: Pairs, stars: FrameStars, catalogue: StarCatalogue) -> Match | None:
    """Return the match of a plate that is fitted to these first pairs, and then to all that it finds.

    Each star's gate is as wide as the plate is uncertain there, so the match grows out to a lens's edges.
    """
    match, earlier = None, set()
    for _ in range(_MOST_ROUNDS):
        if not (fitted := _robust_fit(pairs, stars)):
            return None
        fit, scatter = fitted
        gates = _GATE * np.hypot(scatter * stars.errors, fit.plate.errors(stars.places))
        match = match_stars(fit.plate, stars, catalogue, gates, float(fit.leverage.sum()))
        pairs = match.pairs
        if (key := match.seen.tobytes()) in earlier:
            break
        earlier.add(key)
    return match if len(pairs) >= LEAST_MATCHES else None


def _robust_fit(pairs: Pairs, stars: FrameStars) -> tuple[PlateFit, float] | None:
    """Return the fit without its outliers, and the factor by which the stars miss more than they should."""
    seen, vectors, scatter = pairs.seen, pairs.vectors, 1.0
    while len(seen) >= LEAST_MATCHES:
        errors = scatter * stars.errors[seen]
        fit = fit_plate(stars.places[seen], vectors, errors, stars.shape)
        sigmas = fit.misses / errors / np.sqrt((1 - fit.leverage).clip(1e-3))
        wider = max(float(np.median(sigmas)) / _MEDIAN_MISS, 1)
        if wider > 1.2:
            scatter *= wider
        elif (sigmas > _GATE * wider).any():
            kept = sigmas < max(_GATE * wider, 0.7 * sigmas.max())
            seen, vectors, scatter = seen[kept], vectors[kept], max(scatter / 2, 1)
        else:
            return fit, scatter * wider
    return None


def _directions(wcs: Wcs, places: Positions) -> tuple[Floats, Floats]:
    """Return the unit vector of each position, and a pixel's size there in radians."""
    vectors, beside = np.split(to_vectors(wcs.to_icrs(np.append(places, places + (1 + 1j) / 2**0.5))), 2)
    return np.nan_to_num(vectors), np.linalg.norm(beside - vectors, axis=1)
