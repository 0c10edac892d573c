import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import skysieve
from skysieve.cli.main import main
from skysieve.host.errors import SkySieveError
from skysieve.models.recipe import load_recipe
from skysieve.scenes.evaluation import match_frames
from skysieve.scenes.report_sets import SETS
from skysieve.workflows import reference
from skysieve.workflows.experiments import PARTS, Experiment
from skysieve.workflows.results import SUFFIX, Run
from support.backbones import narrow_changes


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
    assert {path.name.removesuffix(SUFFIX) for path in job.out.iterdir()} == {
        "mask",
        "mask-bright",
        "centroid",
    }
    run = Run.load(job.out / "mask.json.bz2")
    assert run.command == "skysieve reference --preset cpu --parts backbones --steps 2 --frames 1"
    assert run.budget["share"] == 2 * 4 * 64**2 / (25 * 50_000 * 512**2)
    assert not run.matches(Run.load(job.out / "mask-bright.json.bz2").digests)
    with pytest.raises(SkySieveError, match=r"mask\.json\.bz2 is from a run of another budget"):
        reference.run_piece(replace(job, steps=3))
    with pytest.raises(SkySieveError, match="no part is named 'all'"):
        reference.run_piece(replace(job, parts=["all"]))


def test_each_point_of_a_curve_is_a_whole_run_of_its_own(tmp_path, monkeypatch):
    mask = Experiment("mask", "fullres-paper", ("points",), narrow_changes("fullres-paper"), has_curve=True)
    monkeypatch.setitem(PARTS, "backbones", [mask])

    def run(steps):
        folder = tmp_path / str(steps)
        job = reference.Job(
            preset="cpu", out=folder / "out", work=folder, parts=["backbones"], steps=steps, frames=1
        )
        assert reference.run_piece(job) == []
        (path,) = job.out.iterdir()
        return Run.load(path)

    whole, quarter = run(64), run(16)
    assert [steps for steps, _ in whole.curve] == [1, 4, 16, 64] and quarter.curve == whole.curve[:3]
    ap = match_frames(whole.detections, [SETS["points"].scenes(1)[0].targets], "points").average_precision()
    assert whole.curve[-1][1] == pytest.approx(ap, abs=0.001) and ap > whole.curve[0][1]


def test_two_jobs_finish_the_sound_runs_and_name_a_failed_one_at_once(tmp_path, monkeypatch, caplog, capsys):
    settings = narrow_changes("fullres-paper")
    experiments = [Experiment(name, "fullres-paper", ("points",), settings) for name in ("a", "damaged", "b")]
    monkeypatch.setitem(PARTS, "backbones", experiments)
    (tmp_path / "damaged.float.safetensors").write_text("not tensors")
    out, was_b_done = tmp_path / "out", []
    # A handler's filter is called at the moment of logging.
    filters = [lambda record: was_b_done.append((out / "b.json.bz2").exists()) or True]
    monkeypatch.setattr(caplog.handler, "filters", filters)
    command = ["reference", "--preset=cpu", "--parts=backbones", "--steps=2", "--frames=1", "--device=cpu"]
    command += [f"--out={out}", f"--work={tmp_path}"]
    assert main([*command, "--jobs=2"]) == 1
    assert "The run damaged failed" in caplog.text and was_b_done == [False]
    assert "damaged.float.safetensors: not a readable checkpoint" in capsys.readouterr().err
    assert sorted(path.name for path in out.iterdir()) == ["a.json.bz2", "b.json.bz2"]
    (tmp_path / "damaged.float.safetensors").unlink()
    assert main(command) == 0 and "All runs are done" in capsys.readouterr().err
    pooled, alone = (Run.load(out / f"{name}.json.bz2") for name in ("a", "damaged"))
    assert pooled.detections == alone.detections


@pytest.mark.full
def test_make_gpu_results_needs_no_fpga_or_astronomy_library(tmp_path):
    absent = ("astropy", "brevitas", "finn", "qonnx", "sep", "imagecodecs")
    (tmp_path / "python").write_text(
        f"#!{sys.executable}\nimport runpy, sys\nsys.modules.update(dict.fromkeys({absent}))\n"
        "if __name__ == '__main__':\n    del sys.argv[1:3]\n    runpy.run_module('skysieve')\n"
    )
    (tmp_path / "python").chmod(0o755)
    options = "--device cpu --preset cpu --parts bright-star --steps 2 --frames 1"
    options += f" --out {tmp_path}/out --work {tmp_path}"
    command = ["make", "gpu-results", f"BIN={tmp_path}", "NWPU=", f"OPTIONS={options}"]
    subprocess.run(command, cwd=Path(skysieve.__file__).parent, check=True)
    assert len(list((tmp_path / "out").iterdir())) == 16
