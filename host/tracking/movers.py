"""Links objects that move among point stars, in frames that were searched against a reference."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..astrometry.poses import Pose, Registration
from ..detections import Detection, Detections, Flag, Kind
from ..imaging.geometry import Floats
from ..imaging.photometry import segments_of
from .association import Associator, Cadence
from .forced import Prediction, is_listed, least_snr, measure_predictions
from .likelihood import Likelihoods
from .motions import Motions
from .sequences import ends_in_break
from .tracks import Member, Track

Key = TypeVar("Key")

#: A frame is held back for so many frames, as a slow object takes that long to show that it moves.
VIDEO_DELAY, SLOW_DELAY = 64, 8
_VIDEO = Cadence(
    True, least_evidence=16, least_error=0.8, hypotheses=1000, first_gap=32, longest_gap=256, history=96
)
_SLOW = Cadence(
    False, least_evidence=4, least_error=0.35, hypotheses=20_000, first_gap=4, longest_gap=16, history=16
)
#: In video, what moves less than this many pixels in a frame shows in enough frames for a track.
#: Stars that slip by over the second, in pixels a frame, leave residuals that pass for such short streaks.
_LONE_LENGTH, _MOST_SLIP = 40, 0.5
#: A video has so many frames that a lone streak needs this score.
_LONE_IN_VIDEO = 0.985
#: An object's light spoils a frame's likelihoods this many pixels beyond twice its aperture.
_BESIDE = 2
#: A camera has changed its pace if its last intervals are all over this many times the usual one.
_PACE = 2.5
#: Held frames keep this many pixels at most for forced measurements, but at least those of a few frames.
_KEPT_PIXELS, _LEAST_KEPT = 1 << 26, 4


@dataclass(frozen=True)
class Settled(Generic[Key]):
    """A frame whose tracks are final.

    In video, `normal_points` has the fitted position of each track that this frame is to stand for.
    """

    key: Key
    detections: Detections
    normal_points: dict[int, complex] | None


@dataclass(eq=False)
class _Held(Generic[Key]):
    key: Key
    seconds: float | None
    time: float
    pose: Pose
    slip: float
    image: NDArray[Any] | None
    detections: Detections
    members: list[Member]
    likelihoods: Likelihoods | None
    forced: list[tuple[Track, Detection]] = field(default_factory=list)


class MoverLinker(Generic[Key]):
    """Links one camera's registered frames, given in time order. It returns each once, in order.

    `seconds` are from any origin. Where they are missing or repeat, frames are taken to come at even steps.
    """

    def __init__(self, track_numbers: Iterator[int]) -> None:
        self._numbers = track_numbers
        self._frames: deque[_Held[Key]] = deque()
        self._associator: Associator | None = None
        self._is_video, self._interval, self._usual = False, 0.0, 0.0

    def add(
        self,
        key: Key,
        seconds: float | None,
        image: NDArray[Any],
        detections: Detections,
        registration: Registration,
        likelihoods: Likelihoods | None = None,
    ) -> list[Settled[Key]]:
        """Return the frames that are now settled, with tracks numbered and all else flagged."""
        recent = [frame.seconds for frame in list(self._frames)[-4:]]
        if registration.is_first:
            self._usual = registration.interval
        # Times count in the usual intervals, so a camera that has changed its pace starts anew.
        intervals = np.diff(np.array([*recent, seconds], float))
        is_slower = self._usual and len(intervals) > 2 and (intervals > _PACE * self._usual).all()
        self._usual = float(np.median(intervals)) if is_slower else self._usual
        ends = registration.is_first or is_slower or ends_in_break([*recent, seconds])
        settled = self.finish() if ends else []
        if not self._associator:
            self._is_video, self._interval = registration.is_video, self._usual
            self._associator = Associator(image.shape, _VIDEO if self._is_video else _SLOW)
        time, pose = self._time_of(seconds), registration.pose
        places = pose.to_sky(np.array([complex(found.x, found.y) for found in detections], complex))
        members = [
            Member(found, time, place) for found, place in zip(detections, places.tolist(), strict=True)
        ]
        self._frames.append(
            _Held(key, seconds, time, pose, registration.slip, image, detections, members, likelihoods)
        )
        self._associator.add(
            time,
            members,
            np.diff(segments_of(detections))[:, 0] * pose.rotation,
            registration.slip,
            self._stacked if likelihoods else None,
        )

        kept = max(_KEPT_PIXELS // image.size, _LEAST_KEPT)
        if len(self._frames) > kept:
            self._look_again(self._frames[-1 - kept])
        if len(self._frames) > (VIDEO_DELAY if self._is_video else SLOW_DELAY):
            settled.append(self._settle())
        return settled

    def finish(self) -> list[Settled[Key]]:
        """Return the frames that are still held. A frame added after this starts a new sequence."""
        settled = [self._settle() for _ in range(len(self._frames))]
        self._associator = None
        return settled

    def _stacked(self, motions: Motions) -> Floats:
        """Return the evidence of the held frames' pixels along each motion's path."""
        evidence = np.zeros(len(motions))
        for frame in self._frames:
            if frame.likelihoods:
                places = motions.places_at(frame.time)
                own = frame.likelihoods.at(frame.pose.from_sky(places))
                # Any path through several plain objects would seem bright.
                for member in (each for each in frame.members if each.track or each.found.confident):
                    reach = 2 * (member.found.aperture or 1) + _BESIDE + _length(member.found) / 2
                    own[np.abs(places - member.place) < reach] = 0
                evidence += own
        return evidence

    def _time_of(self, seconds: float | None) -> float:
        """Return a new frame's time, in the sequence's usual intervals."""
        if not self._frames:
            return 0.0
        last = self._frames[-1]
        if seconds is None or last.seconds is None or seconds <= last.seconds or not self._interval:
            return last.time + 1
        return last.time + (seconds - last.seconds) / self._interval

    def _look_again(self, frame: _Held[Key]) -> None:
        """Measure each moving object that the frame should show and has no detection of."""
        image, frame.image = frame.image, None
        if image is None or not self._associator:
            return
        present = {member.track for member in frame.members}
        tracks, predictions = [], []
        for track in self._associator.tracks:
            if track.flag or track in present:
                continue
            later = np.array([member.time for member in track.members]) - frame.time
            if not (frame.likelihoods or least_snr(later)):
                continue
            place, like = frame.pose.from_sky(track.place_at(frame.time)), track.nearest(frame.time)[0]
            evidence = frame.likelihoods.at(np.array([place]))[0] if frame.likelihoods else None
            if (least := least_snr(later, evidence)) is not None:
                tracks.append(track)
                predictions.append(Prediction(place, like.found, least))
        measured = zip(tracks, measure_predictions(image, predictions), strict=True)
        frame.forced = [(track, found) for track, found in measured if found]

    def _settle(self) -> Settled[Key]:
        frame = self._frames.popleft()
        self._look_again(frame)
        rows, normal_points = [], {}
        for member in frame.members:
            found, track = member.found, member.track
            if track and not track.flag:
                rows.append(replace(found, track=self._number(track)))
                if self._is_video and track.is_normal_point(member, frame.time * self._interval):
                    normal_points[self._number(track)] = frame.pose.from_sky(track.place_at(frame.time))
            elif found.kind == Kind.STREAK and found.confident and self._stands_alone(member, frame):
                rows.append(found)
            else:
                rows.append(replace(found, flags=(track.flag if track and track.flag else Flag.UNCONFIRMED,)))
        present = {member.track for member in frame.members}
        for track, found in frame.forced:
            if track not in present and not is_listed(found, rows):
                rows.append(replace(found, track=self._number(track)))
        return Settled(frame.key, frame.detections.with_only(rows), normal_points if self._is_video else None)

    def _stands_alone(self, streak: Member, frame: _Held[Key]) -> bool:
        """Return whether a confident streak that is in no moving track is listed."""
        if streak.track and streak.track.flag is not Flag.UNCONFIRMED:
            return False
        if self._is_video and streak.found.score < _LONE_IN_VIDEO:
            return False
        return _length(streak.found) > _LONE_LENGTH or not (self._is_video or frame.slip > _MOST_SLIP)

    def _number(self, track: Track) -> int:
        track.number = next(self._numbers) if track.number is None else track.number
        return track.number


def _length(found: Detection) -> float:
    return float(np.abs(np.diff(segments_of([found]))).item())
