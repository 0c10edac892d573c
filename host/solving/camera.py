"""Solves one camera's frames, each with the help of the last, and carries a solution through video."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..astrometry.earth import earth_turn, to_places, to_vectors
from ..astrometry.poses import VIDEO_INTERVAL, Pose
from ..astrometry.registration import MOST_STARS, StarFollower
from ..astrometry.wcs import NoWcs, Wcs
from ..imaging.blobs import Blobs, find_blobs
from ..imaging.geometry import Floats, Mask, Positions
from ..imaging.pixels import grey_to_counts
from ..io.headers.timing import Timing
from .frame_stars import MOST_BLOBS, FrameStars, measure_stars
from .magnitudes import ZeroPoint, zero_point
from .matching import Match
from .plate import Plate
from .solver import Hints, Verdict, check, solve
from .stack import Stack

#: Video is solved anew after this many seconds.
SOLVE_SECONDS = 2.0
#: Between, its stars are followed after this many seconds, or once they have moved this many pixels.
_STILL_SECONDS, _STILL_PIXELS = 0.25, 0.15
#: After each failure it waits twice as many frames, up to these: with a solution before, and with none.
_LONGEST_WAITS = 32, 512


@dataclass(frozen=True)
class Check:
    """The number of `stars` that matched a WCS, their `residual` in arcseconds, and a `report` for the user.

    With no stars, the WCS is unverified.
    """

    report: str
    stars: int = 0
    residual: float | None = None


@dataclass(frozen=True)
class Solution:
    """A frame's WCS and zero point. `miss` is the stars' median distance from their places, in pixels."""

    wcs: Wcs
    check: Check
    miss: float = 0
    zero_point: ZeroPoint | None = None

    def errors(self, positions: Positions) -> Floats:
        """Return the standard error of the WCS at each position, in pixels."""
        return (
            self.wcs.errors(positions) if isinstance(self.wcs, Plate) else np.full(len(positions), self.miss)
        )


@dataclass(frozen=True)
class Shot:
    """What solving needs of a frame. `wcs` is its file's, and a frame that is `linked` follows the last.

    `pose` is where linking has placed it among the stars, if it has.
    """

    grey: NDArray[Any]
    pixels: NDArray[np.uint16]
    hidden: Mask | None
    timing: Timing
    wcs: Wcs | None
    linked: bool
    pose: Pose | None = None


class CameraSolver:
    def __init__(self) -> None:
        self._match: Match | None = None
        self._matched_at: float | None = None
        self._seconds: float | None = None
        self.end_sequence()

    def end_sequence(self) -> None:
        """Carry nothing more. The last solution stays as a hint."""
        self._follower: StarFollower | None = None
        #: The last solution, with its frame's timing and the follower's turn there.
        self._carried: tuple[Solution, Timing, Floats] | None = None
        #: The pose, the seconds and the turn of the last frame that the follower saw.
        self._followed: tuple[Pose | None, float, Floats | None] = None, 0, None
        self._failure, self._wait, self._frames_left = "", 0, 0
        self._stack = Stack()

    def solution(self, shot: Shot, hints: Hints) -> Solution:
        """Return a frame's solution. Raises NoWcs if it has none."""
        timing, before, self._seconds = shot.timing, self._seconds, shot.timing.seconds
        is_video = before is not None and 0 < (timing.seconds or 0) - before < VIDEO_INTERVAL
        if not shot.linked:
            self.end_sequence()
        if is_video and shot.pose:
            self._stack.add(shot.grey, shot.pose)
        else:
            self._stack.clear()
        self._frames_left = self._frames_left - 1 if is_video else 0
        is_waiting = self._frames_left > 0
        if is_waiting and not self._follower:
            raise NoWcs(self._failure)
        if is_video and (same := self._unmoved(shot)):
            return same
        blobs = find_blobs(shot.pixels, shot.hidden, MOST_BLOBS)
        turn = (
            self._follower.follow_stars(blobs.places[:MOST_STARS], timing.middle) if self._follower else None
        )
        carried, self._followed = self._carry(shot, turn), (shot.pose, timing.seconds or 0, turn)
        if carried and self._carried and is_video and (is_waiting or _is_fresh(self._carried[1], timing)):
            return carried
        if is_waiting:
            raise NoWcs(self._failure)
        try:
            solution = self._solve(shot, blobs, hints, carried)
        except NoWcs as reason:
            longest = _LONGEST_WAITS[self._match is None]
            self._failure, self._wait = str(reason), min(2 * self._wait or 1, longest)
            self._frames_left = self._wait
            if carried:
                return carried
            raise
        self._wait = 0
        self._stack.clear()
        if shot.linked:
            self._keep(solution, shot, blobs, turn)
        return solution

    def _unmoved(self, shot: Shot) -> Solution | None:
        """Return the solution of a frame that came just now, if the stars have not moved since."""
        pose, seconds, turn = self._followed
        if not (pose and shot.pose and (shot.timing.seconds or 0) - seconds < _STILL_SECONDS):
            return None
        return self._carry(shot, turn) if pose.apart(shot.pose, shot.grey.shape) < _STILL_PIXELS else None

    def _solve(self, shot: Shot, blobs: Blobs, hints: Hints, carried: Solution | None) -> Solution:
        (grey, stars), instant = self._stars(shot, blobs), shot.timing.middle
        if last := self._match:
            seeds = [carried.wcs] if carried else []
            if instant is not None and self._matched_at is not None and isinstance(last.wcs, Plate):
                seeds.append(last.wcs.turned(earth_turn(self._matched_at, instant)))
            hints = Hints(last.field.width, hints.place, [*seeds, last.wcs], last.extra_stars, certain=True)
        if shot.wcs:
            verdict = check(shot.wcs, stars, hints)
        else:
            verdict = Verdict((solved := solve(stars, hints)).wcs, solved)
        if not (match := verdict.match):
            return Solution(verdict.wcs, Check(f"{verdict.remark}, which is kept unverified"))
        self._match, self._matched_at = match, instant
        ra, dec = to_places(match.field.centre[None])[0]
        report = (
            f"{verdict.remark or ('its WCS is right' if verdict.wcs is shot.wcs else 'solved')}: "
            f"RA {ra:.4f}°, Dec {dec:+.4f}°, {match.field.width:.3g}° wide; "
            f"{len(match)} stars matched, with a residual of {match.residual:.1f}″"
        )
        miss = float(np.median(match.misses))
        return Solution(match.wcs, Check(report, len(match), match.residual), miss, zero_point(match, grey))

    def _stars(self, shot: Shot, blobs: Blobs) -> tuple[NDArray[Any], FrameStars]:
        """Return the image to solve, which in video is a mean of frames, and its stars in this frame."""
        if len(self._stack) < 2:
            return shot.grey, measure_stars(shot.pixels, blobs)
        pixels = grey_to_counts(grey := self._stack.mean())
        return grey, self._stack.in_last_frame(
            measure_stars(pixels, find_blobs(pixels, shot.hidden, MOST_BLOBS))
        )

    def _keep(self, solution: Solution, shot: Shot, blobs: Blobs, turn: Floats | None) -> None:
        if turn is None:
            wcs, (height, width) = solution.wcs, shot.pixels.shape
            self._follower = StarFollower(lambda places: to_vectors(wcs.to_icrs(places)), (height, width))
            turn = self._follower.follow_stars(blobs.places[:MOST_STARS], shot.timing.middle)
        assert turn is not None
        self._carried, self._followed = (
            (solution, shot.timing, turn),
            (shot.pose, shot.timing.seconds or 0, turn),
        )

    def _carry(self, shot: Shot, turn: Floats | None) -> Solution | None:
        """Return the last solution as it is for this frame, by the camera's turn since then."""
        if not self._carried or turn is None:
            return None
        solution, timing, then = self._carried
        wcs = solution.wcs.turned(turn @ then.T) if isinstance(solution.wcs, Plate) else shot.wcs
        # Clouds change a zero point within seconds.
        is_alike = _is_fresh(timing, shot.timing) and timing.exposure == shot.timing.exposure
        zero = solution.zero_point if is_alike else None
        return replace(solution, wcs=wcs, zero_point=zero) if wcs else None


def _is_fresh(solved: Timing, now: Timing) -> bool:
    return (
        solved.seconds is not None
        and now.seconds is not None
        and now.seconds - solved.seconds < SOLVE_SECONDS
    )
