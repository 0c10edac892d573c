"""Decodes events into boxes. Every cell on an object votes for its box, and the votes are merged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...detections import Detection
from ...imaging.rgb import check_scale, resample, rescale, to_rgb
from ..bundle import Bundle
from ..events import Floats, read_events
from ..reference.colour import pack_colour

#: A vote is a row of x, y, score, width, height and class index.
SCORE, KIND = 2, 5
#: A box's longest side, in pixels of the resampled image. It bounds how many votes one box is compared with.
MAX_SIDE = 256
#: A vote counts towards a box if it has this share of the box's score.
VOTING_SHARE = 0.5
_SAME_OBJECT = 0.35  # IoU
_BAND = 8  # pixels


class BoxDecoder:
    def __init__(self, bundle: Bundle, scale: float = 1) -> None:
        check_scale(scale)
        self._picker, self._stride, self._scale = bundle.picker, bundle.tile.stride, scale

    def pixels(self, image: ArrayLike) -> NDArray[np.uint16]:
        return pack_colour(resample(to_rgb(image), self._scale))

    def least_score(self, threshold: float) -> float:
        return threshold * VOTING_SHARE

    def rows(self, events: NDArray[np.void]) -> Floats:
        x, y, score, (dx, dy, *log_sides) = read_events(events, self._picker, self._stride)
        width, height = np.exp(np.minimum(log_sides, np.log(MAX_SIDE / self._stride))) * self._stride
        kind = events["values"][:, KIND]
        return np.column_stack([x + dx * self._stride, y + dy * self._stride, score, width, height, kind])

    def detections(self, rows: Floats, shape: tuple[int, ...], threshold: float) -> list[Detection]:
        return box_detections(rows, self._picker.classes, shape, self._scale, threshold)


def box_detections(
    votes: Floats, classes: Sequence[str], shape: tuple[int, ...], scale: float, threshold: float
) -> list[Detection]:
    """Return the boxes in the original image of this `shape`, best first, from votes in the resampled one."""
    boxes = merge_votes(votes)
    boxes = boxes[boxes[:, SCORE] >= threshold]
    edges = rescale(_edges(boxes), 1 / scale).clip(-0.5, np.tile(shape[1::-1], 2) - 0.5)
    rows = np.column_stack([(edges[:, :2] + edges[:, 2:]) / 2, boxes[:, SCORE], edges, boxes[:, KIND]])
    inside = (edges[:, 2:] > edges[:, :2]).all(axis=1)
    return [Detection(classes[int(row[-1])], *row[:-1]) for row in rows[inside].tolist()]


def merge_votes(votes: Floats) -> Floats:
    """Sort by falling score, and keep the votes that no better one covers, each as its voters' mean box."""
    votes = votes[np.lexsort((votes[:, 0], votes[:, 1], -votes[:, SCORE]))]
    better, worse = _covered_pairs(votes)
    kept = np.ones(len(votes), bool)
    kept[worse] = False
    score, kind = votes[:, SCORE], votes[:, KIND]
    counts = kept[better] & (kind[worse] == kind[better]) & (score[worse] >= VOTING_SHARE * score[better])
    better, worse = better[counts], worse[counts]
    weights = (score[worse] / np.maximum(score[better], np.finfo(float).tiny)) ** 2
    totals = 1 + np.bincount(better, weights, len(votes))
    for column in (0, 1, 3, 4):
        votes[:, column] += np.bincount(better, weights * votes[worse, column], len(votes))
        votes[:, column] /= totals
    return votes[kept]


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    """Return the intersection over union of boxes that have x1, y1, x2 and y2 on their last axis."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides[..., 0].clip(min=0) * sides[..., 1].clip(min=0)
    return np.asarray(shared / np.maximum(areas(first) + areas(second) - shared, np.finfo(np.float32).tiny))


def areas(edges: NDArray[Any]) -> Floats:
    return np.asarray((edges[..., 2] - edges[..., 0]) * (edges[..., 3] - edges[..., 1]))


def _edges(votes: Floats) -> Floats:
    return np.hstack([votes[:, :2] - votes[:, 3:5] / 2, votes[:, :2] + votes[:, 3:5] / 2])


def _covered_pairs(votes: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the index pairs in which a later vote is centred in an earlier one's box and overlaps it enough.

    Sorted by band of rows and then by x, the centres in a box are one run of each band that it crosses.
    """
    edges = _edges(votes)
    band_length = 2 * np.abs(edges).max(initial=0) + 1
    places = votes[:, 1] // _BAND * band_length + votes[:, 0]
    order = np.argsort(places)
    places = places[order]
    pairs = [np.empty((2, 0), np.intp)]
    boxes, band = order, edges[order, 1] // _BAND
    while len(boxes):
        starts, stops = (np.searchsorted(places, band * band_length + edges[boxes, side]) for side in (0, 2))
        lengths = stops - starts
        first = boxes.repeat(lengths)
        second = order[np.arange(len(first)) + (stops - lengths.cumsum()).repeat(lengths)]
        close = (first < second) & (np.abs(votes[first, 1] - votes[second, 1]) < votes[first, 4] / 2)
        first, second = first[close], second[close]
        pairs.append(np.stack([first, second])[:, overlaps(edges[first], edges[second]) > _SAME_OBJECT])
        reaching = (band + 1) * _BAND < edges[boxes, 3]
        boxes, band = boxes[reaching], band[reaching] + 1
    better, worse = np.hstack(pairs)
    return better, worse
