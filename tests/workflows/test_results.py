"""Stored results come back as they were saved, and those of format 1 still open wherever they lie."""

import bz2
import json
import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve.cli.main import main
from skysieve.host.detections import Detection, Detections
from skysieve.host.errors import SkySieveError
from skysieve.scenes.overhead.sets import read_box_set, read_rgb
from skysieve.scenes.simulator import simulate
from skysieve.workflows import reference
from skysieve.workflows.experiments import PARTS
from skysieve.workflows.results import Run, digest
from support.overhead import village, write_coco
from support.runs import made_up_run

RESULTS_0_2_0 = Path(__file__).parents[1] / "stored/results-0.2.0"
FORMAT_1 = RESULTS_0_2_0 / "cpu/xcit-streaks.json"


@given(st.lists(st.lists(st.tuples(st.integers(0, 10**6), st.booleans()), max_size=4), max_size=3))
def test_results_come_back_as_they_were_saved(tmp_path_factory, frames):
    def detection(number, has_ends):
        return Detection("ship", number / 20, 1.5, 0.1234, *[0.0, 1.0, 2.0, 3.0] * has_ends)

    found = [Detections(detection(*each) for each in frame) for frame in frames]
    run, path = (
        made_up_run(detections=found, digests=[[1.0] * 4] * len(found)),
        tmp_path_factory.getbasetemp() / "run",
    )
    run.save(path)
    assert Run.load(path) == run


def test_saving_rounds_positions_and_scores_and_keeps_the_header_in_view(tmp_path):
    run = Run.load(FORMAT_1)
    run.save(tmp_path / "run")
    before, after = (
        np.array([astuple(each)[1:8] for found in one.detections for each in found])
        for one in (run, Run.load(tmp_path / "run"))
    )
    assert (np.abs(after - before) <= [0.025, 0.025, 0.0000501, *[0.025] * 4]).all()
    lines = bz2.decompress((tmp_path / "run").read_bytes()).splitlines()
    assert lines[:2] == [b'{"format": 2,', b'"model": "xcit",']


def test_a_file_that_was_cut_short_is_named(tmp_path):
    made_up_run().save(tmp_path / "run")
    (tmp_path / "run").write_bytes((tmp_path / "run").read_bytes()[:-20])
    with pytest.raises(SkySieveError, match="run: not a readable results file"):
        Run.load(tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 9}', "needs a newer SkySieve"), ("[]", "not a readable results")]
)
def test_a_file_that_is_not_results_is_named(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(SkySieveError, match=rf"run\.json: .*{message}"):
        Run.load(tmp_path / "run.json")


def test_a_digest_forgives_rounding_but_not_other_noise():
    pixels, rng = simulate(0).pixels, np.random.default_rng(0)
    run = made_up_run(digests=[digest(pixels)])
    assert run.matches([digest(pixels + (rng.random(pixels.shape) < 0.001))])
    assert not run.matches([digest(pixels + rng.integers(0, 4, pixels.shape))])


def test_the_report_scores_results_of_format_1(tmp_path):
    options = ["--model=s3od-streaks", "--frames=2", f"--results={RESULTS_0_2_0}", f"--out={tmp_path}"]
    assert main(["report", *options]) == 0
    xcit = json.loads((tmp_path / "report.json").read_text())["tasks"]["streaks"]["models"][1]
    assert (xcit["name"], xcit["mpx_per_s"], xcit["under_trained"]) == ("xcit", 0.374, True)
    assert xcit["ap"]["value"] == pytest.approx(0.252341, abs=1e-5)  # as 0.2.0 scored it


def test_reference_does_not_repeat_a_run_of_format_1(tmp_path, monkeypatch):
    monkeypatch.setitem(PARTS, "backbones", [run for run in PARTS["backbones"] if run.name == FORMAT_1.stem])
    shutil.copy(FORMAT_1, tmp_path)
    job = reference.Job(preset="cpu", out=tmp_path, work=tmp_path, parts=["backbones"], device="cpu")
    assert reference.run_piece(job, minutes=0) == []
    assert [path.name for path in tmp_path.iterdir()] == [FORMAT_1.name]


def test_compare_does_not_repeat_a_run_of_format_1(tmp_path, capsys):
    data = write_coco(tmp_path / "a.json", tmp_path, [village(0), village(1)])
    frames = [
        {"digest": digest(read_rgb(image)), "found": []}
        for image in read_box_set(data, training=False).images
    ]
    (tmp_path / "out").mkdir()
    (tmp_path / "out/yolov3.json").write_text(
        json.dumps(json.loads(FORMAT_1.read_text()) | {"frames": frames})
    )
    assert main(["compare", str(data), "yolov3", f"--out={tmp_path / 'out'}"]) == 0
    assert "| `yolov3` | 11,528,229 |" in capsys.readouterr().out
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["yolov3.json"]
