import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from skysieve import Detector
from skysieve.cli.main import main
from skysieve.host.inference.bundle import Bundle
from skysieve.host.inference.decode.boxes import overlaps
from skysieve.workflows import box_comparison
from support.overhead import CLASSES, save, village, write_coco, write_yolo

RECIPE = """
network = "s3od"
task = "boxes"
weights = { head_bits = 7 }
data = { crop = 64, validation_share = 0.25 }
train = { steps = 300, batch = 4, rate = 0.03 }
quantize = { steps = 20, batch = 4, rate = 0.002 }

[shape]
block = 2
stem = [8, 16]
pools = [2, 1]
bottleneck = 8
trunk = []
branches = [[2]]
attention = []
squeeze = 4
strip = 4
neck = [16]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A model of a user's own classes, whose training data is gone."""
    folder = tmp_path_factory.mktemp("boxes")
    data = folder / "my secret data"
    write_coco(data / "train.json", data / "train", map(village, range(12)), (*CLASSES, "never-seen"))
    options = ["--model", str(save(folder / "huts.toml", RECIPE)), "--out", str(folder), "--data", str(data)]
    assert main(["train", *options]) == main(["quantize", *options]) == 0
    shutil.rmtree(data)
    return folder


def test_the_files_hold_the_classes_and_no_path(run):
    bundle = Bundle.load(run / "huts.sieve")
    assert bundle.picker.classes == CLASSES
    assert (bundle.card["training_images"], bundle.card["validation"]["images"]) == (9, 3)
    assert "secret" not in json.dumps(bundle.card)
    assert not any(b"secret" in path.read_bytes() for path in run.glob("*.safetensors"))


@pytest.mark.parametrize("model", ["huts.sieve", "huts.float.safetensors"])
def test_it_scores_well_on_larger_images_in_another_form(run, tmp_path, capsys, model):
    scenes = [
        (rgb.repeat(2, 0).repeat(2, 1), np.multiply(boxes, (2, 2, 2, 2, 1)))
        for rgb, boxes in map(village, (50, 51, 52))
    ]
    write_yolo(tmp_path / "images", tmp_path / "labels", [(rgb, boxes.tolist()) for rgb, boxes in scenes])
    save(tmp_path / "classes.txt", "Hut\nPond")
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path), "--model", str(run / model), "--scale", "0.5"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["map"] > 0.9 and figures["objects"] == {"hut": 6, "pond": 6}

    save(tmp_path / "classes.txt", "cat\ndog")
    assert main(["evaluate", str(tmp_path), "--model", str(run / model)]) == 1
    assert "huts finds hut, pond, but the labels are of cat, dog" in capsys.readouterr().err


def test_an_object_is_found_once_wherever_the_seams_fall():
    rgb, boxes = village(9, 608, 480, count=285)
    with Detector(Path(__file__).parents[1] / "stored/format2/huts.sieve", scale=1) as detector:
        found = np.array([(d.x1, d.y1, d.x2, d.y2) for d in detector.detect(rgb)])
    counts = (overlaps(np.array(boxes)[:, None, :4] - 0.5, found) > 0.3).sum(axis=1)
    assert counts.max() == 1 and counts.mean() > 0.9


def test_data_that_cannot_serve_is_refused(run, tmp_path, capsys):
    data = ["--data", str(write_coco(tmp_path / "other.json", tmp_path, [village(0)]))]
    huts = ["--model", str(run / "huts.toml"), "--out", str(tmp_path)]
    shutil.copy(run / "huts.float.safetensors", tmp_path)
    for arguments, message in [
        (["train", *huts], "give their folder as --data"),
        (["train", *huts, *data], "from a run with another recipe"),
        (["train", *huts, *data, "--scale", "4"], "too large for crops of 64; train with --scale"),
        (["train", *huts, *data, "--scale", "0"], "scale must be a positive number"),
        (["quantize", *huts, *data], "not the labels that huts was trained on"),
        (["train", "--model", "fullres", *data], "takes no --data"),
    ]:
        assert main(arguments) == 1
        assert message in capsys.readouterr().err


def test_a_comparison_is_stored_and_read_back(tmp_path, capsys, monkeypatch):
    small = {"train.steps": 2, "data.crop": 64, "shape.width": 2}
    monkeypatch.setitem(box_comparison.RUNS, "yolov3", ("yolov3", small))
    data = write_coco(tmp_path / "a.json", tmp_path, [village(0), village(1)])
    command = ["compare", str(data), "yolov3", "--out", str(tmp_path / "out")]
    assert main(command) == 0
    table = capsys.readouterr().out
    assert "| hut | pond |" in table and "| `yolov3` |" in table

    (tmp_path / "out" / "yolov3.float.safetensors").unlink()
    assert main(command) == 0 and capsys.readouterr().out == table
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["yolov3.json.bz2"]
    write_coco(data, tmp_path, [village(2), village(3)])
    assert main(command) == 1 and "made from other images" in capsys.readouterr().err
