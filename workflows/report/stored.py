"""The results that a checkout keeps: the reference models' detections, and the reports of builds."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...host.errors import SkySieveError
from ...host.inference.bundle import Bundle, shipped_models
from ...models.cost import BATCH_PIXELS
from ..results import FORMAT_1_SUFFIX, RATES, SUFFIX, Run
from .benches import Bench

RESULTS = Path(__file__).parents[2] / "results"
_NOT_RUNS = ("builds", "figures")


class Stored:
    """A folder of stored results.

    Of one experiment's runs, that with the largest budget counts, so a GPU's replaces a CPU's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        paths = [path for path in sorted(folder.glob("*/*")) if _is_run(path)]
        runs = sorted(((Run.load(path), path) for path in paths), key=lambda pair: _pixels_seen(pair[0]))
        self._runs = {
            (run.data, run.model, json.dumps(run.settings, sort_keys=True)): (run, path) for run, path in runs
        }

    def runs(self, data: str, benches: Callable[[str], Bench]) -> list[Run]:
        """Return the runs made on the set `data`.

        Raises SkySieveError for one made on other frames than the bench's, which would be mis-scored.
        """
        own = [pair for key, pair in sorted(self._runs.items()) if key[0] == data]
        digests = benches(data).first(max(len(run.digests) for run, _ in own)).digests() if own else []
        for run, path in own:
            if not run.matches(digests):
                raise SkySieveError(
                    f"{path}: these detections are from other frames than today's {data!r}; "
                    f"remove the file, and make it again with: {run.command}"
                )
        return [run for run, _ in own]

    def builds(self, bundle: Bundle) -> list[dict[str, Any]]:
        """Return each board's build report for a model of this name.

        One is `current` if it was built from this bundle.
        """
        reports = [_read(path) for path in sorted(self.folder.glob("builds/*.json"))]
        own = [report for report in reports if report.get("model") == bundle.name]
        for report in own:
            report["current"] = bundle.with_tile(*report["frame"]).hash == report["bundle_hash"]
        return sorted(own, key=lambda report: (not report["current"], report["board"] != "pynq-z2"))

    def gpu_rates(self) -> list[dict[str, Any]]:
        """Return a row for each network on each GPU. It `is_lower_bound` if the largest batch was best."""
        rows = []
        for path in sorted(self.folder.glob(f"*/{RATES}")):
            try:
                rows += [
                    {
                        "model": model,
                        **{key: rate[key] for key in ("device", "mpx_per_s", "batch", "side", "watts")},
                        "mpx_per_joule": rate["mpx_per_s"] / rate["watts"] if rate["watts"] else None,
                        "is_lower_bound": rate["batch"] >= max(BATCH_PIXELS) // rate["side"] ** 2,
                    }
                    for model, rate in _read(path).items()
                ]
            except (ArithmeticError, KeyError, TypeError) as error:
                raise SkySieveError(f"{path}: not a readable file of rates ({error!r})") from error
        return rows

    def gpu_rate(self, model: str) -> dict[str, Any]:
        """Return the facts of an entry that runs on the fastest GPU, or none if no GPU has timed it."""
        own = [row for row in self.gpu_rates() if row["model"] == model]
        best = max(own, key=lambda row: row["mpx_per_s"], default=None)
        return {"mpx_per_s": best["mpx_per_s"], "rate_on": f"{best['device']}, measured"} if best else {}

    def figures(self, name: str) -> dict[str, Any] | None:
        path = self.folder / "figures" / f"{name}.json"
        return _read(path) if path.is_file() else None


def is_shipped(bundle: Bundle) -> bool:
    """Return whether the bundle is a shipped one, so that the GPU rate stored under its name applies."""
    return bundle.name in shipped_models() and Bundle.load(bundle.name).hash == bundle.hash


def _is_run(path: Path) -> bool:
    is_results = path.name.endswith((SUFFIX, FORMAT_1_SUFFIX))
    return is_results and path.parent.name not in _NOT_RUNS and path.name != RATES


def _pixels_seen(run: Run) -> float:
    return run.budget["steps"] * run.budget["batch"] * run.budget["side"] ** 2


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise SkySieveError(f"{path}: not a JSON object ({error})") from error
