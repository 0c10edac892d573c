import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skysieve
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.detections import Detection, Detections
from skysieve.host.errors import SkySieveError
from skysieve.models.recipe import load_recipe
from skysieve.scenes.simulator import simulate
from skysieve.workflows import reference
from skysieve.workflows.experiments import PARTS, Experiment
from skysieve.workflows.results import Run, digest
from support.backbones import narrow_changes
from support.runs import made_up_run


def test_every_experiment_has_a_recipe_and_a_name_of_its_own():
    experiments = [each for part, listed in PARTS.items() if part != "overhead" for each in listed]
    recipes = {repr(load_recipe(each.model, {"preset": "gpu", **each.settings})) for each in experiments}
    assert len(recipes) == len({each.name for each in experiments}) == 12 + 8 + 10 + 12


def test_pieces_of_any_length_finish_the_job(tmp_path, monkeypatch):
    settings = narrow_changes("fullres-paper")
    experiments = [
        Experiment("mask", "fullres-paper", ("points", "points-bright"), settings),
        Experiment("centroid", "fullres-paper", ("centroids",), {**settings, "task": "centroid"}),
    ]
    monkeypatch.setitem(PARTS, "backbones", experiments)
    job = reference.Job(
        preset="cpu", out=tmp_path / "out", work=tmp_path, parts=["backbones"], steps=2, frames=1
    )
    # Two steps and the scoring are a piece each.
    assert [len(reference.run_piece(job, minutes=0)) for _ in range(7)] == [2, 2, 1, 1, 1, 0, 0]
    assert {path.stem for path in job.out.iterdir()} == {"mask", "mask-bright", "centroid"}
    run = Run.load(job.out / "mask.json")
    assert run.command == "skysieve reference --preset cpu --parts backbones --steps 2 --frames 1"
    assert run.budget["share"] == 2 * 4 * 64**2 / (25 * 50_000 * 512**2)
    assert not run.matches(Run.load(job.out / "mask-bright.json").digests)
    with pytest.raises(SkySieveError, match=r"mask\.json is from a run of another budget"):
        reference.run_piece(replace(job, steps=3))
    with pytest.raises(SkySieveError, match="no part is named 'all'"):
        reference.run_piece(replace(job, parts=["all"]))


@pytest.mark.full
def test_make_gpu_results_needs_no_fpga_or_astronomy_library(tmp_path):
    absent = ("astropy", "brevitas", "finn", "qonnx", "sep", "imagecodecs")
    (tmp_path / "python").write_text(
        f"#!{sys.executable}\nimport runpy, sys\nsys.modules.update(dict.fromkeys({absent}))\n"
        "del sys.argv[1:3]\nrunpy.run_module('skysieve')\n"
    )
    (tmp_path / "python").chmod(0o755)
    options = "--device cpu --preset cpu --parts bright-star --steps 2 --frames 1"
    options += f" --out {tmp_path}/out --work {tmp_path}"
    command = ["make", "gpu-results", f"BIN={tmp_path}", "NWPU=", f"OPTIONS={options}"]
    subprocess.run(command, cwd=Path(skysieve.__file__).parent, check=True)
    assert len(list((tmp_path / "out").iterdir())) == 16


@given(st.lists(st.lists(st.tuples(st.integers(0, 10**6), st.booleans()), max_size=4), max_size=3))
def test_results_come_back_as_they_were_saved(tmp_path_factory, frames):
    def detection(number, has_ends):
        return Detection("ship", number / 100, 1.5, 0.12345, *[0.0, 1.0, 2.0, 3.0] * has_ends)

    found = [Detections(detection(*each) for each in frame) for frame in frames]
    run, path = (
        made_up_run(detections=found, digests=[[1.0] * 4] * len(found)),
        tmp_path_factory.getbasetemp() / "run",
    )
    run.save(path)
    assert Run.load(path) == run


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
