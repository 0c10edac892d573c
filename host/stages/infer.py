"""The stages that choose what to look for by a frame's tracking mode, and run the model."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from numpy.typing import NDArray

from ..astrometry.mode_watch import ModeWatch
from ..detections import Detections, Finds, Kind, TrackingMode
from ..imaging.binning import bin_factor, binned_counts, unbinned
from ..imaging.pixels import Counts
from ..record import Record
from .models import Model, ModelSet


def estimate_mode(
    records: Iterator[Record], watch: ModeWatch | None, given: TrackingMode | None, models: ModelSet
) -> Iterator[Record]:
    for record in records:
        record.mode_estimate = watch.estimate(record.pixels) if watch else None
        record.detections.stars = mode = record.mode_estimate.stars.mode if record.mode_estimate else given
        if watch and not models.choose(mode):
            watch.forget()  # with no model to run, there is time to count every frame's stars
        yield record


def infer(records: Iterator[Record], models: ModelSet) -> Iterator[Record]:
    def chosen(record: Record) -> tuple[Finds, ...]:
        finds = models.choose(record.detections.stars)
        record.detections.notes += models.notes(record.detections.stars)
        return finds

    for finds, run in groupby(records, chosen):
        if finds:
            yield from _search(run, models.ready(finds))
        else:
            yield from run


def _search(records: Iterator[Record], model: Model) -> Iterator[Record]:
    in_flight: deque[Record] = deque()

    def images() -> Iterator[NDArray[Any]]:
        for record in records:
            in_flight.append(record)
            yield record.frame.image if model.finder.finds == Finds.BOXES else _searched(record)

    for found in model.finder.find_many(images()):
        _add(in_flight[0], model, found)
        yield in_flight.popleft()


def _binning(record: Record) -> int:
    return bin_factor(record.mode_estimate.stars.fwhm) if record.mode_estimate else 1


def _searched(record: Record) -> NDArray[Any]:
    return binned_counts(record.pixels, _binning(record)).view(Counts)


def _add(record: Record, model: Model, found: Detections) -> None:
    detections, factor = record.detections, _binning(record)
    pixels = record.pixels.size // factor**2
    record.thresholds = model.default_thresholds(pixels)
    if (least := model.least_scores(pixels)) != model.finder.thresholds:
        found[:] = [each for each in found if each.score >= least[Kind(each.kind).finds]]
    detections += [unbinned(each, factor) for each in found] if factor > 1 else found
    detections.notes += found.notes
    detections.dropped, detections.dropped_points = found.dropped, found.dropped_points
    detections.scale = found.scale
