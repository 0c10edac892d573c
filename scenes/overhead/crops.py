"""Training crops: mosaics of turned, scaled and recoloured pieces, with more objects pasted in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from ...host.imaging.geometry import Floats
from ...host.imaging.rgb import rescale
from ...host.inference.decode.boxes import areas
from .painting import paint
from .sources import IGNORED, Source

Window = tuple[int, int, int, int]

_MOSAICS, _PART_FILLED, _ON_AN_OBJECT, _FREELY_TURNED, _GREY = 0.7, 0.15, 0.55, 0.5, 0.03  # shares
_ZOOMS, _STRETCH = (math.log(0.6), 0, math.log(1.35)), math.log(1.1)
_LEARNED, _NOTICED = 0.65, 0.1  # of a box's area, where a piece's edge cuts it
_PIXELS_PER_PASTE, _SPOTS_PER_PASTE, _FEATHER = 88**2, 8, 2
_MATCHING_GROUND = 20  # levels of any colour
_AROUND = np.array(list(product((0, -1, 1), repeat=2)))[:, None]  # a place and its eight neighbours
_FLIPS = 1 - 2 * np.abs(_AROUND)


@dataclass(frozen=True)
class Crop:
    """A training crop, of which only the top-left `width` by `height` is image.

    `boxes` has rows of x1, y1, x2, y2 and class.
    """

    rgb: NDArray[np.uint8]
    width: int
    height: int
    boxes: Floats


class Cropper:
    """Cuts random training crops from the sources.

    Without `augment`, a crop is a plain window of one image.
    """

    def __init__(self, sources: Sequence[Source], side: int, *, augment: bool) -> None:
        self._sources, self._side, self._augment = sources, side, augment
        self._objects = [(s, index) for s in sources for index in np.flatnonzero(s.kinds != IGNORED)]
        # Each class is drawn equally often, and a crowded image not much more often than a sparse one.
        kinds = np.array([source.kinds[index] for source, index in self._objects])
        odds = (
            np.array([(source.kinds == source.kinds[index]).sum() for source, index in self._objects]) ** -0.5
        )
        odds /= np.bincount(kinds, odds)[kinds]
        self._odds = odds.cumsum() / odds.sum()

    def crop(self, rng: np.random.Generator) -> Crop:
        rgb = np.zeros((self._side, self._side, 3), np.uint8)
        width = height = self._side
        if not self._augment:
            return Crop(rgb, width, height, self._piece(rng, rgb, (0, 0, width, height)))
        if rng.random() < _PART_FILLED:
            width, height = np.minimum(rng.uniform(0.5, 1.2, 2) * self._side, self._side).astype(int).tolist()
        cuts = [[0, width], [0, height]]
        if rng.random() < _MOSAICS:
            cuts = [[0, int(side * rng.uniform(0.3, 0.7)), side] for side in (width, height)]
        boxes = np.concatenate(
            [
                self._piece(rng, rgb, (left, top, right, bottom))
                for (left, right), (top, bottom) in product(*map(pairwise, cuts))
            ]
        )
        for _ in range(width * height // _PIXELS_PER_PASTE):
            boxes = np.concatenate([boxes, self._paste(rng, rgb, (width, height), boxes)])
        return Crop(rgb, width, height, boxes)

    def _object(self, rng: np.random.Generator) -> tuple[Source, int]:
        source, index = self._objects[self._odds[:-1].searchsorted(rng.random())]
        return source, int(index)

    def _piece(self, rng: np.random.Generator, rgb: NDArray[np.uint8], window: Window) -> Floats:
        corner, sides = np.array(window[:2]), np.subtract(window[2:], window[:2])
        if rng.random() < _ON_AN_OBJECT:
            source, index = self._object(rng)
            anchor, spot = source.centres[index], corner + sides * rng.uniform(0.1, 0.9, 2)
        else:
            source = self._sources[int(rng.integers(len(self._sources)))]
            anchor, spot = source.rgb.shape[1::-1] * rng.uniform(0.1, 0.9, 2), corner + sides / 2
        if self._augment:
            turn, colours = _turn(rng), _colours(rng)
        else:
            turn, colours = np.eye(2), np.eye(3, 4)
            room = np.divide(source.rgb.shape[1::-1], source.detail) - sides
            origin = np.floor(np.minimum(anchor / source.detail - spot, room).clip(min=0))
            anchor, spot = rescale(origin, source.detail), corner
        turn /= source.detail
        paint(rgb, window, source.rgb, _to_image(turn, anchor, spot), colours, 0.0)
        return _boxes_in(window, source, turn, anchor, spot) if len(source.kinds) else np.empty((0, 5))

    def _paste(
        self, rng: np.random.Generator, rgb: NDArray[np.uint8], frame: tuple[int, int], boxes: Floats
    ) -> Floats:
        """Put an object on free ground of the colour that it stood on, so that ships stay on water."""
        source, index = self._object(rng)
        turn, colours = _turn(rng) / source.detail, _colours(rng)
        half = _half_sides(turn, source.spreads[index])
        reach = half + _FEATHER
        spots = reach + rng.random((_SPOTS_PER_PASTE, 2)) * (frame - 2 * reach - 1)
        overlaps = (spots[:, None] + half > boxes[:, :2]) & (spots[:, None] - half < boxes[:, 2:4])
        free = ~np.any(overlaps[..., 0] & overlaps[..., 1], axis=1)
        if (2 * reach + 1 > frame).any() or not free.any():
            return np.empty((0, 5))
        spots = spots[free]
        probes = (spots[:, None] + half * _AROUND[:, 0]).astype(int)
        misfits = rgb[probes[..., 1], probes[..., 0]] - colours @ (*source.surroundings[index], 1)
        best = np.abs(misfits).max(axis=(1, 2)).argmin()
        if np.abs(misfits[best]).max() > _MATCHING_GROUND:
            return np.empty((0, 5))
        spot, anchor = spots[best], source.centres[index]
        colours[:, 3] += misfits[best].mean(axis=0)
        (left, top), (right, bottom) = (spot - reach + 0.5).astype(int), (spot + reach + 1).astype(int)
        window = int(left), int(top), int(right), int(bottom)
        paint(rgb, window, source.rgb, _to_image(turn, anchor, spot), colours, float(_FEATHER))
        return _boxes_in(window, source, turn, anchor, spot)


def _turn(rng: np.random.Generator) -> Floats:
    """Draw a random 2×2 matrix that rotates, zooms and flips.

    It often turns by right angles, which keep boxes exact.
    """
    angle = rng.uniform(0, 4) if rng.random() < _FREELY_TURNED else rng.integers(4)
    cos, sin = math.cos(angle * math.pi / 2), math.sin(angle * math.pi / 2)
    zoom, stretch = math.exp(rng.triangular(*_ZOOMS)), math.exp(rng.uniform(-_STRETCH, _STRETCH))
    across, down = zoom * stretch * (1 if rng.random() < 0.5 else -1), zoom / stretch
    return np.array([[cos * across, -sin * down], [sin * across, cos * down]])


def _colours(rng: np.random.Generator) -> Floats:
    saturation = 0 if rng.random() < _GREY else rng.uniform(0.5, 1.5)
    contrast = math.exp(rng.uniform(-0.35, 0.35))
    colours = np.empty((3, 4))
    colours[:, :3] = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    colours[:, 3] = (1 - contrast) * rng.uniform(0, 128) + rng.uniform(-15, 15)
    return colours * (1 + saturation * rng.uniform(-0.07, 0.07, (3, 1)))


def _to_image(turn: Floats, anchor: Floats, spot: Floats) -> Floats:
    """Return the affine map from the crop to an image whose `anchor` is shown at `spot`."""
    (a, b), (c, d) = turn.tolist()
    back = np.array([[d, -b], [-c, a]]) / (a * d - b * c)  # np.linalg.inv is slow on a 2×2 matrix
    return np.column_stack([back, anchor - back @ spot])


def _half_sides(turn: Floats, spreads: Floats) -> Floats:
    return np.asarray(np.sqrt((turn @ spreads * turn).sum(axis=-1)) / 2)


def _boxes_in(window: Window, source: Source, turn: Floats, anchor: Floats, spot: Floats) -> Floats:
    """Return the boxes of the image and of its 8 mirror images, cut to the window."""
    last = np.subtract(source.rgb.shape[1::-1], 1)
    centres = source.centres * _FLIPS + (_AROUND > 0) * 2 * last
    centres = ((centres - anchor) @ turn.T + spot).reshape(-1, 2)
    half = _half_sides((turn * _FLIPS)[:, None], source.spreads).reshape(-1, 2)
    edges = np.hstack([centres - half, centres + half])
    shown = (edges + 0.5).clip(window[:2] * 2, window[2:] * 2) - 0.5
    share = areas(shown) / np.maximum(areas(edges), 1e-6)
    kinds = np.tile(source.kinds, len(_AROUND))
    noticed = (share > _NOTICED) | ((kinds == IGNORED) & (share > 0))
    return np.column_stack([shown, np.where(share > _LEARNED, kinds, IGNORED)])[noticed]
