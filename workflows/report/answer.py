"""The three sentences that open a report: what the FPGA loses, where, and at what rate."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]

_NOUNS = {"points": "points", "streaks": "streaks", "boxes": "overhead objects"}


def answer(tasks: Iterable[Row]) -> list[str]:
    """Return the sentences, or none if no task set a model on the FPGA against a float one, with labels."""
    scored = [task for task in tasks if task.get("labelled") and task["duel"]]
    return [_what(scored), _where(scored), _rate(scored)] if scored else []


def _what(tasks: list[Row]) -> str:
    chains = (chain for task in tasks for chain in task["steps"] if chain["total_loss"])
    losses = [(chain["total_loss"]["value"], chain["name"]) for chain in chains]
    if not losses:
        return "What quantisation costs was not measured, as no model on the FPGA has its float checkpoint."
    loss, name = max(losses)
    if round(loss, 3) <= 0:
        return "Going from float to the FPGA's integers costs no AP on these frames."
    most = "at most " if len(losses) > 1 else ""
    return f"Going from float to the FPGA's integers costs {most}{loss:.3f} of AP ({name})."


def _where(tasks: list[Row]) -> str:
    clauses = []
    for task in sorted(tasks, key=lambda task: -task["duel"]["gap"]["value"]):
        (small, large), gap = _pair(task), task["duel"]["gap"]
        rival = f"the under-trained {large['name']}" if large["under_trained"] else large["name"]
        scores = f"{small['name']} {small['ap']['value']:.3f}, {rival} {large['ap']['value']:.3f}"
        place = f"on {_NOUNS[task['finds']]} ({scores})"
        # A lead over a model that could still learn more shows nothing, so only a loss is put in words.
        if gap["low"] is not None and gap["low"] > 0:
            clauses.append(f"loses {gap['value']:.2g} of AP {place}{_worst_snr(small, large)}")
        else:
            clauses.append(f"shows no clear loss {place}")
    return f"Against float rivals, the FPGA {'; it '.join(clauses)}."


def _worst_snr(small: Row, large: Row) -> str:
    ours, theirs = (dict(row.get("recall_by_snr", ())) for row in (small, large))
    gap, snr = max(((theirs[snr] - ours[snr], snr) for snr in ours), default=(0, 0))
    return f", with recall furthest behind near a peak SNR of {snr:.2g}" if gap > 0 else ""


def _rate(tasks: list[Row]) -> str:
    sides = (
        _rates(row for task in tasks for row in task["models"] if row["side"] == "fpga"),
        _rates(_pair(task)[1] for task in tasks),
    )
    known = ", against ".join(clause for side in sides for clause in side)
    return f"The networks alone run at {known}." if known else "No rate is stored for these models."


def _rates(rows: Iterable[Row]) -> list[str]:
    """Return a clause for each device."""
    devices: dict[str, dict[str, float]] = {}
    for row in rows:
        if row.get("mpx_per_s"):
            devices.setdefault(row["rate_on"], {})[row["name"]] = row["mpx_per_s"]
    clauses = []
    for device, rates in devices.items():
        *others, last = (
            f"{float(f'{rate:.3g}'):,g}{' Mpx/s' * (number == 0)} for {name}"
            for number, (name, rate) in enumerate(sorted(rates.items(), key=lambda pair: -pair[1]))
        )
        clauses.append(f"{', '.join(others)}{' and ' * bool(others)}{last} ({device})")
    return clauses


def _pair(task: Row) -> tuple[Row, Row]:
    rows = {row["name"]: row for row in task["models"]}
    return rows[task["duel"]["fpga"]], rows[task["duel"]["float"]]
