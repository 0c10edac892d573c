"""Forced photometry: it measures an object where its track says that it is, though the model missed it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detections import Detection, Flag, Kind
from ..imaging.geometry import Floats, clip_to_frame
from ..imaging.photometry import measure

#: A measurement is forced in a gap of up to this many frames, and so many beyond a track's end.
_LONGEST_GAP, _FURTHEST_BEYOND = 8, 2
#: The least SNR that is listed in a gap, and beyond an end.
_LEAST_BETWEEN, _LEAST_BEYOND = 2.0, 3.5
_EVIDENCE_BEYOND = 2.0
#: Light with over this many times the SNR of the track's nearest detection is a star's.
_MOST_BRIGHTER = 3.0
_SAME_PLACE = 3.0  # pixels


@dataclass(frozen=True)
class Prediction:
    """Where a track puts its object in a frame. `like` is its nearest detection in another frame."""

    place: complex
    like: Detection
    least_snr: float


def least_snr(frames_later: Floats, evidence: float | None = None) -> float | None:
    """Return the SNR that a forced measurement needs, or None if its track does not reach its frame.

    `frames_later` says how many frames after that one each of the track's detections is. Where the
    `evidence` of the frame's likelihoods is known, that decides, as it is not misled by stars.
    """
    after, before = frames_later[frames_later > 0], frames_later[frames_later < 0]
    is_between = len(after) and len(before) and after.min() - before.max() <= _LONGEST_GAP
    if evidence is not None:
        is_near = np.abs(frames_later).min() < _LONGEST_GAP
        return -np.inf if evidence > (0 if is_between else _EVIDENCE_BEYOND if is_near else np.inf) else None
    if is_between:
        return _LEAST_BETWEEN
    return _LEAST_BEYOND if np.abs(frames_later).min() < _FURTHEST_BEYOND + 0.5 else None


def measure_predictions(image: NDArray[Any], predictions: Sequence[Prediction]) -> list[Detection | None]:
    """Return a detection for each prediction at which the frame shows some light, and else None."""
    if not predictions:
        return []
    places = np.array([each.place for each in predictions], complex)
    halves = np.array([_half_span(each.like) for each in predictions], complex)
    light = measure(image, np.column_stack([places - halves, places + halves]))
    inside = clip_to_frame(places, image.shape) == places
    found: list[Detection | None] = []
    for index, each in enumerate(predictions):
        snr, least = float(light.snr[index]), each.least_snr
        shows = inside[index] and least <= snr <= _MOST_BRIGHTER * max(each.like.snr or 0, _LEAST_BEYOND)
        found.append(_moved(each, float(light.flux[index]), snr) if shows else None)
    return found


def is_listed(forced: Detection, rows: Sequence[Detection]) -> bool:
    """Return whether one of a frame's rows, of another track or of none, has this light already."""
    return any(
        math.hypot(row.x - forced.x, row.y - forced.y) < _SAME_PLACE for row in rows if not row.is_rejected
    )


def _half_span(found: Detection) -> complex:
    if found.x1 is None or found.y1 is None:
        return 0j
    return complex(found.x - found.x1, found.y - found.y1)


def _moved(prediction: Prediction, flux: float, snr: float) -> Detection:
    like, place = prediction.like, prediction.place
    found = replace(
        like, x=place.real, y=place.imag, score=0, flux=flux, snr=snr, confident=False, flags=(Flag.FORCED,)
    )
    if like.kind != Kind.STREAK:
        return found
    start, end = place - _half_span(like), place + _half_span(like)
    return replace(found, x1=start.real, y1=start.imag, x2=end.real, y2=end.imag)
