"""A frame's detections as observations: each with its time and its place on the sky."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..astrometry.shared_wcs import locate
from ..astrometry.wcs import FrameWcs, NoWcs
from ..detections import Detection, Detections
from ..io import Frame
from ..io.headers.participants import Participants, read_participants
from ..io.headers.timing import Clock, Timing, frame_timing

#: RA and Dec in ICRS, in degrees.
Place = tuple[float, float]


@dataclass(frozen=True)
class Row:
    """`ends` are a streak's. `pixel_deg` is the size of a pixel on the sky there."""

    found: Detection
    instant: float | None
    place: Place | None = None
    ends: tuple[Place | None, Place | None] = (None, None)
    pixel_deg: float = 0


@dataclass(frozen=True)
class Report:
    """All that is written of one frame. It holds no pixels. `no_sky` says why `sky_source` is empty."""

    path: Path
    index: int
    rows: list[Row]
    timing: Timing
    sky_source: str = ""
    no_sky: str = ""
    participants: Participants = field(default_factory=Participants)
    lost_events: int = 0
    notes: tuple[str, ...] = ()
    mark: tuple[int, ...] = ()
    unsearched: tuple[str, ...] = ()
    picture: bytes | None = None

    @property
    def name(self) -> str:
        """The path, with any byte that is not text spelled out."""
        return str(self.path).encode(errors="backslashreplace").decode()


def make_report(frame: Frame, detections: Detections, clock: Clock) -> Report:
    timing = frame_timing(frame.header, clock)
    rows = [
        Row(found, None if timing.middle is None else timing.middle + clock.row_time * found.y)
        for found in detections
    ]
    try:
        solution = locate(frame.header, frame.turn)
        rows, no_sky = _placed(rows, solution) if rows else rows, ""
        sky_source = solution.source + " and stars" * (solution.turn is not None)
    except NoWcs as reason:
        sky_source, no_sky = "", str(reason)
    participants = read_participants(frame.header.cards) if rows and sky_source else Participants()
    notes = tuple(detections.notes)
    return Report(
        frame.path,
        frame.index,
        rows,
        timing,
        sky_source,
        no_sky,
        participants,
        detections.dropped,
        notes,
        frame.mark,
        detections.unsearched,
    )


def _placed(rows: list[Row], solution: FrameWcs) -> list[Row]:
    pixels = np.array(
        [(at.x, at.y, at.x + 1, at.y, at.x1, at.y1, at.x2, at.y2) for at in (row.found for row in rows)],
        float,
    ).reshape(-1, 2)
    known = ~np.isnan(pixels[:, 0])
    world = np.full(pixels.shape, np.nan)
    world[known] = solution.to_icrs(pixels[known])
    placed = []
    for row, points in zip(rows, world.reshape(-1, 4, 2).tolist(), strict=True):
        centre, beside, start, end = (None if math.isnan(ra + dec) else (ra, dec) for ra, dec in points)
        ends = (start, end) if row.found.kind == "streak" else (None, None)
        placed.append(
            Row(row.found, row.instant, centre, ends, _apart(centre, beside) if centre and beside else 0)
        )
    return placed


def _apart(first: Place, second: Place) -> float:
    """In degrees, for places that are close."""
    across = ((second[0] - first[0] + 180) % 360 - 180) * math.cos(math.radians(first[1]))
    return math.hypot(across, second[1] - first[1])
