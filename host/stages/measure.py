"""The measure stage: each streak's ends, and each detection's flux and errors, from the pixels."""

import math
from collections.abc import Iterator

from ..detections import Detection, Finds, Kind
from ..imaging import photometry
from ..imaging.flashes import measured_streaks
from ..record import Record


def measure(records: Iterator[Record]) -> Iterator[Record]:
    for record in records:
        if found := record.detections:
            trails = [each for each in found if each.kind is Kind.STREAK]
            others = [each for each in found if each.kind is Kind.POINT]
            found[:] = others + (measured_streaks(record.pixels, trails) if trails else [])
            found.sort(key=lambda each: -each.score)
            light = photometry.measure_detections(record.grey, found)
            columns = (part.tolist() for part in (light.flux, light.snr, light.radius, light.point_error))
            found[:] = [_measured(record, *values) for values in zip(found, *columns, strict=True)]
        yield record


def _measured(
    record: Record, found: Detection, flux: float, snr: float, radius: float, error: float
) -> Detection:
    # dataclasses.replace takes three times as long, and a board does this for each object.
    is_point = found.kind is Kind.POINT
    place = found.kind, found.x, found.y, found.score, found.x1, found.y1, found.x2, found.y2, found.cut
    light = None if math.isnan(flux) else flux, None if math.isnan(snr) else snr
    errors = (error, error) if is_point else (found.along_error, found.across_error)
    confident = found.score >= record.thresholds[Finds.POINTS if is_point else Finds.STREAKS]
    return Detection(*place, *light, *errors, None if math.isnan(radius) else radius, confident)
