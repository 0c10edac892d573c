"""Registers the frames of a sequence by their stars, as a shift and a rotation in pixels."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..imaging.cutouts import cut_out
from ..imaging.geometry import Floats, Mask, Positions, clip_to_frame, middle_pair
from .registration import LEAST_STARS, StarFollower, star_centroids

Places = TypeVar("Places", complex, Positions)

#: Frames that are less than this many seconds apart are video.
VIDEO_INTERVAL = 0.5
#: In pixels. It is so long that a turn of the camera is only a shift and a rotation of the frame.
_FOCAL_LENGTH = 1e5
#: A frame that shows this many stars, and matches none, is of another field and not under cloud.
_NEW_FIELD = 20
#: In video, up to this many guide stars are centroided in cut-outs of this reach, for up to so many frames.
_GUIDES, _REACH, _GUIDED_FRAMES = 32, 3, 32
#: A guide star is lost with under this share of its light, and all are when they move this many pixels.
_LOST_LIGHT, _LOST_SHIFT = 0.35, 1.5
#: The slip at a place is that of this many stars near it.
_SLIP_STARS = 7
_STAYS = 0.5  # pixels


@dataclass(frozen=True)
class Pose:
    """Where a frame lies among the stars, in the pixels of its sequence's first frame."""

    rotation: complex = 1
    shift: complex = 0

    def to_sky(self, places: Places) -> Places:
        return self.rotation * places + self.shift

    def from_sky(self, places: Places) -> Places:
        return (places - self.shift) / self.rotation

    def apart(self, other: "Pose", shape: tuple[int, ...]) -> float:
        """Return about how many pixels a star moves, at most, between frames with these two poses."""
        corners = np.array([0, complex(shape[1], shape[0])])
        return float(np.abs(self.to_sky(corners) - other.to_sky(corners)).max())


@dataclass(frozen=True)
class Registration:
    """A frame's pose, in a run of frames whose stars match.

    `interval` is the usual seconds between them, or 0 if that is not known. `slip` is how fast some
    stars move against the pose, in pixels a frame, as they do through a wide lens.
    """

    pose: Pose
    interval: float
    is_first: bool
    slip: float = 0

    @property
    def is_video(self) -> bool:
        return 0 < self.interval < VIDEO_INTERVAL


class Registrar:
    """Finds the pose of each of a sequence's frames, which must come in order."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape, self._middle = shape, middle_pair(shape)
        self._follower = StarFollower(self._to_vectors, shape)
        self._pose = self._guided_from = Pose()
        self._guides, self._centres, self._light = np.zeros(0, complex), np.zeros(0, complex), np.zeros(0)
        self._stars, self._frames_left = np.zeros(0, complex), _GUIDED_FRAMES
        self._has_begun, self.slip = False, 0.0

    def pose(self, pixels: NDArray[np.uint16], hidden: Mask | None, *, quick: bool) -> Pose | None:
        """Return a frame's pose, or None if it is of another field. Under cloud, the last pose holds.

        With `quick`, only a few stars are measured, for as long as they stay near their places.
        """
        self._frames_left -= 1
        if (
            quick
            and self._has_begun
            and self._frames_left > 0
            and (shift := self._guided_shift(pixels)) is not None
        ):
            self._pose = Pose(self._guided_from.rotation, self._guided_from.to_sky(-shift))
            return self._pose
        stars = star_centroids(pixels, hidden)
        if len(self._follower.matched) < LEAST_STARS:  # the sequence began under cloud
            self._follower = StarFollower(self._to_vectors, self._shape)
        turn = self._follower.follow_stars(stars, None)
        if turn is None and len(stars) >= _NEW_FIELD:
            return None
        if turn is not None:
            x, y, z = turn @ self._to_vectors(self._middle).T
            middle, beside = self._middle[0] + _FOCAL_LENGTH * (x + 1j * y) / z
            rotation = (beside - middle) / abs(beside - middle)
            self._pose = Pose(complex(rotation), complex(middle - rotation * self._middle[0]))
            self.slip = self._slip(stars) / (_GUIDED_FRAMES - self._frames_left)
        self._has_begun, self._stars = True, stars[:0] if turn is None else stars
        self._guides = stars[:0] if turn is None else self._follower.matched[:_GUIDES]
        self._centres, self._light = _centroids(pixels, self._guides)
        self._guided_from, self._frames_left = self._pose, _GUIDED_FRAMES
        return self._pose

    def _slip(self, stars: Positions) -> float:
        """Return how far stars lie from where the last registered frame puts them, where that is worst."""
        bright = stars[: (len(stars) + 1) // 2]
        before = self._guided_from.from_sky(self._pose.to_sky(bright))
        misses, steps = (
            np.abs(each[:, None] - self._stars).min(axis=1, initial=np.inf) for each in (before, bright)
        )
        # What stays on the sensor is no star, and says nothing.
        kept = (clip_to_frame(before, self._shape) == before) & ((steps > _STAYS) | (misses < _STAYS))
        if kept.sum() < _SLIP_STARS:
            return 0
        neighbours = np.argsort(np.abs(bright[kept, None] - bright[kept]))[:, :_SLIP_STARS]
        # A star that the earlier frame did not show seems far off, so a low quantile is taken. Under broken
        # cloud even that may fail, but no slip is much greater than the drift.
        worst = np.sort(misses[kept][neighbours])[:, _SLIP_STARS // 3].max()
        return float(min(worst, 2 * np.abs(before - bright).max()))

    def _guided_shift(self, pixels: NDArray[np.uint16]) -> complex | None:
        """Return how far the guide stars have moved since they were chosen, or None if they are lost."""
        if len(self._guides) < LEAST_STARS:
            return 0j
        centres, light = _centroids(pixels, self._guides)
        steps = (centres - self._centres)[light > _LOST_LIGHT * self._light]
        if len(steps) < len(self._guides) / 2:
            return None
        shift = complex(np.median(steps.real), np.median(steps.imag))
        return shift if abs(shift) < _LOST_SHIFT else None

    def _to_vectors(self, places: Positions) -> Floats:
        offsets = places - self._middle[0]
        vectors = np.column_stack([offsets.real, offsets.imag, np.full(len(places), _FOCAL_LENGTH)])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _centroids(pixels: NDArray[np.uint16], places: Positions) -> tuple[Positions, Floats]:
    """Return the centre of the light near each position, from the middle of its pixel, and that light."""
    steps = np.arange(-_REACH, _REACH + 1)
    cutouts = np.nan_to_num(cut_out(pixels, places, _REACH)).reshape(-1, len(steps) ** 2)
    heights = cutouts - np.sort(cutouts)[:, len(steps) ** 2 // 2, None]
    # The noise around a star would pull its centroid towards the cut-out's middle.
    heights = (heights - heights.max(axis=1, keepdims=True) / 4).clip(0)
    light = heights.sum(axis=1)
    return heights @ (steps + 1j * steps[:, None]).ravel() / light.clip(1e-9), light
