"""On a board: replay a build's stored frames, compare the events bit for bit, and measure the rate."""

import argparse
from contextlib import closing
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="the build folder (default: the one at hand)")
    parser.add_argument(
        "--seconds", type=float, default=3.0, help="how long to replay (default: %(default)s)"
    )


def run(arguments: argparse.Namespace) -> int:
    from ..host.board.build_folder import BuildFolder, find_build
    from ..host.board.fpga import BuiltBundle, FpgaEngine
    from ..host.board.selftest import read_reference, replay

    build = BuildFolder.load(arguments.folder) if arguments.folder else find_build()
    bundle, reference = BuiltBundle.read(build), read_reference(build.path)
    width, height = bundle.tile.width, bundle.tile.height

    def rate(frames_per_s: float) -> str:
        return f"{frames_per_s:,.1f} frames/s, {frames_per_s * width * height / 1e6:,.2f} Mpx/s"

    with closing(FpgaEngine(bundle)) as engine:
        print(f"{build.model}, {width}x{height}, on {build.board} at {engine.clock_mhz:g} MHz", flush=True)
        replayed = replay(engine, reference, arguments.seconds)
        cycles = engine.cycles_per_tile(reference.tiles * 2, *reference.thresholds)
    print(f"fabric:     {rate(engine.clock_mhz * 1e6 / cycles)}")
    print(f"            {cycles:,.0f} cycles a frame, against {build.cycles_per_frame:,.0f} in simulation")
    print(f"end to end: {rate(replayed.tiles / replayed.seconds)}")
    print(f"PASS: all {replayed.events:,} events of {replayed.tiles:,} frames are identical")
    return 0
