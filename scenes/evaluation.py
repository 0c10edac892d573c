"""Runs a detector over frames with known targets, and scores it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.config import Config
from ..host.detections import Detections, Finds
from ..host.errors import SkySieveError
from ..host.inference.decode.points import Points
from ..host.inference.finder import BundleFinder
from ..host.io import Frame
from ..host.pipeline import Pipeline
from .frames import complete, only_frame
from .labelled import LabelledFrame, read_set
from .mixes import are_points
from .overhead.labels import class_key
from .overhead.scoring import match_boxes
from .overhead.sets import read_box_set, read_rgb
from .scoring import Matches, match
from .track_scoring import score_tracks
from .trail_scoring import score_trails

#: This threshold is low enough to draw the whole precision-recall curve.
DEEP_THRESHOLD = 0.02


def match_frames(
    found: Iterable[Detections], targets: Sequence[NDArray[np.float64]], finds: str | None
) -> Matches:
    """Match each frame's detections with its targets, be they points or streaks if `finds` is None.

    A model that `finds` only one kind may find or miss the other: those count as too faint to score.
    """
    pairs: list[tuple[Points, NDArray[np.float64]]] = []
    for detections, truth in zip(complete(found), targets, strict=True):
        rows = [(d.x, d.y, d.score, d.x1, d.y1, d.x2, d.y2) for d in detections]
        counted = truth.copy()
        if finds:
            counted[are_points(truth) != (finds == Finds.POINTS), 4] = 0
        pairs.append((np.array(rows, np.float64).reshape(-1, 7), counted))
    return match(pairs)


def evaluate(path: Path, config: Config) -> dict[str, Any]:
    """Return the figures of the pipeline's rows on the labelled set at `path`, ready to print as JSON.

    AP is that of the rows at a threshold of 0.02, or at a lower one if that is given. The figures
    "at threshold" are those of the rows that `config` gives as it is. A set whose targets have identities
    is linked, and then all figures are of the rows that linking lists.
    """
    with closing(Pipeline(config)) as pipeline:
        models, finder = pipeline.models, pipeline.models.model.finder
        finds = finder.finds if config.model and len(models.finds) == 1 else None
        frames = [] if models.classes else read_set(path)
        identities = _identities(frames)
        link = bool(identities) if config.link is None else config.link
        listed = [] if link else _rows(frames, pipeline)
    deep = DEEP_THRESHOLD if config.threshold is None else min(config.threshold, DEEP_THRESHOLD)
    # A board has room for one pipeline at a time.
    with closing(
        Pipeline(replace(config, link=True) if link else replace(config, threshold=deep))
    ) as pipeline:
        if models.classes:
            figures = _box_figures(path, pipeline, finder.threshold)
        else:
            targets = [frame.targets for frame in frames]
            ranked = _rows(frames, pipeline)
            listed = ranked if link else listed
            usual = match_frames(listed, targets, finds)
            figures = {
                **match_frames(ranked, targets, finds).summary(),
                "threshold": finder.threshold,
                "thresholds": {str(kind): score for kind, score in finder.thresholds.items()},
                "recall_at_threshold": usual.recall(0),
                "false_alarms_per_frame_at_threshold": usual.false_alarms_per_frame(0),
            }
            if any(len(frame.trails) for frame in frames):
                figures["trails_at_threshold"] = score_trails(listed, [frame.trails for frame in frames])
            if link and identities:
                figures["tracks"] = score_tracks(listed, targets, identities)
    return {
        "model": models.name,
        "bundle_hash": finder.bundle.hash if isinstance(finder, BundleFinder) else None,
        "engine": models.engine,
        "data": str(path),
        **figures,
    }


def _identities(frames: Sequence[LabelledFrame]) -> list[NDArray[np.intp]]:
    """Return each frame's identities, or none if the frames are no sequence."""
    identities = [frame.identities for frame in frames if frame.identities is not None]
    return identities if len(identities) == len(frames) and any(map(len, identities)) else []


def _rows(frames: Sequence[LabelledFrame], pipeline: Pipeline) -> list[Detections]:
    # Linking returns the frames of several cameras in another order.
    records = sorted(pipeline.run(only_frame(frame.path) for frame in frames), key=lambda each: each.serial)
    return [record.listed() for record in records]


def _box_figures(path: Path, pipeline: Pipeline, threshold: float) -> dict[str, Any]:
    labelled, classes = read_box_set(path, training=False), pipeline.models.classes
    truths = [image.boxes(classes) for image in labelled.images]
    kinds = {label.kind for image in labelled.images for label in image.labels}
    if all(truth.crowds.all() for truth in truths):
        raise SkySieveError(
            f"{path}: {pipeline.models.name} finds {', '.join(classes)}, "
            f"but the labels are of {', '.join(sorted(kinds)) or 'nothing'}"
        )
    found = [
        record.listed()
        for record in pipeline.run(Frame.from_array(read_rgb(image)) for image in labelled.images)
    ]
    scales = Counter(boxes.scale for boxes in found)
    return {
        "scale": scales.most_common(1)[0][0],
        "images_by_scale": dict(scales),
        "part": labelled.part,
        **match_boxes(found, truths, classes).summary(threshold),
        "classes_not_scored": sorted(
            kind for kind in kinds if class_key(kind) not in map(class_key, classes)
        ),
    }
