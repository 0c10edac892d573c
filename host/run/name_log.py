"""Sums up a run's names: the satellites, the unknown objects apart from them, and the camera's clock."""

import numpy as np

from ..detections import Detection
from ..imaging.sky import MAD_SIGMAS
from ..orbits.naming import Identity
from ..record import Record

_MOST_LISTED = 20
#: A correction of the clock needs this many satellites, and must be this many standard errors and seconds.
_LEAST_SATELLITES, _CLOCK_SIGMAS, _LEAST_CORRECTION = 3, 2.5, 0.1
_MEDIAN_ERROR = 1.253


class NameLog:
    """The last identity of each track and lone streak."""

    def __init__(self) -> None:
        self._objects: dict[str, Identity] = {}

    def add(self, record: Record) -> None:
        for row in record.rows:
            if row.identity:
                self._objects[row.label or _label(row.found, record)] = row.identity

    def lines(self) -> list[str]:
        named, alike, unknown = list[str](), list[str](), list[str]()
        for label, each in self._objects.items():
            if each.satellite:
                ahead = "" if each.in_track is None else f"{each.in_track:+.2f} s along its track and "
                named.append(f"{label} is {each.satellite}: {ahead}{each.cross_track:+.4f}° across")
            elif each.candidates:
                doubt = ", but that may be chance, or another object fits it too" * (
                    len(each.candidates) == 1
                )
                alike.append(f"{label} may be {' or '.join(map(str, each.candidates))}{doubt}")
            else:
                unknown.append(f"unknown: {label} matches nothing in the catalogue")
        lines = []
        for group in (named, alike, unknown):
            more = len(group) - _MOST_LISTED
            lines += group[:_MOST_LISTED] + [f"and {more} more such"] * (more > 0)
        if self._objects:
            lines.append(f"named: {len(named)}, ambiguous: {len(alike)}, unknown: {len(unknown)}")
        return lines + self._clock()

    def _clock(self) -> list[str]:
        """Return a suggested correction, if the satellites agree that they are all early or all late."""
        latest = {
            each.satellite: (each.in_track, each.element_error)
            for each in self._objects.values()
            if each.satellite and each.in_track is not None
        }
        if len(latest) < _LEAST_SATELLITES:
            return []
        ahead, errors = np.array(sorted(latest.values())).T
        weights = errors**-2
        middle = ahead[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
        # With many satellites, their scatter shows how good the elements really are.
        scatter = max(MAD_SIGMAS * float(np.median(np.abs(ahead - middle) / errors)), len(ahead) ** -0.5)
        error = _MEDIAN_ERROR * scatter / np.sqrt(weights.sum())
        if abs(middle) < max(_CLOCK_SIGMAS * error, _LEAST_CORRECTION):
            return []
        return [
            f"by {len(ahead)} satellites, the camera's clock may be {abs(middle):.2f} ± {error:.2f} s "
            f"{'slow' if middle > 0 else 'fast'}; if so, add {middle:+.2f} to --time-offset"
        ]


def _label(found: Detection, record: Record) -> str:
    if found.track:
        return f"track {found.track}"
    return f"the streak at ({found.x:.0f}, {found.y:.0f}) in {record.name} frame {record.frame.index}"
