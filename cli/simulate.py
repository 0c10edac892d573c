"""Write simulated frames as FITS, with a truth.json."""

import argparse
from pathlib import Path

from ..host.errors import SkySieveError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--count", type=int, default=1, help="frames to write (default: 1)")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--task", default="points", help="points (default) or streaks")
    parser.add_argument("--mix", default="paper", help="paper (default); camera or sidereal for real cameras")
    parser.add_argument("--width", type=int, default=512, help="default: 512")
    parser.add_argument("--height", type=int, default=512, help="default: 512")
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..scenes.labelled import write_set
    from ..scenes.simulator import simulate

    if options.count < 1 or options.seed < 0:
        raise SkySieveError("--count must be 1 or more, and --seed 0 or more")
    settings = {name: getattr(options, name) for name in ("mix", "task", "width", "height")}
    indices = tqdm(range(options.count), unit=" frames", disable=None, leave=False)
    write_set(
        options.out, (simulate((options.seed, i), **settings) for i in indices), overwrite=options.overwrite
    )
    print(options.out)
    return 0
