"""Train and score the large reference models for the report. Run it again to carry on."""

import argparse
import math
import sys
from pathlib import Path

from ..host.errors import SkySieveError, needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", default="gpu", help="the budget: cpu, gpu (default) or paper")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda where there is one")
    parser.add_argument(
        "--parts", nargs="+", help="of backbones, overhead, bright-star, centroid and strides (default: all)"
    )
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after about this long")
    parser.add_argument("--jobs", type=int, default=1, help="train this many models at once (default: 1)")
    parser.add_argument("--steps", type=int, help="train for this many steps instead of the preset's")
    parser.add_argument("--frames", type=int, help="score on this many frames (default: 48)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="NWPU VHR-10, for s3od-full and yolov3")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for results (default: results/PRESET)")
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="for weights (default: build/reference/PRESET)"
    )


def run(options: argparse.Namespace) -> int:
    if not options.minutes > 0 or options.jobs < 1 or (options.frames is not None and options.frames < 1):
        raise SkySieveError("--minutes, --jobs and --frames must be positive")
    with needs_extra("train", "training"):
        from ..workflows.reference import PARTS, Job, run_piece

        job = Job(
            **{name: getattr(options, name) for name in ("preset", "device", "steps", "frames", "jobs")},
            parts=options.parts or list(PARTS),
            overhead=options.data,
            out=options.out or Path("results", options.preset),
            work=options.work or Path("build", "reference", options.preset),
        )
        waiting = run_piece(job, options.minutes)
    progress = (
        f"{len(waiting)} runs are left, {waiting[0]} next: run this again" if waiting else "All runs are done"
    )
    print(progress, file=sys.stderr)
    print(job.out)
    return 0
