"""Makes each frame's reference plane: the sky as other frames showed it. docs/tracks.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..astrometry.poses import Pose
from ..inference.bundle import Bundle
from ..inference.reference.sky_memory import Plane, plane_of
from ..inference.tiling import place_tiles
from .likelihood import Likelihoods

#: A stack holds codes as bytes, doubled and raised by this. A byte of 0 is a pixel that the frame lacks.
_ZERO = 128
#: A pixel that has at least this code, about 2 σ, in every frame of a stack is fixed to the sensor.
_FIXED_CODE = 7
#: An update leaves this share of what a running plane remembers, and so of its error in position.
_KEPT = 15 / 16


@dataclass(eq=False)
class View:
    """A frame's pixels as the model searches them, and their pose."""

    pixels: NDArray[np.uint16]
    pose: Pose
    bundle: Bundle

    @cached_property
    def codes(self) -> NDArray[np.int8]:
        from ..inference.inputs import tile_codes  # a board has no Numba

        codes, tile = np.empty(self.pixels.shape, np.int8), self.bundle.tile
        for placement in place_tiles(codes.shape, tile):
            placement.paste(tile_codes(placement.cut(self.pixels, tile), self.bundle.conditioner), codes)
        return codes

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        return (2 * self.codes).view(np.uint8) + np.uint8(_ZERO)

    def _bytes_at(self, pose: Pose) -> NDArray[np.uint8]:
        """Return the bytes as a frame with another pose would have them."""
        from PIL import Image

        # Pillow counts from a pixel's corner, and we from its centre.
        turn, corner = pose.rotation / self.pose.rotation, 0.5 + 0.5j
        shift = self.pose.from_sky(pose.to_sky(-corner)) + corner
        matrix = turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag
        picture = Image.fromarray(self._bytes)
        return np.asarray(
            picture.transform(picture.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        )


class Comparison(NamedTuple):
    """What a frame is searched against. With `update`, the engine must update the plane in place."""

    plane: Plane
    update: bool = False
    likelihoods: Likelihoods | None = None


def stacked_plane(view: View, others: Sequence[View]) -> Plane:
    """Return a frame's plane from other frames: their stars moved to its place, and their hot pixels not."""
    sky, counts = _trimmed_mean([other._bytes_at(view.pose) for other in others])
    unmoved = [other._bytes for other in others]
    fixed = np.flatnonzero(np.minimum.reduce(unmoved) >= _ZERO + 2 * _FIXED_CODE)
    sky.flat[fixed] = np.maximum(sky.flat[fixed], _trimmed_mean([codes.flat[fixed] for codes in unmoved])[0])
    return plane_of(sky, counts)


def _trimmed_mean(frames: Sequence[NDArray[np.uint8]]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Return each pixel's mean code, and the number of frames that have it.

    The highest and the lowest of 3 or more are left out, and two of each of 7 or more. That removes what
    moves through the pixel.
    """
    total, counts = np.zeros(frames[0].shape, np.int16), np.zeros(frames[0].shape, np.uint8)
    # The lowest are kept as the highest of the negated bytes, among which a missing 0 is still the least.
    extremes = np.zeros((2, 2, *total.shape), np.uint8)
    for frame in frames:
        total += frame
        counts += frame > 0
        for (first, second), values in zip(extremes, (frame, -frame), strict=True):
            np.maximum(second, np.minimum(first, values), out=second)
            np.maximum(first, values, out=first)
    kept = counts.clip(1)
    for highest, lowest, least in zip(*extremes, (3, 7), strict=True):
        total -= (highest.astype(np.int16) + -lowest) * (counts >= least)
        kept -= np.uint8(2) * (counts >= least)
    return (total.astype(np.float32) / kept - _ZERO) / 2, counts


class RunningPlane:
    """The plane of a video, which the engine updates. It follows the stars by whole pixels, tile by tile."""

    def __init__(self, view: View, plane: Plane) -> None:
        self._plane, self._placements = plane, place_tiles(plane.shape, view.bundle.tile)
        self._middles = np.array([placement.middle for placement in self._placements])
        #: The place on the sky that the plane shows at the middle of each tile.
        self._anchors = view.pose.to_sky(self._middles)

    def at(self, pose: Pose, *, update: bool) -> Comparison:
        """Return the plane for a frame with this pose.

        It is to be updated if `update` asks for that, or if it has moved and so has an empty edge.
        """
        errors = pose.from_sky(self._anchors) - self._middles
        offsets = np.rint(errors)
        if moved := bool(offsets.any()):
            border = min(int(np.abs(offsets).max()), max(self._plane.shape))
            padded, self._plane = np.pad(self._plane, border), np.empty_like(self._plane)
            for placement, offset in zip(self._placements, offsets, strict=True):
                top, left = (
                    border - int(np.clip(part, -border, border)) for part in (offset.imag, offset.real)
                )
                placement.paste(placement.window(padded[top:, left:]), self._plane)
        if update or moved:
            self._anchors = pose.to_sky(self._middles + (errors - offsets) * _KEPT)
        return Comparison(self._plane, update or moved)
