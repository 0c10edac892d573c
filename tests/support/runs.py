"""Stored results that no training made."""

from skysieve.workflows.results import Run


def made_up_run(steps=10, **fields):
    budget = {"steps": steps, "batch": 4, "side": 64, "share": steps / 1000}
    usual = {"model": "xcit", "data": "points", "device": "CPU", "seed": 0, "command": "made up"}
    return Run(**{**usual, "budget": budget, "digests": [], "detections": [], **fields})
