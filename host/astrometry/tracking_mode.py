"""Tells the tracking mode from whether a frame's stars are points or trails, by docs/stars.md's rules."""

import math
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ..detections import TrackingMode
from ..imaging.background import MIN_SIDE
from ..imaging.geometry import Positions, pairs_between
from ..imaging.sources import Sources, find_sources

FEW_POINTS = 3

_PATCH = 512
#: A large frame is searched patch by patch, until it shows this many trails or points.
_PLAIN_TRAILS, _PLAIN_POINTS = 12, 40
#: A trail's least length once its width is taken out, in pixels, and its least ratio of length to width.
_TRAIL_LENGTH, _TRAIL_RATIO = 5.5, 1.5
#: Few galaxies, double stars or pieces of a defocused ring are as thin as this.
_THIN_RATIO = 3.5
#: Noise on a faint trail looks like a point, so a point must stand higher than a trail.
_POINT_SIGMAS = 6
_MOST_TRAILS = 192
_SAME_PLACE = 2.0
_PARALLEL = math.radians(10)
_CHANCE_SIGMAS = 2


@dataclass(frozen=True)
class StarCounts:
    """The numbers of parallel `trails` and of `points` in the fraction `share` of a frame that was searched.

    `middles` holds the trails' centres, as x + iy. With no trail in sight, up to `few` points may still be
    satellites.
    """

    trails: int = 0
    points: int = 0
    share: float = 1.0
    middles: Positions = field(default_factory=lambda: np.zeros(0, complex), compare=False)
    few: int = FEW_POINTS

    @property
    def mode(self) -> TrackingMode | None:
        """Return the tracking mode, or None if there are too few stars to tell."""
        if self.points > self.most_satellites:
            return TrackingMode.SIDEREAL
        return TrackingMode.NON_SIDEREAL if self.trails > 1 else None

    @property
    def most_satellites(self) -> float:
        """Return the most points that can be satellites.

        With more, the points are the stars, and the trails are satellites flying together.
        """
        return max(self.few, self.trails, self.trails**2 / 4)

    def are_among(self, bright_points: Positions) -> bool:
        """Return whether a point model's detections include the stars.

        That happens when the stars are too sharp, or their trails too short, to classify by shape.
        """
        if (
            len(bright_points) * (self.share if self.mode is TrackingMode.NON_SIDEREAL else 1)
            > self.most_satellites
        ):
            return True
        if len(bright_points) <= self.few:
            return False
        on_trails, _ = pairs_between(self.middles, bright_points, _SAME_PLACE)
        return len(on_trails) > max(self.few, len(self.middles) / 10)


def count_stars(pixels: NDArray[np.uint16]) -> StarCounts:
    """Count a frame's star trails and points, in at most 9 patches of about 512×512 pixels."""
    stars = StarCounts()
    if min(pixels.shape) < MIN_SIDE:
        return stars
    patches = _patches(pixels)
    found = accumulate(find_sources(patch, corner) for patch, corner in patches)
    for count, sources in enumerate(found, 1):
        stars = _count(sources, count * patches[0][0].size / pixels.size)
        # Trails may be a train of satellites or the coma of one corner, so they must lead by far.
        if stars.trails >= _PLAIN_TRAILS and stars.points <= stars.most_satellites / 2:
            break
        if stars.points >= max(_PLAIN_POINTS, 2 * stars.most_satellites):
            break
    return stars


def _patches(pixels: NDArray[np.uint16]) -> list[tuple[NDArray[np.uint16], complex]]:
    """Return the patches to search, each with its corner, the middle one first.

    They do not overlap, so that no star is counted twice.
    """
    spans = []
    for side in pixels.shape:
        count = min(max(round(side / _PATCH), 1), 3)
        size, room = min(side // count, _PATCH * 3 // 2 if count < 3 else _PATCH), side // count
        starts = [index * room + (room - size) // 2 for index in range(count)]
        spans.append([slice(start, start + size) for start in starts[count // 2 :] + starts[: count // 2]])
    return [
        (pixels[down, across], complex(across.start, down.start)) for down in spans[0] for across in spans[1]
    ]


def _count(sources: Sources, share: float) -> StarCounts:
    lengths, widths = sources.lengths, sources.widths
    long = (lengths**2 - widths**2 > _TRAIL_LENGTH**2) & (lengths > _TRAIL_RATIO * widths)
    # A saturated star blooms along its column or row.
    blooms = sources.saturated & (np.abs((sources.directions**2).imag) < 0.1)
    pieces = sources[np.flatnonzero(long & ~blooms)[:_MOST_TRAILS]]
    spots = sources[~long & (sources.sigmas > _POINT_SIGMAS)]
    if not len(pieces.places):
        return StarCounts(0, int(spots.weights.sum()), share)
    # One long, wobbling or flashing trail is many sources. Only its first counts.
    order = (pieces.places / pieces.directions[_parallel(pieces).sum(axis=1).argmax()]).real
    in_line = _in_line(pieces, pieces.places, reach=3)
    lines = pieces[~((in_line | in_line.T) & (order[:, None] > order)).any(axis=1)]
    thin = lines.lengths > _THIN_RATIO * lines.widths
    family, trails = _largest_family(lines, thin)
    ridges = pieces[pieces.lengths > _THIN_RATIO * pieces.widths]
    bumps = _in_line(ridges, spots.places, reach=0.7) & (spots.sigmas < 2 * ridges.sigmas[:, None])
    points = spots.weights[~bumps.any(axis=0)].sum()
    points += lines.weights[~family & ~thin & (lines.sigmas > _POINT_SIGMAS)].sum()
    return StarCounts(trails, int(points), share, lines.places[family])


def _in_line(pieces: Sources, places: Positions, reach: float) -> NDArray[np.bool_]:
    """Return a pieces × places mask of the places on each piece's line, within `reach` times its length."""
    offsets = (places - pieces.places[:, None]).astype(np.complex64)
    offsets *= pieces.directions.conj()[:, None]
    along, across = np.abs(offsets.real), np.abs(offsets.imag)
    return (across < 0.6 * pieces.widths[:, None] + 0.05 * along) & (along < reach * pieces.lengths[:, None])


def _parallel(lines: Sources) -> NDArray[np.bool_]:
    x, y = lines.directions.real.astype(np.float32), lines.directions.imag.astype(np.float32)
    return np.abs(x[:, None] * y - y[:, None] * x) < math.sin(_PARALLEL)


def _largest_family(lines: Sources, thin: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], int]:
    """Return a mask of the largest set of parallel lines, and by how many it exceeds chance."""
    parallel = _parallel(lines)
    family = parallel[parallel.sum(axis=1).argmax()]
    by_chance = np.count_nonzero(~family) * _PARALLEL / (math.pi / 2 - _PARALLEL)
    # The pieces of defocused rings lie every way, but the pixel grid favours some.
    by_chance = max(by_chance + _CHANCE_SIGMAS * math.sqrt(by_chance), np.count_nonzero(~family & ~thin) / 2)
    count = max(int(family.sum()) - int(by_chance), 0)
    # Around the pole, a trail is parallel only to those beside it.
    distances = np.abs(lines.places[:, None] - lines.places)
    np.fill_diagonal(distances, np.inf)
    beside = lines.directions[distances.argmin(axis=1)]
    wheeling = thin & (np.abs((beside / lines.directions).imag) < math.sin(2 * _PARALLEL))
    if wheeling.sum() > max(count, len(thin) / 2, 6):
        return wheeling, int(wheeling.sum())
    return family, count
