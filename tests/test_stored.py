"""Files that each released format's own code wrote still open, and give what they gave then."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import ccsds_ndm
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image
from skysieve import Detector
from skysieve.cli.main import main
from skysieve.host.inference.bundle import Bundle
from skysieve.host.inference.decode.boxes import overlaps
from skysieve.host.stages.models import open_finder
from skysieve.scenes.simulator import simulate
from support.cameras import TAN, stamped
from support.frames import sky_with
from support.overhead import village

STORED = Path(__file__).with_name("stored")
FORMAT_1, FORMAT_2 = STORED / "format1", STORED / "format2"
FORMAT_2_HASH = "b4f3977a9ab51cf8081afb7a919960ddc8a64411a67a8534f5a6d2a98ea49df0"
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


def test_a_format_2_bundle_keeps_its_hash():
    assert Bundle.load(FORMAT_2 / "huts.sieve").hash == FORMAT_2_HASH


@pytest.mark.parametrize("name", ["huts.sieve", "huts.float.safetensors", "huts.brevitas.safetensors"])
def test_a_format_2_model_finds_its_boxes_at_the_scale_that_it_was_trained_with(name):
    rgb, boxes = village(50)
    with Detector(FORMAT_2 / name) as detector:
        found = detector.detect(rgb.repeat(2, 0).repeat(2, 1))
    edges = np.array([(box.x1, box.y1, box.x2, box.y2) for box in found])
    assert (found.scale, len(found)) == (0.5, 4)
    assert overlaps(2 * np.array(boxes)[:, None, :4] - 0.5, edges).max(axis=1).min() > 0.5


@pytest.fixture
def night(tmp_path, monkeypatch):
    """What `skysieve stream night --out table.SUFFIX` wrote in 0.2.0, in a folder that has since moved."""
    monkeypatch.chdir(shutil.copytree(STORED / "stream-0.2.0", tmp_path / "moved"))


def frame_with_point(x):
    return sky_with([(x, 30)], shape=(48, 56), snr=30, seed=x)


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "jsonl", "tdm", "iod"])
def test_stream_goes_on_with_a_file_of_0_2_0(night, suffix):
    path = Path(f"table.{suffix}")
    before = path.read_text()
    main(["stream", "night", "--out", path.name])
    assert path.read_text() == before
    fits.writeto("night/4.fits", frame_with_point(20), stamped(40, **TAN))
    for _ in range(2):
        main(["stream", "night", "--out", path.name])
    added = path.read_text().removeprefix(before)
    if suffix == "tdm":
        assert len(ccsds_ndm.from_file(path.name).body.segments) == 3 and "night/4.fits" in added
    elif suffix == "iod":
        assert added.count("\n") == 1 and "20240305210041000" in added
    else:
        table = (
            Table([*map(json.loads, path.read_text().splitlines())])
            if suffix == "jsonl"
            else Table.read(path)
        )
        assert (len(table.colnames), table["x"].round().tolist()) == (24, [11, 12, 13, 20])


def test_new_frames_under_old_names_are_added_to_a_table_of_0_2_0(night):
    fits.setval("night/1.fits", "DATE-OBS", value="2024-03-06T21:00:00")
    Image.fromarray(frame_with_point(20)).save("night/3.png")
    assert main(["stream", "night", "--out", "table.csv"]) == 0
    assert Table.read("table.csv")["x"].round().tolist() == [11, 12, 13, 11, 20]


def test_stream_says_if_the_default_model_has_changed(night, capsys):
    assert main(["stream", "night", "--out", "table.csv"]) == 0
    assert "the default model has changed; its first rows are by " in capsys.readouterr().err
    assert main(["stream", "night", "--out", "new.csv"]) == main(["stream", "night", "--out", "new.csv"]) == 0
    assert "has changed" not in capsys.readouterr().err
