"""Write simulated frames as FITS, with a truth.json, or add simulated targets to your own."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from ..host.errors import SkySieveError
from ..host.files import refuse_existing, write_atomically

_WHOLE_SCENE = ("mix", "width", "height")
_VIDEO_FRAMES, _SLOW_FRAMES = 100, 8
_ELEMENTS = "elements.tle"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--count", type=int, help="frames to write (default: 1, all of --into, or a short sequence)")
    add("--seed", type=int, default=0, help="default: 0")
    add("--task", default="points", help="points (default) or streaks")
    add("--mix", help="paper (default); camera or sidereal for real cameras")
    add("--sequence", metavar="CAMERA", help="video or sidereal: satellites that move among point stars")
    add(
        "--pass",
        dest="mount",
        metavar="MOUNT",
        help="fixed, sidereal or tracking: a pass among catalogue stars, with its elements.tle",
    )
    add("--width", type=int, help="default: 512")
    add("--height", type=int, help="default: 512")
    add("--into", type=Path, metavar="PATH", help="add targets to these frames, and simulate nothing else")
    add("--fwhm", type=float, metavar="PIXELS", help="of the targets, with --into (default: a wide range)")
    add("--overwrite", action="store_true", help="replace files that exist")


def run(options: argparse.Namespace) -> int:
    from itertools import islice

    from tqdm import tqdm

    from ..scenes.injection import injected_scenes
    from ..scenes.labelled import write_set
    from ..scenes.movers import simulate_movers
    from ..scenes.passes import simulate_pass
    from ..scenes.simulator import Scene, simulate

    if options.seed < 0 or (options.count is not None and options.count < 1):
        raise SkySieveError("--count must be 1 or more, and --seed 0 or more")
    given = {name: getattr(options, name) for name in _WHOLE_SCENE if getattr(options, name) is not None}
    count, cards = options.count, None
    own_sky = ["--sequence"] * bool(options.sequence) + ["--pass"] * bool(options.mount)
    if len(own_sky) > 1:
        raise SkySieveError("give either --sequence or --pass")
    if own_sky and (options.into or options.mix or options.fwhm is not None or options.task != "points"):
        raise SkySieveError(f"{own_sky[0]} draws its own sky, so it takes no --into, --mix, --task or --fwhm")
    scenes: Iterator[Scene]
    if options.mount:
        count = count or _SLOW_FRAMES
        made = simulate_pass(options.seed, mount=options.mount, frames=count, **given)
        scenes, cards = made.frames, made.cards
        refuse_existing(options.out / _ELEMENTS, overwrite=options.overwrite)
    elif options.sequence:
        count = count or (_VIDEO_FRAMES if options.sequence == "video" else _SLOW_FRAMES)
        scenes = simulate_movers(options.seed, frames=count, camera=options.sequence, **given)
    elif options.into:
        if given:
            raise SkySieveError(f"--into takes its frames as they are, so it takes no --{next(iter(given))}")
        if options.out.resolve() in (
            options.into.resolve(),
            options.into.is_file() and options.into.resolve().parent,
        ):
            raise SkySieveError("--out must be another folder than --into, or it could replace your frames")
        scenes = injected_scenes(options.into, options.seed, task=options.task, fwhm=options.fwhm or 0)
    elif options.fwhm is not None:
        raise SkySieveError("--fwhm goes with --into")
    else:
        scenes = (simulate((options.seed, i), task=options.task, **given) for i in range(options.count or 1))
    shown = tqdm(islice(scenes, count), total=count, unit=" frames", disable=None, leave=False)
    write_set(options.out, shown, overwrite=options.overwrite, more_cards=cards)
    if options.mount:
        write_atomically(options.out / _ELEMENTS, made.elements.encode())
    print(options.out)
    return 0
