"""Measures what linking gains over single frames, on simulated sequences."""

from collections.abc import Iterable
from contextlib import closing

from ..host.config import Config
from ..host.detections import Detections
from ..host.detector import Detector
from ..host.io import Frame
from ..host.io.headers.timing import Timing
from ..host.pipeline import Pipeline
from ..host.record import Record
from .evaluation import DEEP_THRESHOLD, match_frames
from .sequences import MOUNTS, simulate_sequence

_MIXES = ("camera", "paper")


def linking_gain(seeds: Iterable[int], model: str = "fullres-lite") -> dict[str, float | None]:
    """Return the recall at SNR 3 to 5 with linking, and without it at an equal rate of false alarms.

    The seeds take turns among the mixes and the mounts.
    """
    single: list[Detections] = []
    linked: list[Detections] = []
    targets = []
    with (
        closing(Pipeline(Config(model, link=True))) as pipeline,
        Detector(model, threshold=DEEP_THRESHOLD) as alone,
    ):
        for seed in seeds:
            mix, mount = _MIXES[seed % len(_MIXES)], list(MOUNTS)[seed % len(MOUNTS)]
            frames = list(simulate_sequence(seed, mix=mix, mount=mount))
            targets += [frame.targets for frame in frames]
            records = (
                Record(Frame.from_array(frame.pixels), Timing(frame.time), linked=True) for frame in frames
            )
            for record in [*pipeline.process(records), *pipeline.finish()]:
                linked.append(record.listed())
            single += alone.detect_many(frame.pixels for frame in frames)
    without, with_links = (match_frames(found, targets, "points") for found in (single, linked))
    false_alarms = with_links.false_alarms_per_frame(0)
    return {
        "false_alarms_per_frame": false_alarms,
        "recall_linked": with_links.recall(0, 3, 5),
        "recall_single": without.recall(without.threshold_for(false_alarms), 3, 5),
    }
