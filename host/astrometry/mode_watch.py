"""Keeps an estimate of the tracking mode up to date over a run of frames."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..detections import TrackingMode
from ..imaging.geometry import Floats
from .tracking_mode import FEW_POINTS, Stars, count_stars

#: A board's Arm core is too slow to count every frame's stars. An estimate there lasts this many frames.
ESTIMATE_FRAMES = 32
#: In video that is linked, it lasts this many seconds.
_VIDEO_SECONDS = 10.0
_FAINT_SNR = 10

#: A frame's source, and its time in seconds.
Moment = tuple[object, float]


@dataclass(frozen=True)
class ModeEstimate:
    """The shape of a frame's stars. Unless the estimate is `fresh`, it comes from an earlier frame."""

    stars: Stars
    fresh: bool


class ModeWatch:
    """Estimates the tracking mode of each frame in a run, recounting the stars when that is due.

    With no star trail in sight, up to FEW_POINTS points are taken for satellites and not for stars, or twice
    as many with `expects_points`.
    """

    def __init__(self, *, expects_points: bool, every_frame: bool) -> None:
        self._few, self._every_frame = FEW_POINTS * (2 if expects_points else 1), every_frame
        self._stars = Stars()
        self._shape: tuple[int, ...] = ()
        self._frames_left = self._usual_points = 0
        self._moment: Moment | None = None

    def estimate(self, pixels: NDArray[np.uint16], moment: Moment | None = None) -> ModeEstimate:
        """Return a frame's stars. The linked frames of a video give their `moment`, and share an estimate."""
        self._frames_left -= 1
        last = self._moment
        is_soon = moment and last and moment[0] == last[0] and 0 < moment[1] - last[1] < _VIDEO_SECONDS
        if (not is_soon and (self._every_frame or self._frames_left <= 0)) or pixels.shape != self._shape:
            self._moment = moment
            return ModeEstimate(self._count(pixels), fresh=True)
        return ModeEstimate(self._stars, fresh=False)

    def confirm(
        self, estimate: ModeEstimate, pixels: NDArray[np.uint16], snrs: Floats, longest_streak: float
    ) -> Stars:
        """Return a frame's stars, now that the models have found points of these SNRs and this streak."""
        stars, points = estimate.stars, len(snrs)
        # A flood of points may mean that the mount has begun to follow the stars since the estimate.
        flood = not estimate.fresh and points > 2 * self._usual_points + FEW_POINTS
        if flood:
            stars = self._count(pixels)
        # With no shapes to go by, many points are stars. So are two, if they are as faint as most stars are,
        # or if something else crosses the frame.
        is_likely = (snrs < _FAINT_SNR).sum() > 1 or longest_streak > min(pixels.shape) / 2
        if stars.mode is None and points > (1 if is_likely else self._few):
            stars = replace(stars, mode=TrackingMode.SIDEREAL)
        if flood or estimate.fresh:
            self._usual_points = 0 if stars.mode is TrackingMode.SIDEREAL else points
        return stars

    def forget(self) -> None:
        self._frames_left = 0

    def _count(self, pixels: NDArray[np.uint16]) -> Stars:
        self._stars, self._shape = count_stars(pixels, self._few), pixels.shape
        self._frames_left = ESTIMATE_FRAMES
        return self._stars
