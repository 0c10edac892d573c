"""Files that each released format's own code wrote still open, and give what they gave then."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from skysieve.cli.main import main
from skysieve.host.bundle import Bundle
from skysieve.host.finder import open_finder
from skysieve.scenes.simulator import simulate

FORMAT_1 = Path(__file__).with_name("stored") / "format1"
FORMAT_1_HASH = "0d779ba54a593c9448ee3e275c4abbf6df985bf3a23fe86e9ead18c0b8ba1534"


def assert_finds_as_format_1_did(path):
    with closing(open_finder(path, threshold=0.1)) as finder:
        (found,) = finder.find_many([simulate((3, 0), width=128, height=128).pixels])
    assert len(found) == 55
    assert (found[0].x, found[0].y, found[0].score) == pytest.approx((16.305, 63.716, 0.76672), abs=1e-3)


def test_a_format_1_bundle_keeps_its_hash_and_its_output(tmp_path):
    Bundle.load(FORMAT_1 / "tiny.sieve").save(tmp_path / "again.sieve")
    for path in (FORMAT_1 / "tiny.sieve", tmp_path / "again.sieve"):
        assert Bundle.load(path).hash == FORMAT_1_HASH
        assert_finds_as_format_1_did(path)


def test_format_1_checkpoints_export_again(tmp_path):
    for name in ("tiny.toml", "tiny.float.safetensors", "tiny.brevitas.safetensors"):
        shutil.copy(FORMAT_1 / name, tmp_path)
    assert main(["quantize", "--model", str(tmp_path / "tiny.toml"), "--out", str(tmp_path)]) == 0
    assert_finds_as_format_1_did(tmp_path / "tiny.sieve")
