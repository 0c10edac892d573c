"""Keeps an estimate of the tracking mode up to date over a run of frames."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..detections import TrackingMode
from ..imaging.geometry import Positions
from .tracking_mode import FEW_POINTS, StarCounts, count_stars

#: A board's Arm core is too slow to count every frame's stars. An estimate there lasts this many frames.
ESTIMATE_FRAMES = 32


@dataclass(frozen=True)
class ModeEstimate:
    """A frame's star counts. Unless the estimate is `fresh`, they come from an earlier frame."""

    stars: StarCounts
    fresh: bool


class ModeWatch:
    """Estimates the tracking mode of each frame in a run, recounting the stars when that is due.

    With no star trail in sight, up to FEW_POINTS points are taken for satellites and not for stars, or twice
    as many with `expects_points`.
    """

    def __init__(self, *, expects_points: bool, every_frame: bool) -> None:
        self._few, self._every_frame = FEW_POINTS * (2 if expects_points else 1), every_frame
        self._stars = StarCounts()
        self._shape: tuple[int, ...] = ()
        self._frames_left = self._usual_points = 0

    def estimate(self, pixels: NDArray[np.uint16]) -> ModeEstimate:
        self._frames_left -= 1
        if self._every_frame or self._frames_left <= 0 or pixels.shape != self._shape:
            return ModeEstimate(self._count(pixels), fresh=True)
        return ModeEstimate(self._stars, fresh=False)

    def confirm(
        self, estimate: ModeEstimate, pixels: NDArray[np.uint16], bright_points: Positions, streaks: Positions
    ) -> TrackingMode | None:
        """Return a frame's tracking mode, now that the models have found these points and streaks in it."""
        stars = estimate.stars
        # A flood of points may mean that the mount has begun to follow the stars.
        flood = not estimate.fresh and len(bright_points) > 2 * self._usual_points + FEW_POINTS
        if flood:
            stars = self._count(pixels)
        mode = TrackingMode.SIDEREAL if stars.are_among(bright_points) else stars.mode
        if flood or estimate.fresh:
            self._usual_points = 0 if mode is TrackingMode.SIDEREAL else len(bright_points)
        # No star is seen to trail, yet something crosses the frame: the mount follows the stars.
        if (
            mode is None
            and len(bright_points) > 1
            and (np.abs(np.diff(streaks)) > min(pixels.shape) / 2).any()
        ):
            return TrackingMode.SIDEREAL
        return mode

    def forget(self) -> None:
        self._frames_left = 0

    def _count(self, pixels: NDArray[np.uint16]) -> StarCounts:
        self._stars, self._shape = replace(count_stars(pixels), few=self._few), pixels.shape
        self._frames_left = ESTIMATE_FRAMES
        return self._stars
