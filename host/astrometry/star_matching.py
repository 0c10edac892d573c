"""Tells which detections are the trails of stars, or pieces of them."""

import math

import numpy as np
from numpy.typing import NDArray

from ..imaging.binning import bin_factor
from ..imaging.geometry import Floats, Mask, Positions, turns_between
from ..imaging.trail_fit import fit_trails
from .star_drift import Track, shared_drift
from .star_trails import LOST_LENGTH, Family, tangents
from .tracking_mode import Stars

#: A streak further than this from the stars' direction is not looked at more closely.
_FAR_OFF = math.radians(20)
#: The errors allowed in a streak's direction: in radians, and in pixels across its length.
_TURN, _TURN_PIXELS = math.radians(1), 1.6
#: The errors allowed in its length: as a share, which is trebled for arcs, and in pixels.
_STRETCH, _STRETCH_PIXELS = 0.08, 3.0
#: This many of the brightest stars give the direction and the length.
_MODEL_STARS = 12
#: Trails under this length, in pixels, were measured well enough when the stars were judged.
_MEASURED_WHOLE = 24
#: Trails this long, in pixels, overlap and curve, so any parallel streak that is no longer is a piece of one.
_LONG = 100
#: A piece's ends lie within this many pixels of the star's track.
_ON_TRACK = 4.0
#: A place on a track is lit by this share of the light that its piece promises, and this share must be.
_LIT, _MOST_LIT = 0.4, 0.7
#: A blend is of up to so many stars. In parts of which so many make a trail, its faintest is under this
#: share of its brightest.
_BLEND_STARS, _BLEND_PARTS, _BLEND_STEP = 3, 4, 0.65
#: Among this many streaks or more, up to this share may match the stars by chance.
_CROWD, _BY_CHANCE = 30, 0.08


def are_stars(pixels: NDArray[np.uint16], stars: Stars, segments: Positions) -> Mask:
    """Return which segments match the stars' trails. A point is a segment with no length."""
    matched, is_streak = np.zeros(len(segments), bool), segments[:, 0] != segments[:, 1]
    width = stars.fwhm or 2
    if stars.trails and is_streak.any():
        matched[is_streak] = _match_family(pixels, stars.trails, segments[is_streak], width)
        # Among a great many satellites, a few move just as the stars do.
        if is_streak.sum() >= _CROWD and matched.sum() < _BY_CHANCE * is_streak.sum():
            matched[:] = False
    # A drift is rare and slow to find, so it is sought only where it may explain something.
    drift = stars.drift
    if not drift and stars.trails and (is_streak & ~matched).any():
        drift = shared_drift(pixels, bin_factor(stars.fwhm))
    if drift:
        for index in np.flatnonzero(~matched):
            matched[index] = _is_piece(pixels, drift, segments[index], width)
    return matched


def _match_family(pixels: NDArray[np.uint16], family: Family, streaks: Positions, width: float) -> Mask:
    middles, spans = streaks.mean(axis=1), streaks[:, 1] - streaks[:, 0]
    lengths = np.abs(spans)
    roughly = family.members.directions[0] if family.pole is None else tangents(middles, family.pole)
    if (np.abs(turns_between(spans, roughly)) > _FAR_OFF).all():
        return np.zeros(len(streaks), bool)
    directions, scatter, expected = _star_motion(pixels, family, middles)
    parallel = np.abs(turns_between(spans, directions)) < np.hypot(
        _TURN + 2 * scatter, _TURN_PIXELS / lengths
    )
    slack = (_STRETCH if family.pole is None else 3 * _STRETCH) * expected + _STRETCH_PIXELS
    possible = parallel & (lengths < expected + slack)
    matched = possible & ((lengths > expected - slack) | (expected > _LONG))
    for index in np.flatnonzero(possible & ~matched):
        along = np.arange(0, expected[index], 2.0)
        track = Track(along * spans[index] / lengths[index], np.ones(len(along)))
        matched[index] = _is_piece(pixels, track, streaks[index], width)
    for index in np.flatnonzero(parallel & ~possible & (lengths < _BLEND_STARS * expected + slack)):
        matched[index] = _is_blend(pixels, streaks[index], expected[index], width)
    return np.asarray(matched)


def _is_blend(pixels: NDArray[np.uint16], ends: Positions, trail_length: float, width: float) -> bool:
    """Return whether a streak's light comes in steps, as that of stars whose trails overlap does."""
    span = ends[1] - ends[0]
    places = np.linspace(ends[0], ends[1], int(abs(span) / 2) + 3)[1:-1]
    beside = places[:, None] + 3j * width * span / abs(span) * np.array([1, -1])
    light = _sampled(pixels, places)[0] - np.median(_sampled(pixels, beside)[0])
    parts = np.array_split(light, min(round(_BLEND_PARTS * abs(span) / trail_length), len(light)))
    levels = [part.mean() for part in parts]
    return bool(min(levels) < _BLEND_STEP * max(levels))


def _star_motion(
    pixels: NDArray[np.uint16], family: Family, places: Positions
) -> tuple[Positions, float, Floats]:
    """Return the stars' direction at these places, its scatter in radians, and their trails' length there."""
    stars, pole = family.members[np.arange(min(len(family.members), _MODEL_STARS))], family.pole
    middles, spans, whole = stars.places, stars.directions * stars.lengths, ~stars.unbounded
    if family.length < _MEASURED_WHOLE:
        spans = spans + LOST_LENGTH * stars.directions
    else:
        fitted = fit_trails(pixels, middles[:, None] + np.outer(spans, [-0.5, 0.5]), np.zeros_like(whole))
        middles, spans, whole = fitted.ends.mean(axis=1), fitted.ends[:, 1] - fitted.ends[:, 0], ~fitted.cut
    lengths = np.abs(spans)
    if pole is None:
        usual = np.sqrt(((spans / lengths) ** 2).sum())
        usual *= np.exp(1j * np.median(turns_between(spans, usual)))
        own, directions = np.full(len(spans), usual), np.full(len(places), usual)
        own_scales, scales = np.ones(len(spans)), np.ones(len(places))
    else:
        pole = _fitted_pole(
            np.append(middles, family.members.places), np.append(spans, family.members.directions)
        )
        own, directions = tangents(middles, pole), tangents(places, pole)
        own_scales, scales = np.abs(middles - pole) + 1, np.abs(places - pole) + 1
    ratios = lengths / own_scales
    # If the frame cuts every trail, they may be of any length.
    length = float(np.median(ratios[whole])) if whole.sum() > len(whole) / 4 else np.inf
    scatter = 1.5 * float(np.median(np.abs(turns_between(spans, own))))
    return directions, scatter, np.minimum(length * scales, math.hypot(*pixels.shape))


def _fitted_pole(places: Positions, spans: Positions) -> complex:
    """Return the point nearest to the normals of these trails, by least squares."""
    ways = spans / np.sqrt(np.abs(spans))
    x, y = np.linalg.lstsq(np.column_stack([ways.real, ways.imag]), (places * ways.conj()).real, rcond=None)[
        0
    ]
    return complex(x, y)


def _is_piece(pixels: NDArray[np.uint16], track: Track, ends: Positions, width: float) -> bool:
    """Return whether the track can be laid over the segment so that the rest of it is lit too."""
    # Row i has the track's place i on the segment's first end.
    places = ends[0] + track.places - track.places[:, None]
    half = abs(ends[1] - ends[0]) / 2
    places = places[np.abs(places - ends[1]).min(axis=1) < _ON_TRACK + width / 2]
    if not len(places):
        return False
    around = places[:: len(places) // 4 + 1, :, None] + 3 * width * 1j ** np.arange(4)
    sky = np.median(_sampled(pixels, around)[0])
    light, inside = _sampled(pixels, places)
    on_piece = inside & (np.abs(places - ends.mean()) <= half + width / 2)
    promised = (track.heights * on_piece).sum(axis=1) / np.maximum(on_piece.sum(axis=1), 1)
    on_track = ((light - sky) * on_piece).sum(axis=1) / np.maximum(on_piece.sum(axis=1), 1)
    own = _sampled(pixels, np.linspace(ends[0], ends[1], int(half) + 1))[0].mean() - sky
    lit = (light - sky) * promised[:, None] > _LIT * np.maximum(on_track, own)[:, None] * track.heights
    all_lit = [
        (lit & part).sum(axis=1) >= _MOST_LIT * part.sum(axis=1) - 0.5
        for part in (on_piece, inside & ~on_piece)
    ]
    return bool((all_lit[0] & all_lit[1]).any())


def _sampled(pixels: NDArray[np.uint16], places: Positions) -> tuple[Floats, Mask]:
    """Return the mean of the 4×4 pixels around each place, and which places are in the frame."""
    rows, columns = (np.floor(part).astype(np.intp) - 1 for part in (places.imag, places.real))
    top, left = rows.clip(0, pixels.shape[0] - 4), columns.clip(0, pixels.shape[1] - 4)
    squares = np.lib.stride_tricks.sliding_window_view(pixels, (4, 4))[top, left]
    return squares.mean(axis=(-2, -1)), (top == rows) & (left == columns)
