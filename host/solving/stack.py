"""The mean of a video's latest frames, which shows more stars than any one of them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..astrometry.poses import Pose
from .frame_stars import FrameStars

#: A stack starts afresh once its stars have moved this many pixels, or it has this many frames.
_MOST_SMEAR, _MOST_FRAMES = 1.5, 128


class Stack:
    def __init__(self) -> None:
        self._poses: list[Pose] = []
        self._sum = np.zeros((0, 0), np.float32)

    def __len__(self) -> int:
        return len(self._poses)

    def add(self, grey: NDArray[Any], pose: Pose) -> None:
        if 0 < len(self) < _MOST_FRAMES and pose.apart(self._poses[0], grey.shape) < _MOST_SMEAR:
            self._sum += grey
            self._poses.append(pose)
        else:
            self._sum, self._poses = grey.astype(np.float32), [pose]

    def clear(self) -> None:
        self._poses = []

    def mean(self) -> NDArray[np.float32]:
        return self._sum / np.float32(len(self))

    def in_last_frame(self, stars: FrameStars) -> FrameStars:
        """Return the mean's stars where the last frame has them."""
        rotation, shift = np.mean([(pose.rotation, pose.shift) for pose in self._poses], axis=0)
        return replace(stars, segments=self._poses[-1].from_sky(Pose(rotation, shift).to_sky(stars.segments)))
