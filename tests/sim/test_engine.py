"""The rtl engine on small whole designs."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from skysieve.host.inference.cpu import CpuEngine
from skysieve.host.inference.engine import Tile, open_engine
from skysieve.sim.engine import RtlEngine
from skysieve.workflows.verify import sample_tiles
from support.bundles import TINY_BOXES, tiny_bundle, tiny_s3od

BUNDLES = {
    "pixels": lambda: tiny_bundle(1),
    "blocks": lambda: tiny_bundle(2),
    "streaks": tiny_s3od,
    "boxes": lambda: tiny_s3od(TINY_BOXES),
}


@pytest.mark.parametrize("stall", [0, 0.5])
@pytest.mark.parametrize("model", BUNDLES)
def test_rtl_equals_cpu(model, stall):
    bundle = BUNDLES[model]()
    tiles = sample_tiles(bundle, 12)
    tiles += [Tile(tiles[0].pixels, 45, 33), Tile(tiles[1].pixels, 7, 3), tiles[2]]
    cpu = CpuEngine(bundle)
    logits = np.concatenate([result.events["values"][:, 0] for result in cpu.run(tiles, -(2**15))])
    with closing(RtlEngine(bundle, stall=stall, seed=len(model))) as rtl:
        for threshold in (-(2**15), int(np.median(logits))):
            next(rtl.run(tiles[::-1], threshold))  # Dropped, with tiles in the core.
            assert list(rtl.run(tiles, threshold)) == list(cpu.run(tiles, threshold))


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
