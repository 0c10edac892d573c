"""Sets all the entries of one bench side by side, on the frames that all of them have run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .benches import Bench
from .classical import sep_entry
from .contenders import Contender, steps
from .entries import Entry
from .gallery import gallery
from .scores import Score, score
from .stored import Stored, is_shipped

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """The results on one bench.

    `deployed` has each contender's last form on all the frames, and `scores` each entry's score by its name.
    """

    figures: dict[str, Any]
    deployed: list[Entry]
    scores: dict[str, Score]


def compare(
    bench: Bench,
    contenders: Sequence[Contender],
    others: Sequence[Entry],
    stored: Stored,
    *,
    rtl_frames: int,
    device: str | None,
) -> Comparison:
    chains, deployed, floats = [], [], []
    for contender in contenders:
        log.info("Running %s on %d %s", contender.name, len(bench), bench.source)
        forms = contender.run(bench, device)
        *earlier, last = forms.values()
        deployed.append(last)
        floats += earlier[:1]
        if contender.bundle:
            if "float" in forms and is_shipped(contender.bundle):
                forms["float"].facts |= stored.gpu_rate(contender.name)
            chains.append(steps(contender, forms, bench, rtl_frames))
            for build in stored.builds(contender.bundle)[:1]:
                if build["current"]:
                    last.facts |= {"mpx_per_s": build["mpx_per_s"], "rate_on": f"{build['board']}, simulated"}
    shared = bench.first(min(len(entry.detections) for entry in [*deployed, *others]))
    entries = [*deployed, *others]
    if not any(entry.side == "float" for entry in entries):
        for entry in floats:
            entry.name += " in float"
        entries += floats
    if bench.finds != "boxes" and bench.truths is not None:
        log.info("Tuning and running sep")
        entries.append(sep_entry(shared))
    _tell_apart(entries)
    scores = {entry.name: result for entry in entries if (result := score(shared, entry.detections))}
    figures = {
        "finds": bench.finds,
        "source": bench.source,
        "frames": len(shared),
        "labelled": bool(scores),
        "steps": chains,
        "models": [_row(entry, scores.get(entry.name), len(shared)) for entry in entries],
        "ranking": _ranking(entries, scores),
        **_duel(shared, entries, scores),
    }
    return Comparison(figures, deployed, scores)


def _tell_apart(entries: list[Entry]) -> None:
    names = [entry.name for entry in entries]
    for number, entry in enumerate(entries):
        if before := names[:number].count(entry.name):
            entry.name += f" ({before + 1})"


def _is_under_trained(entry: Entry) -> bool:
    """Return whether a model is under-trained, by its curve if it is a stored run.

    Any other is judged by the share of its recipe that it had.
    """
    return bool(entry.facts.get("under_trained", entry.facts.get("budget", {}).get("share", 1) < 1))


def _ranking(entries: list[Entry], scores: dict[str, Score]) -> list[str]:
    """Return the names of the large models that have levelled off, best first."""
    names = [entry.name for entry in entries if "curve" in entry.facts and not _is_under_trained(entry)]
    return sorted(names, key=lambda name: -scores[name].ap.value) if scores else []


def _row(entry: Entry, result: Score | None, frames: int) -> dict[str, Any]:
    row = {"name": entry.name, "side": entry.side, **entry.facts, **(result.figures if result else {})}
    row["under_trained"] = _is_under_trained(entry)
    if entry.threshold is not None:
        reported = sum(each.score >= entry.threshold for found in entry.detections[:frames] for each in found)
        row |= {"threshold": entry.threshold, "detections": reported}
    return row


def _champion(entries: list[Entry], scores: dict[str, Score]) -> Entry:
    """Return the best that is not under-trained, unless there is none or it is clearly behind one that is.

    More training would only widen such a lead, so to leave that model out would flatter the other side.
    """
    falling = sorted(entries, key=lambda entry: -scores[entry.name].ap.value)
    best = next((entry for entry in falling if not _is_under_trained(entry)), falling[0])
    least_lead = (scores[falling[0].name].ap - scores[best.name].ap).figure()["low"]
    return falling[0] if least_lead is not None and least_lead > 0 else best


def _duel(bench: Bench, entries: list[Entry], scores: dict[str, Score]) -> dict[str, Any]:
    """Return the gap and the gallery between the best float model and the best FPGA model.

    With no labels it takes the first of each, at the model's own threshold.
    """
    pair = []
    for side in ("float", "fpga"):
        own = [entry for entry in entries if entry.side == side]
        if not own:
            return {"duel": None, "gallery": []}
        best = _champion(own, scores) if scores else own[0]
        pair.append((best, scores[best.name].threshold if scores else best.threshold or 0))
    large, small = (entry.name for entry, _ in pair)
    gap = (scores[large].ap - scores[small].ap).figure() if scores else None
    return {"duel": {"float": large, "fpga": small, "gap": gap}, "gallery": gallery(bench, pair)}
