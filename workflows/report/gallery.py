"""The objects that a float model reports and an FPGA model does not, and the other way round."""

import base64
import io
from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from PIL import Image as Picture

from ...host.detections import Detection, Detections
from ...host.imaging.pixels import to_counts
from ...host.imaging.rgb import to_rgb
from ...scenes.evaluation import match_frames
from ...scenes.overhead.scoring import match_boxes
from ...scenes.scoring import MATCH_DISTANCE
from .benches import Bench, Image
from .entries import Entry

_SHOWN = 8  # for each side
_LEAST_SIDE, _MOST_SIDE = 36, 160  # of a cut-out: in pixels of the frame, and of the picture


@dataclass(frozen=True)
class _Lone:
    frame: int
    detection: Detection
    verdict: str
    snr: float | None = None


def gallery(bench: Bench, pair: list[tuple[Entry, float]]) -> list[dict[str, Any]]:
    """Return how many objects each of two entries alone reports at its threshold, with pictures of some."""
    reported = [
        [[each for each in found if each.score >= threshold] for found in entry.detections[: len(bench)]]
        for entry, threshold in pair
    ]
    sides, wanted = [], []
    for (entry, threshold), ours, theirs in zip(pair, reported, reported[::-1], strict=True):
        lone = [
            lone
            for frame in range(len(bench))
            for each in _unshared(ours[frame], theirs[frame], bench.finds)
            if (lone := _judged(bench, frame, each))
        ]
        counts = Counter(each.verdict for each in lone)
        # Take the best of each verdict in turn, so that false alarms show however few they are.
        ranked = sorted(lone, key=lambda each: -each.detection.score)
        groups = [[each for each in ranked if each.verdict == verdict] for verdict in counts]
        shown = [each for each in chain(*zip_longest(*groups)) if each][:_SHOWN]
        items = [_item(bench, each) for each in sorted(shown, key=lambda each: each.verdict, reverse=True)]
        wanted += items
        sides.append(
            {"name": entry.name, "side": entry.side, "threshold": threshold, "counts": counts, "items": items}
        )
    for frame, image in enumerate(
        bench.first(max((item["frame"] + 1 for item in wanted), default=0)).images()
    ):
        for item in wanted:
            if item["frame"] == frame:
                item["picture"] = _cut_out(image, item["window"], colour=bench.finds == "boxes")
    return sides


def _unshared(ours: list[Detection], theirs: list[Detection], finds: str) -> list[Detection]:
    if not theirs:
        return ours
    corners = np.array([(d.x, d.y) * 2 if finds == "points" else (d.x1, d.y1, d.x2, d.y2) for d in theirs])
    starts, spans = corners[:, :2], corners[:, 2:] - corners[:, :2]

    def is_shared(detection: Detection) -> bool:
        offsets = (detection.x, detection.y) - starts
        if finds == "boxes":
            return bool(((offsets >= 0) & (offsets <= spans)).all(axis=1).any())
        along = ((offsets * spans).sum(axis=1) / (spans**2).sum(axis=1).clip(1e-12)).clip(0, 1)
        return bool((np.hypot(*(offsets - along[:, None] * spans).T) <= MATCH_DISTANCE).any())

    return [each for each in ours if not is_shared(each)]


def _judged(bench: Bench, frame: int, detection: Detection) -> _Lone | None:
    """Return the detection with its verdict (real, false or unlabelled), or None if scoring ignores it."""
    if bench.truths is None:
        return _Lone(frame, detection, "unlabelled")
    found, truth, snr = [Detections([detection])], [bench.truths[frame]], None
    if bench.finds == "boxes":
        hits = match_boxes(found, truth, bench.classes).hits
    else:
        matches = match_frames(found, truth, bench.finds)
        hits, snr = matches.hits, round(float(matches.snrs[0]), 1) if matches.hits.any() else None
    return _Lone(frame, detection, "real" if hits[0] else "false", snr) if len(hits) else None


def _item(bench: Bench, lone: _Lone) -> dict[str, Any]:
    found = lone.detection
    ends: list[Any] = [] if found.x1 is None else [found.x1, found.y1, found.x2, found.y2]
    extent = max(abs(ends[2] - ends[0]), abs(ends[3] - ends[1])) if ends else 0
    side = round(max(_LEAST_SIDE, extent * (2.5 if bench.finds == "boxes" else 1.3)))
    file, index = bench.places[lone.frame]
    return {
        "frame": lone.frame,
        "place": f"{file.name}, frame {index}",
        **{key: getattr(found, key) for key in ("kind", "x", "y", "score")},
        "ends": ends,
        "verdict": lone.verdict,
        "snr": lone.snr,
        "window": [round(found.x) - side // 2, round(found.y) - side // 2, side],
    }


def _cut_out(image: Image, window: list[int], *, colour: bool) -> str:
    """Return a cut-out as a PNG in base64. A sky is stretched to show its noise."""
    left, top, side = window
    top_in, left_in = (
        min(max(start, 0), size - 1) for start, size in zip((top, left), image.shape, strict=False)
    )
    part = image[top_in : max(top + side, top_in + 1), left_in : max(left + side, left_in + 1)]
    if colour:
        shades = to_rgb(image)[top_in : top_in + part.shape[0], left_in : left_in + part.shape[1]]
    else:
        counts = to_counts(part)
        low, middle = np.percentile(counts, [16, 50])
        sigmas = (counts - middle) / max(middle - low, 0.5)
        shades = (60 + 55 * np.arcsinh(sigmas / 1.5)).clip(0, 255).astype(np.uint8)
    picture = Picture.fromarray(shades).crop(
        (left - left_in, top - top_in, left - left_in + side, top - top_in + side)
    )
    picture.thumbnail((_MOST_SIDE, _MOST_SIDE))
    content = io.BytesIO()
    picture.save(content, "png")
    return base64.b64encode(content.getvalue()).decode()
