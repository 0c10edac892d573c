"""Time each model through each interface, beside sep, float PyTorch and stock FINN."""

import argparse
from pathlib import Path

from ..host.errors import needs_extra
from ..host.files import refuse_existing
from .progress import show_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--parts", nargs="+", default=[], metavar="PART", help="see docs/speed.md (default: all but build)")
    add(
        "--model",
        action="append",
        default=[],
        help="a name or bundle; repeat for more (default: the shipped)",
    )
    add("--sides", nargs="+", type=int, default=[], metavar="PIXELS", help="default: 256 512 2048 6144")
    add("--frames", type=Path, metavar="PATH", help="search up to 64 of these, and not the made-up frames")
    add("--data", type=Path, metavar="DIR", help="labelled images, to time a box model's training")
    add("--out", type=Path, default=Path("build/bench.json"), metavar="FILE", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace figures that exist")


def run(options: argparse.Namespace) -> int:
    refuse_existing(options.out, overwrite=options.overwrite)
    with needs_extra("hw,report", "the benchmark"):
        from ..workflows.bench.run import run_bench

        show_progress()
        choices = {
            "parts": options.parts,
            "models": options.model,
            "sides": options.sides,
            "data": options.data,
            "frames": options.frames,
        }
        for table in run_bench(options.out, **choices):
            print(table, flush=True)
    return 0
