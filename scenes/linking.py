"""Measures what linking gains over single frames, on simulated sequences."""

from collections.abc import Iterable

from ..host.detections import Detections
from ..host.detector import Detector
from ..host.inference.finder import DEFAULT_MODEL
from ..host.tracking.linker import Linker
from .evaluation import match_frames
from .sequences import MOUNTS, simulate_sequence

_MIXES = ("camera", "paper")


def linking_gain(seeds: Iterable[int], model: str = DEFAULT_MODEL) -> dict[str, float | None]:
    """Recall at SNR 3 to 5 with linking, and without it at the threshold that gives as many false alarms.

    The seeds take turns among the mixes and the mounts.
    """
    single: list[Detections] = []
    linked: list[Detections] = []
    targets = []
    linker: Linker[None] = Linker()
    with Detector(model, link=True) as detector:
        for seed in seeds:
            mix, mount = _MIXES[seed % len(_MIXES)], list(MOUNTS)[seed % len(MOUNTS)]
            for frame in simulate_sequence(seed, mix=mix, mount=mount):
                targets.append(frame.targets)
                single.append(detector.detect(frame.pixels))
                linked += [found for _, found in linker.add(None, frame.time, frame.pixels, single[-1])]
            linked += [found for _, found in linker.finish()]
    without, with_links = (match_frames(found, targets, "points") for found in (single, linked))
    false_alarms = with_links.false_alarms_per_frame(0)
    return {
        "false_alarms_per_frame": false_alarms,
        "recall_linked": with_links.recall(0, 3, 5),
        "recall_single": without.recall(without.threshold_for(false_alarms), 3, 5),
    }
