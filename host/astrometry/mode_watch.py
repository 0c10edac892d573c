"""Keeps a judgement of the stars up to date over a run of frames."""

import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .tracking_mode import FEW_POINTS, POINTS, Stars, judge_stars

#: A board's Arm core is too slow to judge every frame. A judgement there lasts until the first of these.
JUDGEMENT_SECONDS, JUDGEMENT_FRAMES = 1.0, 32


@dataclass(frozen=True)
class Judgement:
    """Unless it is `fresh`, it was made from an earlier frame."""

    stars: Stars
    fresh: bool


class StarWatch:
    """With no trail in sight, a `few` points are taken for satellites."""

    def __init__(self, few: int, *, every_frame: bool) -> None:
        self._few, self._every_frame = few, every_frame
        self._stars = Stars()
        self._shape: tuple[int, ...] = ()
        self._frames_left, self._expiry, self._usual_points = 0, 0.0, 0

    def judge(self, pixels: NDArray[np.uint16]) -> Judgement:
        self._frames_left -= 1
        expired = self._frames_left <= 0 or time.monotonic() >= self._expiry
        if self._every_frame or expired or pixels.shape != self._shape:
            return Judgement(self._judge_now(pixels), fresh=True)
        return Judgement(self._stars, fresh=False)

    def confirm(
        self, judgement: Judgement, pixels: NDArray[np.uint16], bright_points: NDArray[np.complex128]
    ) -> str | None:
        """How a frame's stars look, now that a point model has found these in it."""
        stars = judgement.stars
        # A flood of points may mean that the mount has begun to follow the stars.
        flood = not judgement.fresh and len(bright_points) > 2 * self._usual_points + FEW_POINTS
        if flood:
            stars = self._judge_now(pixels)
        look = POINTS if stars.are_among(bright_points) else stars.look
        if flood or judgement.fresh:
            self._usual_points = 0 if look == POINTS else len(bright_points)
        return look

    def forget(self) -> None:
        self._frames_left = 0

    def _judge_now(self, pixels: NDArray[np.uint16]) -> Stars:
        self._stars, self._shape = replace(judge_stars(pixels), few=self._few), pixels.shape
        self._frames_left, self._expiry = JUDGEMENT_FRAMES, time.monotonic() + JUDGEMENT_SECONDS
        return self._stars
