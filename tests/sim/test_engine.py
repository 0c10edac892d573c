"""The rtl engine on small whole designs."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.cpu import CpuEngine
from skysieve.host.inference.engine import Tile, open_engine
from skysieve.sim.engine import RtlEngine
from skysieve.workflows.verify import sample_tiles
from support.bundles import TINY_BOXES, tiny_bundle, tiny_joint, tiny_s3od


def cramped_joint():
    """Return a bundle whose buffers are a little too small for all of a whole tile's events."""
    bundle = tiny_joint()
    points, streaks = (
        replace(picker, max_events=most) for picker, most in zip(bundle.pickers, (50, 37), strict=True)
    )
    return replace(bundle, picker=points, streak_picker=streaks)


BUNDLES = {
    "pixels": lambda: tiny_bundle(1),
    "blocks": lambda: tiny_bundle(2),
    "streaks": tiny_s3od,
    "boxes": lambda: tiny_s3od(TINY_BOXES),
    "two heads": cramped_joint,
}


@pytest.mark.parametrize("stall", [0, 0.5])
@pytest.mark.parametrize("model", BUNDLES)
def test_rtl_equals_cpu(model, stall):
    bundle = BUNDLES[model]()
    tiles = sample_tiles(bundle, 12)
    tiles += [
        Tile(tiles[0].pixels, 45, 33),
        Tile(tiles[3].pixels, 32, 24),
        Tile(tiles[1].pixels, 7, 3),
        tiles[2],
    ]
    cpu = CpuEngine(bundle)
    lowest = [-(2**15)] * len(bundle.pickers)
    heads = zip(*(result.heads for result in cpu.run(tiles, *lowest)), strict=True)
    medians = [
        int(np.median(np.concatenate([result.events["values"][:, 0] for result in head]))) for head in heads
    ]
    with closing(RtlEngine(bundle, stall=stall, seed=len(model))) as rtl:
        for thresholds in (lowest, medians):
            next(rtl.run(tiles[::-1], *thresholds))  # Dropped, with tiles in the core.
            assert list(rtl.run(tiles, *thresholds)) == list(cpu.run(tiles, *thresholds))


def test_each_head_overflows_alone_and_a_reference_plane_is_refused():
    bundle = cramped_joint()
    tiles, lowest = sample_tiles(bundle, 2), [-(2**15)] * 2
    with closing(RtlEngine(bundle, stall=0.3)) as rtl:
        for thresholds, overflows in (((-(2**15), 2**15), [True, False]), ((2**15, -(2**15)), [False, True])):
            results = list(rtl.run(tiles, *thresholds))
            assert results == list(CpuEngine(bundle).run(tiles, *thresholds))
            assert [head.found > len(head.events) for head in results[0].heads] == overflows
        with pytest.raises(SkySieveError, match="the fabric cannot yet read a reference plane"):
            list(rtl.run([replace(tiles[0], reference=np.zeros(bundle.tile.shape, np.int16))], *lowest))
        with pytest.raises(ValueError, match="each of 2 heads needs one threshold, but there are 1"):
            list(rtl.run(tiles, 0))


def run_python(script, *arguments):
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


def test_a_second_start_is_silent_and_imports_no_finn(tmp_path):
    tiny_bundle().save(tmp_path / "tiny.sieve")
    open_engine("rtl", tiny_bundle()).close()
    outcome = run_python(
        "import sys; from skysieve.host.inference import bundle, engine;"
        "engine.open_engine('rtl', bundle.Bundle.load(sys.argv[1])).close();"
        "print(*{'finn', 'torch', 'qonnx'} & set(sys.modules))",
        tmp_path / "tiny.sieve",
    )
    assert (outcome.stdout, outcome.stderr) == ("\n", "")


def test_a_missing_extra_is_named():
    outcome = run_python("import sys; sys.modules['filelock'] = None; import skysieve.sim.engine")
    assert "the rtl engine needs filelock, from the 'hw' extra" in outcome.stderr.splitlines()[-1]
