"""The stages that adapt a frame's WCS to its own instant, and give each row its time and sky position."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..astrometry.shared_wcs import SharedWcs
from ..astrometry.wcs import FrameWcs, NoWcs
from ..config import Config
from ..detections import Detection, Kind
from ..imaging.photometry import segments_of
from ..io.headers.timing import Clock
from ..record import Place, Record, Row


def follow_stars(clock: Clock) -> Callable[[Iterator[Record]], Iterator[Record]]:
    """Return the stage that turns a WCS with the stars, where a file's frames share one."""
    shared = SharedWcs(clock)

    def stage(records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            try:
                record.wcs = record.wcs and shared.true_for(record.frame, record.wcs, record.timing.middle)
            except NoWcs as reason:
                record.wcs, record.no_wcs = None, str(reason)
            yield record

    return stage


def locate(records: Iterator[Record], config: Config, *, keep_pixels: bool) -> Iterator[Record]:
    for record in records:
        middle, row_time = record.timing.middle, config.clock.row_time
        listed = [found for found in record.detections if config.flagged or not found.is_rejected]
        rows = [
            Row(found, None if middle is None else middle + row_time * found.y)
            for found in listed + _fitted(record)
        ]
        if wcs := record.wcs:
            try:
                rows = _placed(rows, wcs) if rows else []
                record.wcs_source = wcs.source + " and stars" * (wcs.turn is not None)
            except NoWcs as reason:
                record.wcs, record.no_wcs = None, str(reason)
        record.rows, record.fitted = rows[: len(listed)], rows[len(listed) :]
        record.hidden = None
        if not keep_pixels:
            record.drop_pixels()
        yield record


def _fitted(record: Record) -> list[Detection]:
    """Return the detections that are normal points, each moved to its fitted position."""
    points = record.normal_points or {}
    return [
        replace(found, x=points[found.track].real, y=points[found.track].imag)
        for found in record.detections
        if found.track in points and found.track
    ]


def _placed(rows: list[Row], wcs: FrameWcs) -> list[Row]:
    centres = np.array([complex(row.found.x, row.found.y) for row in rows])
    positions = np.column_stack([centres, centres + 1, segments_of([row.found for row in rows])])
    placed = []
    for row, angles in zip(rows, wcs.to_icrs(positions.ravel()).reshape(-1, 4, 2).tolist(), strict=True):
        centre, beside, start, end = (None if math.isnan(ra + dec) else (ra, dec) for ra, dec in angles)
        ends = (start, end) if row.found.kind == Kind.STREAK else (None, None)
        placed.append(
            replace(
                row, place=centre, ends=ends, pixel_deg=_apart(centre, beside) if centre and beside else 0
            )
        )
    return placed


def _apart(first: Place, second: Place) -> float:
    """Return the degrees between two places that are close."""
    across = ((second[0] - first[0] + 180) % 360 - 180) * math.cos(math.radians(first[1]))
    return math.hypot(across, second[1] - first[1])
