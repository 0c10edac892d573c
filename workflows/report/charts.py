"""The charts of one comparison, drawn from its figures alone."""

import base64
import io
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

_COLOURS = {
    "fpga": ("#d7301f", "#f28e00", "#7f2704", "#e7298a"),
    "float": ("#08519c", "#41a6d9", "#1b9e77", "#6a3d9a", "#8bb32b", "#b39ddb"),
    "classical": ("#6b6b6b",),
}
_MARKERS = {"fpga": "s", "float": "o", "classical": "^"}
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 10,
    "svg.hashsalt": "",  # equal figures give an equal page
}

Row = dict[str, Any]


def colours(models: list[Row]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for side, palette in _COLOURS.items():
        own = (row for row in models if row["side"] == side)
        chosen |= {row["name"]: palette[number % len(palette)] for number, row in enumerate(own)}
    return chosen


def charts(task: Row) -> Iterator[tuple[str, str, int]]:
    """Yield the title, the SVG in base64 and the frame count of each chart that has something to show."""
    ap = "mAP" if task["finds"] == "boxes" else "AP"
    error = "error of the ends" if task["finds"] == "streaks" else "position error"
    for title, draw, key, x_label, y_label in (
        ("Precision against recall", _curve, "precision_recall", "recall", "precision"),
        ("Recall against SNR, at one false alarm a frame", _curve, "recall_by_snr", "peak SNR", "recall"),
        (f"Median {error}", _curve, "error_by_snr", "peak SNR", "pixels"),
        (f"{ap} against cost", _dot, "macs_per_pixel", "multiply-accumulates a pixel", ap),
        (f"{ap} against rate, each on its own device", _dot, "mpx_per_s", "megapixels a second", ap),
        (f"{ap} against training budget", _budgets, "curve", "megapixels trained on", ap),
    ):
        rows = [row for row in task["models"] if row.get(key) and row.get("ap")]
        if not rows:
            continue
        with matplotlib.rc_context(_STYLE):
            figure, content = Figure((4, 2.9), layout="constrained"), io.BytesIO()
            axes = figure.subplots()
            for row in reversed(rows):
                draw(axes, row, key, colours(task["models"])[row["name"]])
            axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, None if key == "error_by_snr" else 1.02))
            if key == "precision_recall":
                axes.set_xlim(0, 1)
            else:
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
                if key.endswith("snr"):
                    axes.set_xticks([2, 3, 5, 10, 20, 50, 100])
                    axes.xaxis.set_minor_formatter(NullFormatter())
            figure.savefig(content, format="svg", metadata={"Date": None})
        # A curve was scored when it was trained, on all the frames of its run.
        frames = min(row["curve_frames"] for row in rows) if key == "curve" else task["frames"]
        yield title, base64.b64encode(content.getvalue()).decode(), frames


def _curve(axes: Axes, row: Row, key: str, colour: str) -> None:
    marker = None if key == "precision_recall" else "."
    axes.plot(
        *zip(*row[key], strict=True),
        color=colour,
        marker=marker,
        linewidth=2.2 if row["side"] == "fpga" else 1.3,
    )


def _budgets(axes: Axes, row: Row, key: str, colour: str) -> None:
    steps, aps = zip(*row[key], strict=True)
    step_mpx = row["budget"]["batch"] * row["budget"]["side"] ** 2 / 1e6
    face = "white" if row["under_trained"] else colour
    axes.plot(
        [each * step_mpx for each in steps], aps, "o-", color=colour, markerfacecolor=face, markersize=5
    )


def _dot(axes: Axes, row: Row, key: str, colour: str) -> None:
    if row["ap"]["low"] is not None:
        axes.vlines(row[key], row["ap"]["low"], row["ap"]["high"], colour, linewidth=1)
    face = "white" if row["under_trained"] else colour
    axes.plot(
        row[key],
        row["ap"]["value"],
        _MARKERS[row["side"]],
        color=colour,
        markerfacecolor=face,
        markeredgewidth=1.6,
    )
