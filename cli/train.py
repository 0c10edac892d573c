"""Train a model in floating point. Run it again to resume."""

import argparse
from pathlib import Path

from ..host.errors import needs_extra
from .progress import show_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stage_options(parser)
    parser.add_argument(
        "--scale", type=float, help="resample --data by this (default: 0.25 for NWPU VHR-10, else 1)"
    )
    parser.add_argument("--preset", help="a backbone's budget: paper (default), gpu or cpu")
    parser.add_argument("--task", help="a backbone's task: point-mask (default), streak-mask or centroid")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change the recipe, as in shape.norm=group",
    )


def add_stage_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="fullres-lite", help="a shipped recipe's name or a recipe's path")
    parser.add_argument(
        "--out", type=Path, default=Path("build/trained"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument(
        "--data",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="your camera's frames (fullres-s3od and own-sky take several such sets), "
        "or for a box model labelled images in NWPU, COCO or YOLO form",
    )
    add_device_option(parser)
    parser.add_argument("--steps", type=int, help="train for this many steps instead of the recipe's")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), help="for PyTorch (default: cuda where there is one)"
    )


def run(options: argparse.Namespace) -> int:
    show_progress()
    with needs_extra("train", "training"):
        from ..models.devices import leads
        from ..workflows.training import train_model

        named = [f"{key}={getattr(options, key)}" for key in ("preset", "task") if getattr(options, key)]
        path = train_model(
            options.model,
            options.out,
            device=options.device,
            steps=options.steps,
            data=options.data,
            scale=options.scale,
            changes=[*named, *options.set],
        )
        if leads():
            print(path)
    return 0
