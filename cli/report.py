"""Write a page that sets the FPGA's models beside float ones, on seeded frames or on your own."""

import argparse
from pathlib import Path

from ..host.errors import SkySieveError, needs_extra
from ..host.files import refuse_existing
from .progress import show_progress
from .train import add_device_option

_AS_GIVEN = ("path", "recorded", "overhead", "results", "frames", "rtl_frames", "scale", "device")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path",
        nargs="?",
        type=Path,
        metavar="PATH",
        help="your frames, labelled or not (default: seeded ones)",
    )
    add(
        "--model",
        action="append",
        default=[],
        help="a name, bundle or checkpoint; repeat for more (default: the shipped)",
    )
    add("--out", type=Path, default=Path("build/report"), metavar="DIR", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace a report that exists")
    add("--frames", type=int, metavar="N", help="use only the first N of each set")
    add(
        "--rtl-frames",
        type=int,
        default=0,
        metavar="N",
        help="also simulate the RTL on N (it compiles for minutes)",
    )
    add(
        "--recorded",
        action="append",
        default=[],
        type=Path,
        metavar="CSV",
        help="a board's detections in PATH",
    )
    add(
        "--selftest",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="what selftest printed on a board",
    )
    add("--overhead", type=Path, metavar="DIR", help="NWPU VHR-10, to recompute the overhead part")
    add("--results", type=Path, metavar="DIR", help="stored results (default: the checkout's results/)")
    add("--scale", type=float, help="resample PATH by this, for a model that finds boxes")
    add_device_option(parser)


def run(options: argparse.Namespace) -> int:
    if options.rtl_frames < 0 or (options.frames is not None and options.frames < 1):
        raise SkySieveError("--frames must be 1 or more, and --rtl-frames 0 or more")
    with needs_extra("report", "the report"):
        from ..workflows.report import figures, page

        for name in (page.PAGE, page.FIGURES):
            refuse_existing(options.out / name, overwrite=options.overwrite)
        show_progress()
        request = figures.Request(
            **{name: getattr(options, name) for name in _AS_GIVEN},
            models=options.model,
            selftests=options.selftest,
        )
        print(page.write_report(figures.report_figures(request), options.out))
    return 0
