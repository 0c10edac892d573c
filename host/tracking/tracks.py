"""The track of an object among point stars: its detections, whether it moves, and its fitted path."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..detections import Detection, Flag, Kind
from .normal_points import FITTED_ROWS, Schedule, fitted_place

#: An object moves if it has gone this many pixels, both among the stars and on the sensor. A codec's
#: artefacts last for several frames and wander, so in video a doubtful one must go further.
_LEAST_TRAVEL, _DOUBTFUL_TRAVEL = 5.0, 16.0
#: A track is doubtful unless three quarters of its scores are over this.
_PLAIN_SCORE = 0.7
#: Between slower frames the mount moves, so an object shows that it is no hot pixel by this many.
_LEAST_JITTER = 2.5
#: It must also have gone this many times its scatter about a line.
_SCATTERS = 10
#: Stars slip against their field through a lens's distortion. So it must also have gone this share of their
#: drift, and this many times the slip that was measured.
_SLIP, _SLIPS = 0.15, 4
#: Doubtful detections with this SNR are in a star's glare, unless a codec has removed the noise.
_GLARE_SNR = 100
_SHARP_APERTURE = 3.0  # pixels


@dataclass(eq=False)
class Member:
    """A detection at a `time` in frames, and its `place` among the stars. `track` is that which took it."""

    found: Detection
    time: float
    place: complex
    track: "Track | None" = None


@dataclass(eq=False)
class Track:
    """An object's latest detections. Until it is seen to move, `flag` says why it is no satellite."""

    members: list[Member] = field(default_factory=list)
    flag: Flag | None = Flag.UNCONFIRMED
    number: int | None = None
    _schedule: Schedule = field(default_factory=Schedule)

    @property
    def may_be_cloud(self) -> bool:
        """Return whether most of the latest detections are doubtful, or are wide points."""
        latest = [member.found for member in self.members[-5:]]
        is_sharp = [each.kind == Kind.STREAK or (each.aperture or 0) <= _SHARP_APERTURE for each in latest]
        return (
            sum(each.confident and sharp for each, sharp in zip(latest, is_sharp, strict=True))
            <= len(latest) / 2
        )

    def take(self, members: Sequence[Member]) -> None:
        """Add detections, but for any in a frame that the track has one in: that is a duplicate."""
        times = {member.time for member in self.members} if len(members) > 1 else ()
        for member in members:
            member.track = Track(flag=Flag.DUPLICATE) if member.time in times else self
        self.members += [member for member in members if member.track is self]
        self.members.sort(key=lambda member: member.time)

    def judged(self, slip: float, *, is_video: bool) -> Flag | None:
        """Return why the members are of no moving object, or None. Stars `slip` by so many pixels a frame."""
        first, last = self.members[0], self.members[-1]
        is_plain = (
            sum(member.found.score > _PLAIN_SCORE for member in self.members) > len(self.members) * 3 / 4
        )
        least = _DOUBTFUL_TRAVEL if is_video and not is_plain else _LEAST_TRAVEL
        on_sky = last.place - first.place
        on_sensor = complex(last.found.x - first.found.x, last.found.y - first.found.y)
        slipped = max(_SLIP * abs(on_sky - on_sensor), _SLIPS * slip * (last.time - first.time))
        if abs(on_sky) < max(least, slipped) or self._is_residual(
            abs(on_sky), may_glare=not (is_plain or is_video)
        ):
            return Flag.STAR
        if self._stays(least if is_video else _LEAST_JITTER):
            return Flag.STATIONARY
        # In video, a hop from one lasting artefact to another fits a line too.
        shares = np.array([((member.place - first.place) / on_sky).real for member in self.members])
        return Flag.UNCONFIRMED if is_video and len(np.unique(np.rint(4 * shares.clip(0, 1)))) < 4 else None

    def _stays(self, reach: float) -> bool:
        """Return whether the members stay within so many pixels of the first on the sensor."""
        x, y = self.members[0].found.x, self.members[0].found.y
        return all(math.hypot(member.found.x - x, member.found.y - y) < reach for member in self.members)

    def _is_residual(self, travel: float, *, may_glare: bool) -> bool:
        """Return whether the members are what a bright star left over, which hops around it."""
        times, places = np.array([(member.time, member.place) for member in self.members]).T
        times, places = times - times.mean(), places - places.mean()
        scatter = np.std(places - times * (times @ places) / (times @ times))
        snr = np.median([member.found.snr or 0 for member in self.members])
        return bool(travel < _SCATTERS * scatter or (may_glare and snr > _GLARE_SNR))

    def nearest(self, time: float) -> list[Member]:
        """Return the members that a path is fitted to, the nearest in time first."""
        return sorted(self.members, key=lambda member: abs(member.time - time))[:FITTED_ROWS]

    def place_at(self, time: float) -> complex:
        """Return the object's place among the stars, from a fit to its nearest detections."""
        members = self.nearest(time)
        times, places = np.array([(member.time - time, member.place) for member in members]).T
        return complex(fitted_place(times.real, places))

    def is_normal_point(self, member: Member, seconds: float) -> bool:
        """Return whether a member is among the few that stand for the track. Ask once for each, in order."""
        if member.found.cut:
            return False
        is_last = member is next(each for each in reversed(self.members) if not each.found.cut)
        return self._schedule.is_due(seconds, is_last=is_last)
