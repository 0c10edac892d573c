"""Rotates a WCS to follow the stars, when a file has several frames and a WCS for only one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..errors import SkySieveError
from ..imaging.geometry import Floats
from ..io import Frame, read_frames, read_headers
from ..io.headers.header import Header
from ..io.headers.timing import Clock, frame_timing
from .earth import earth_turn, to_vectors
from .registration import FixedTo, StarFollower
from .wcs import FrameWcs, NoWcs

_LOST = "its WCS is for another frame of the file, and too few stars show how the camera has turned since"
#: At most this many frames are searched for a sign of what the camera is fixed to.
_FRAMES_AHEAD = 500


class SharedWcs:
    """Adapts a file's one WCS to each of its frames, one file at a time.

    It reads any frames that the caller skipped, so as to follow the stars through them.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._file: _FollowedFile | None = None

    def true_for(self, frame: Frame, wcs: FrameWcs, instant: float | None) -> FrameWcs:
        """Return the WCS as it is at this frame. Raises NoWcs if that cannot be known."""
        header, is_own = frame.header, wcs.cards is wcs.frame.own
        if not (header.stacked or header.extension) or header.sensor or (is_own and header.planes == 1):
            return wcs
        first = frame.index - header.plane if is_own else 0
        try:
            if not (self._file and self._file.leads_to(frame, first)):
                self._file = _FollowedFile(wcs, first, self._clock)
            turn = self._file.turn(frame, instant)
        except SkySieveError as error:
            raise NoWcs(f"its WCS is for another frame, which cannot be read ({error})") from error
        if turn is None:
            raise NoWcs(_LOST)
        return wcs if np.array_equal(turn, np.eye(3)) else wcs.turned(turn)


class _FollowedFile:
    """The camera's rotation through one file, relative to the frame that the WCS describes.

    That is the frame `first`, unless the WCS comes from a plate solver's file with its own time.
    """

    def __init__(self, wcs: FrameWcs, first: int, clock: Clock) -> None:
        assert wcs.frame.file
        self._wcs, self._file, self._first, self._clock = wcs, wcs.frame.file, first, clock
        self._follower, self._next = self._new_follower(), first
        self._solved = self._turn_when_solved() if wcs.source == "wcs file" else np.eye(3)

    def leads_to(self, frame: Frame, first: int) -> bool:
        return (frame.header.file, first) == (self._file, self._first) and frame.index >= self._next

    def turn(self, frame: Frame, instant: float | None) -> Floats | None:
        for _ in self._read(self._follower, self._next, frame.index):
            pass
        self._next, turn = frame.index + 1, self._follower.follow(frame.image, instant)
        return None if turn is None or self._solved is None else self._solved.T @ turn

    def _new_follower(self) -> StarFollower:
        return StarFollower(lambda positions: to_vectors(self._wcs.to_icrs(positions)), self._wcs.frame.shape)

    def _read(self, follower: StarFollower, first: int, stop: int | None) -> Iterator[Floats | None]:
        for frame in read_frames(self._file, first, stop) if first != stop else ():
            instant = frame_timing(frame.header, self._clock).middle
            yield None if frame.header.sensor else follower.follow(frame.image, instant)

    def _turn_when_solved(self) -> Floats | None:
        """Return the camera's turn at the time that the solver's file gives, if it gives one."""
        clock = replace(self._clock, exposure=self._clock.exposure or 0, mark=None)
        solved = frame_timing(Header(self._wcs.frame.shape, self._wcs.cards), clock)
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
            # A fixed camera has turned between that frame and the solver's instant.
            return earth_turn(times[0], solved.middle) if follower.fixed_to is FixedTo.EARTH else turn
        # The WCS was solved from an image taken before or after these frames.
        for _ in islice(turns, _FRAMES_AHEAD):
            if follower.fixed_to:
                break
        if follower.fixed_to is FixedTo.EARTH:
            return earth_turn(times[0], solved.middle)
        return np.eye(3) if follower.fixed_to is FixedTo.SKY else None
