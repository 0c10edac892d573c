"""Writes a report: one page that needs no other file, and its figures as JSON."""

import json
from pathlib import Path
from typing import Any

import jinja2

from ...host.files import write_atomically
from .charts import charts, colours

PAGE, FIGURES = "index.html", "report.json"


def write_report(figures: dict[str, Any], folder: Path) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": _short, "fixed": _fixed}
    page = environment.get_template("page.html.j2").render(figures, charts=charts, colours=colours)
    write_atomically(folder / FIGURES, json.dumps(_for_json(figures), indent=1, allow_nan=False).encode())
    write_atomically(folder / PAGE, page.encode(errors="backslashreplace"))
    return folder / PAGE


def _for_json(value: Any) -> Any:
    """Return the figures without their pictures, and with floats rounded to 6 digits."""
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items() if key != "picture"}
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _short(value: float | None) -> str:
    """Format a number to 3 significant digits, with K or M."""
    if not value:
        return "\N{EN DASH}"
    rounded = float(f"{value:.3g}")
    unit, suffix = (1e6, "M") if rounded >= 1e6 else (1e3, "K") if rounded >= 1e3 else (1, "")
    return f"{rounded / unit:g}{suffix}"


def _fixed(value: float, digits: int = 3) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")
