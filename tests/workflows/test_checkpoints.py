import json
from dataclasses import replace

import pytest
from skysieve.cli.main import main
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle
from skysieve.host.stages.models import open_finder
from skysieve.models.checkpoint import Checkpoint, shipped_checkpoint
from skysieve.scenes.simulator import simulate
from support.backbones import narrow_changes

FLOAT = shipped_checkpoint("fullres-lite", "float")


@pytest.mark.parametrize(("form", "distance"), [("float", 0.5), ("brevitas", 0.2)])
def test_a_checkpoint_finds_what_its_bundle_does(form, distance):
    frame = simulate(1, width=600, height=200).pixels
    finders = (
        open_finder("fullres-lite"),
        open_finder(shipped_checkpoint("fullres-lite", form), threshold=0.5),
    )
    integers, floats = (next(finder.find_many([frame])) for finder in finders)
    assert len(integers) > 10
    for one in integers[:10]:
        assert min(abs(complex(one.x - other.x, one.y - other.y)) for other in floats) < distance


def test_a_shipped_checkpoint_has_its_bundles_threshold():
    finder = open_finder("fullres-lite", engine="torch")
    assert finder.threshold == Bundle.load("fullres-lite").picker.default_threshold


def test_a_backbone_trains_detects_and_is_evaluated_from_the_command_line(tmp_path, capsys):
    changes = {**narrow_changes("fullres-paper"), "train.rate": 0.02, "data.validation_scenes": 1}
    options = [f"--set={key}={value}" for key, value in changes.items()]
    assert (
        main(["train", "--model=fullres-paper", "--preset=cpu", "--steps=80", f"--out={tmp_path}", *options])
        == 0
    )
    path = capsys.readouterr().out.strip()
    main(["simulate", f"--out={tmp_path / 'set'}", "--seed=4"])
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "set"), "--model", path, "--device=cpu"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["engine"] == "torch" and figures["ap"] > 0.15
    assert figures["threshold"] == Checkpoint.load(tmp_path / path).threshold != 0.5
    assert main(["detect", str(tmp_path / "set"), "--model", path, "--threshold=0.3", "--stars=trails"]) == 0
    assert capsys.readouterr().out.count(",point,") > 10


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (FLOAT, {"engine": "rtl"}, "a checkpoint runs on the torch engine, not on rtl"),
        ("fullres-lite", {"device": "cuda"}, "only the torch engine runs on cuda"),
        ("mine.sieve", {"engine": "torch"}, "runs a checkpoint or a shipped model, not a bundle"),
        ("absent.safetensors", {}, "absent.safetensors: not a readable checkpoint"),
    ],
)
def test_a_wrong_pairing_is_named(model, options, message):
    with pytest.raises(SkySieveError, match=message):
        open_finder(model, **options)


def test_an_unfinished_run_is_refused(tmp_path):
    replace(Checkpoint.load(FLOAT), step=7).save(tmp_path / "run.safetensors")
    with pytest.raises(SkySieveError, match="stopped at step 7"):
        open_finder(tmp_path / "run.safetensors")
