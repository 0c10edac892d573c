"""Gives each frame a WCS that is true at its own instant, where several frames of a file share one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..errors import SkySieveError
from ..inference.events import Floats
from ..io import Frame, read_frames, read_headers
from ..io.headers.header import Header
from ..io.headers.timing import Clock, frame_timing
from .earth import earth_turn, to_vectors
from .registration import StarFollower
from .wcs import FrameWcs, NoWcs, Turn, find_wcs

NO_WCS = "it has no WCS, and no .wcs file beside it"
_LOST = "its WCS is for another frame of the file, and too few stars show how the camera has turned since"
#: At most this many frames are searched for a sign of what the camera is fixed to.
_FRAMES_AHEAD = 500


class Turns:
    """Follows the stars through one file at a time. Frames that it was not given are read when needed."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._file: _SharedWcs | None = None

    def of(self, frame: Frame) -> Turn | None:
        """Return None if the frame has a WCS of its own, or none that can be used."""
        header = frame.header
        if not (header.file and (header.stacked or header.extension)) or header.sensor:
            return None
        try:
            if not (solution := find_wcs(header)):
                return None
            is_own = solution.cards is header.own
            if is_own and header.planes == 1:
                return None
            first = frame.index - header.plane if is_own else 0
            if not (self._file and self._file.leads_to(frame, first)):
                self._file = _SharedWcs(solution, first, self._clock)
            return Turn(self._file.turn(frame))
        except NoWcs:
            return None  # `locate` says why
        except SkySieveError:
            return Turn(None)  # an earlier frame of the file cannot be read


def locate(header: Header, turn: Turn | None) -> FrameWcs:
    """Return the frame's WCS. Raises NoWcs if it has none that is true for it."""
    if not (solution := find_wcs(header)):
        raise NoWcs(NO_WCS)
    if turn is None:
        return solution
    if turn.matrix is None:
        raise NoWcs(_LOST)
    return solution if np.array_equal(turn.matrix, np.eye(3)) else replace(solution, turn=turn.matrix)


class _SharedWcs:
    """A WCS is for the `first` of its frames, unless it is from a solver's file with its own time."""

    def __init__(self, solution: FrameWcs, first: int, clock: Clock) -> None:
        assert solution.frame.file
        self._solution, self._file, self._first, self._clock = solution, solution.frame.file, first, clock
        self._follower, self._next = self._new_follower(), first
        self._solved = self._turn_when_solved() if solution.source == "wcs file" else np.eye(3)

    def leads_to(self, frame: Frame, first: int) -> bool:
        return (frame.header.file, first) == (self._file, self._first) and frame.index >= self._next

    def turn(self, frame: Frame) -> Floats | None:
        for _ in self._read(self._follower, self._next, frame.index):
            pass
        self._next, turn = frame.index + 1, self._follow(self._follower, frame)
        return None if turn is None or self._solved is None else self._solved.T @ turn

    def _new_follower(self) -> StarFollower:
        return StarFollower(
            lambda pixels: to_vectors(self._solution.to_icrs(pixels)), self._solution.frame.shape
        )

    def _read(self, follower: StarFollower, first: int, stop: int | None) -> Iterator[Floats | None]:
        for frame in read_frames(self._file, first, stop) if first != stop else ():
            yield None if frame.header.sensor else self._follow(follower, frame)

    def _follow(self, follower: StarFollower, frame: Frame) -> Floats | None:
        return follower.follow(frame.image, frame_timing(frame.header, self._clock).middle)

    def _turn_when_solved(self) -> Floats | None:
        """Return the camera's turn at the time that the solver's file gives, if it gives one."""
        clock = replace(self._clock, exposure=self._clock.exposure or 0, mark=None)
        solved = frame_timing(Header(self._solution.frame.shape, self._solution.cards), clock)
        if solved.middle is None:
            return np.eye(3)
        times = np.array(
            [frame_timing(header, self._clock).middle for header in read_headers(self._file)], float
        )
        if np.isnan(times).all():
            return np.eye(3)
        nearest, follower = int(np.nanargmin(np.abs(times - solved.middle))), self._new_follower()
        turns = self._read(follower, 0, None)
        turn = next(islice(turns, nearest, None))
        interval = np.nanmax(np.diff(times), initial=0)
        if abs(times[nearest] - solved.middle) <= max(interval, solved.exposure or 0, solved.step):
            return turn
        # It is from a picture taken before or after these frames.
        for _ in islice(turns, _FRAMES_AHEAD):
            if follower.fixed_to:
                break
        if follower.fixed_to == "Earth":
            return earth_turn(times[0], solved.middle)
        return np.eye(3) if follower.fixed_to == "sky" else None
