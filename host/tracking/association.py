"""Decides, frame by frame, which detections among point stars are of one object. docs/tracks.md says how."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..detections import Flag
from ..imaging.geometry import Floats, Indices, Positions, nearest_of
from .motions import Candidates, Motions, best, gap_evidence, objects
from .tracks import Member, Track

#: A detection's rank gives the density of those as good, which sums to about this over all the ranks.
_RANKS = 4.0
#: Where detections keep coming, they say less. They are counted in squares of this side, over so many frames.
_SQUARE, _COUNTED_FRAMES = 32, 32
#: The share of a streak's length that is the error of its middle, if it is whole and if it is cut.
_WHOLE_SHARE, _CUT_SHARE = 0.06, 0.3
#: A detection within this many pixels of a moving object's own is a part of it.
_PART = 4.0
#: A track that does not move is forgotten after this many frames unseen, and so is a doubtful detection.
_SHORT_GAP = 4
#: After a gap, a detection must add this much evidence, as the object may be gone.
_GAIN_AFTER_GAP = 1.5
#: A new track continues an old one within this many standard errors, in place and in velocity.
_SAME_OBJECT = 4.0
#: Their variances are raised by these multiples of a position's.
_SMEARED_PLACE, _SMEARED_VELOCITY = 4.0, 0.02
#: This many tracks are a cloud's knots, if their velocities agree to this share and they spread this many
#: pixels across their motion.
_CLOUD_TRACKS, _CLOUD_SHEAR, _CLOUD_WIDTH = 8, 0.25, 60
_HYPOTHESIS_MEMBERS = 16
#: A path's pixels over about so many frames must give this much evidence, less the logarithm of the
#: number of such paths.
_STACKED_FRAMES, _STACKED_EVIDENCE = 8, 1.0

#: Returns the evidence of the latest frames' pixels along each motion's path.
Stacked = Callable[[Motions], Floats]


@dataclass(frozen=True)
class Cadence:
    """The settings that differ between video and slower frames. Gaps and `history` are in frames.

    A track needs `least_evidence`. It may be unseen for `longest_gap`, and a hypothesis for `first_gap`.
    A position is taken to be no better than `least_error`, in pixels.
    """

    is_video: bool
    least_evidence: float
    least_error: float
    hypotheses: int
    first_gap: int
    longest_gap: int
    history: int


class Associator:
    """Grows hypotheses from pairs of detections, and makes tracks of those that gain enough evidence."""

    def __init__(self, shape: tuple[int, ...], cadence: Cadence) -> None:
        self._cadence, self._area = cadence, shape[0] * shape[1]
        self._counts = np.zeros([side // _SQUARE + 1 for side in shape])
        self._seeds: deque[Candidates] = deque(maxlen=cadence.first_gap)
        self._hypotheses, self._motions = Motions.none(), Motions.none()
        self._slip = 0.0
        self.tracks: list[Track] = []

    def add(
        self, time: float, members: list[Member], spans: Positions, slip: float, stacked: Stacked | None
    ) -> None:
        """Give a frame's detections, best first, to the tracks and then to the hypotheses."""
        self._slip = slip
        self._forget(time)
        if not members:
            return
        seen = self._candidates(members, spans)
        self._extend_tracks(time, seen)
        is_free = np.array([member.track is None for member in members])
        # The ranks are counted anew, as what the tracks took is no clutter.
        seen = self._candidates(list(seen.members[is_free]), spans[is_free], count=True)
        if len(seen):
            self._extend_hypotheses(time, seen)
            self._confirm()
            self._seed(time, _free(seen))
        if stacked:
            self._confirm_faint(stacked)
        self._flag_clouds()

    def _flag_clouds(self) -> None:
        """Flag tracks that move as many doubtful ones do, if those fill an area and not a train's line."""
        rows = np.flatnonzero([track.flag in (None, Flag.CLOUD) for track in self.tracks])
        if len(rows) < _CLOUD_TRACKS:
            return
        knots = self._motions[rows[[self.tracks[row].may_be_cloud for row in rows]]]
        for row, velocity in zip(rows, self._motions.velocities[rows], strict=True):
            alike = knots.places[np.abs(knots.velocities - velocity) < _CLOUD_SHEAR * abs(velocity)]
            across = (alike * np.exp(-1j * np.angle(velocity))).imag
            if len(alike) >= _CLOUD_TRACKS and np.ptp(np.percentile(across, [20, 80])) > _CLOUD_WIDTH:
                self.tracks[row].flag = Flag.CLOUD

    def _candidates(self, members: list[Member], spans: Positions, *, count: bool = False) -> Candidates:
        table = [
            (m.found.y, m.found.x, m.found.across_error or 0, m.found.cut, m.found.confident, m.time)
            for m in members
        ]
        y, x, errors, is_cut, confident, times = np.array(table, float).reshape(-1, 6).T
        errors = np.hypot(
            errors.clip(self._cadence.least_error), np.abs(spans) * np.where(is_cut, _CUT_SHARE, _WHOLE_SHARE)
        )
        # Confident ones are mostly real, and will be taken by their own tracks.
        ranks = _RANKS * (1 + np.cumsum(confident == 0) + confident.sum() / 4)
        squares = tuple(
            (part.clip(0) // _SQUARE).astype(int).clip(max=side - 1)
            for part, side in zip((y, x), self._counts.shape, strict=True)
        )
        clutter = ranks / self._area * ((self._counts[squares] + 2) / (self._counts.mean() + 2)).clip(1)
        if count:
            np.add.at(self._counts, squares, 1)
        places = np.array([member.place for member in members], complex)
        return Candidates(places, spans, errors**2, clutter, -np.log(ranks), times, objects(members))

    def _forget(self, time: float) -> None:
        self._counts *= 1 - 1 / _COUNTED_FRAMES
        gaps = [2 * _SHORT_GAP if track.flag else self._cadence.longest_gap for track in self.tracks]
        self._keep_tracks(np.flatnonzero(time - self._motions.times <= gaps))
        for track in self.tracks:
            while (
                len(track.members) > _HYPOTHESIS_MEMBERS
                and track.members[0].time < time - self._cadence.history
            ):
                del track.members[0]

    def _keep_tracks(self, rows: Indices) -> None:
        self._motions, self.tracks = self._motions[rows], [self.tracks[row] for row in rows]

    def _extend_tracks(self, time: float, seen: Candidates) -> None:
        predicted = self._motions.at(time)
        gains = predicted[:, None].gains(seen)
        rows, columns = np.nonzero(gains > _GAIN_AFTER_GAP * (time - predicted.times > 1.5)[:, None])
        # A moving object keeps its detection as it passes a star.
        is_still = np.array([self.tracks[row].flag is not None for row in rows], bool)
        chosen: dict[int, int] = {}
        for pair in np.lexsort((-gains[rows, columns], is_still)):
            row, member = int(rows[pair]), seen.members[columns[pair]]
            if row not in chosen and member.track is None:
                chosen[row] = columns[pair]
                self.tracks[row].take([member])
        rows, columns = (np.array(list(part), np.intp) for part in (chosen, chosen.values()))
        order = np.arange(len(self.tracks))
        order[rows] = len(order) + np.arange(len(rows))
        self._motions = self._motions.joined(predicted[rows].updated(seen[columns], 2))[order]
        for row, column in chosen.items():
            track = self.tracks[row]
            if track.flag not in (None, Flag.CLOUD):
                self._judge(row)
            elif not track.flag:
                reach = _PART + (seen.members[column].found.aperture or 0)
                for part in seen.members[np.abs(seen.places - seen.places[column]) < reach]:
                    part.track = part.track or Track(flag=Flag.DUPLICATE)

    def _extend_hypotheses(self, time: float, seen: Candidates) -> None:
        hypotheses = self._hypotheses[time - self._hypotheses.times <= self._cadence.first_gap]
        predicted = hypotheses.at(time)
        nearest = seen[nearest_of(seen.places, predicted.places)]
        fits = predicted.gains(nearest) > 0
        self._hypotheses = hypotheses[~fits].joined(
            predicted[fits].updated(nearest[fits], _HYPOTHESIS_MEMBERS)
        )

    def _confirm(self) -> None:
        """Make tracks of the hypotheses that have the evidence, the best first, if their members are free."""
        hypotheses = self._hypotheses
        is_strong = hypotheses.evidence >= self._cadence.least_evidence
        for row in sorted(np.flatnonzero(is_strong), key=lambda row: -hypotheses.evidence[row]):
            members = hypotheses.members[row]
            if len(members) > 2:
                self._start(hypotheses[[row]])
            is_strong[row] = len(members) > 2
        self._hypotheses = hypotheses[~is_strong]

    def _confirm_faint(self, stacked: Stacked) -> None:
        """Make tracks of the hypotheses along which the frames' pixels show more than chance would."""
        hypotheses = self._hypotheses
        paths = self._area * np.pi * (np.abs(hypotheses.velocities) * _STACKED_FRAMES + 1) ** 2
        evidence = stacked(hypotheses) - np.log(paths)
        for row in sorted(np.flatnonzero(evidence >= _STACKED_EVIDENCE), key=lambda row: -evidence[row]):
            if any(member.track for member in hypotheses.members[row]):
                continue
            # The light of an object that has a track also lies along the paths beside its own.
            own = hypotheses[[row]]
            misses = [
                np.abs(self._motions.places_at(time) - own.places_at(time))
                for time in own.times[0] - np.arange(_STACKED_FRAMES)
            ]
            if (np.count_nonzero(np.array(misses) < _PART, axis=0) < 2).all():
                self._start(own, only_moving=True)

    def _start(self, hypothesis: Motions, *, only_moving: bool = False) -> None:
        """Make a track of one hypothesis, if its members are free."""
        (members,) = hypothesis.members
        if any(member.track for member in members):
            return
        if only_moving and Track(list(members)).judged(self._slip, is_video=self._cadence.is_video):
            return
        self.tracks.append(track := Track())
        track.take(members)
        self._motions = self._motions.joined(hypothesis)
        self._judge(len(self.tracks) - 1)

    def _judge(self, row: int) -> None:
        """Judge whether a track moves. If it does, and continues an earlier one, it becomes part of that."""
        track, motions = self.tracks[row], self._motions
        track.flag = track.judged(self._slip, is_video=self._cadence.is_video)
        if track.flag:
            return
        own, times = motions[row], {member.time for member in track.members}
        earlier = motions.at(own.times)
        # A codec smears an object, so the two may have followed different parts of it.
        smear = self._cadence.least_error**2
        variances = earlier.place_variances + own.place_variances + _SMEARED_PLACE * smear
        misses = np.abs(earlier.places - own.places) ** 2 / variances
        variances = earlier.velocity_variances + own.velocity_variances + _SMEARED_VELOCITY * smear
        misses += np.abs(earlier.velocities - own.velocities) ** 2 / variances
        for index, other in enumerate(self.tracks):
            # Objects that fly together show in the same frames.
            if other.flag or sum(member.time in times for member in other.members) > len(times) / 3:
                misses[index] = np.inf
        if misses.min() < 2 * _SAME_OBJECT**2:
            old = int(misses.argmin())
            self.tracks[old].take(track.members)
            # The old row is left with an empty track, which `_forget` drops.
            self.tracks[row], self.tracks[old] = self.tracks[old], Track(flag=Flag.DUPLICATE)
            motions.times[old] = -1e9

    def _seed(self, time: float, seen: Candidates) -> None:
        most = self._cadence.hypotheses
        if self._seeds and len(seen):
            earlier = self._seeds[0].joined(*list(self._seeds)[1:])
            gaps = time - earlier.times
            is_plain = [member.found.confident for member in earlier.members]
            earlier = _free(earlier[gaps <= np.where(is_plain, self._cadence.first_gap, _SHORT_GAP)])
            self._hypotheses = self._hypotheses.joined(Motions.of_pairs(earlier, seen, most))
        self._seeds.append(seen)
        prospects = self._hypotheses.evidence + gap_evidence(time + 1 - self._hypotheses.times)
        self._hypotheses = self._hypotheses[best(prospects, most)]


def _free(seen: Candidates) -> Candidates:
    return seen[np.array([member.track is None for member in seen.members], bool)]
