"""Train box models at equal, small budgets, and print a table of their scores. Run it again to resume."""

import argparse
from pathlib import Path

from ..host.errors import needs_extra
from .train import add_device_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled images in NWPU, COCO or YOLO form")
    parser.add_argument("runs", nargs="*", metavar="RUN", help="such as s3od-without-se (default: all)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build/compared"),
        metavar="DIR",
        help="for detections (default: %(default)s)",
    )
    parser.add_argument("--checkpoints", type=Path, metavar="DIR", help="default: that of --out")
    add_device_option(parser)


def run(options: argparse.Namespace) -> int:
    with needs_extra("train", "comparing models"):
        from ..workflows.box_comparison import compare

        print(
            compare(
                options.data, options.runs, options.out, options.checkpoints or options.out, options.device
            )
        )
    return 0
