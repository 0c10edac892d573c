"""Score the default pipeline, or one model, on labelled frames, and print the figures as JSON."""

import argparse
import json
from pathlib import Path

from ..host.config import Config
from ..host.run.options import add_model_options, add_stars_option
from .train import add_device_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        metavar="PATH",
        help="a folder of frames or its truth.json; for boxes, a set in NWPU, COCO or YOLO form",
    )
    add_model_options(parser)
    add_stars_option(parser)
    parser.add_argument("--scale", type=float, help="resample images by this (default: the model's own)")
    parser.add_argument(
        "--link",
        action=argparse.BooleanOptionalAction,
        help="link the frames, and score the tracks (default: if each target has an id)",
    )
    add_device_option(parser)


def run(options: argparse.Namespace) -> int:
    from ..scenes.evaluation import evaluate

    config = Config(
        options.model,
        options.engine,
        options.threshold,
        options.scale,
        options.device,
        options.stars,
        link=options.link,
    )
    print(json.dumps(evaluate(options.path, config), indent=2))
    return 0
