import json
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from scipy.stats import poisson
from skysieve.cli.main import main
from skysieve.scenes.labelled import read_set
from skysieve.scenes.scoring import match
from support.cameras import rows
from support.frames import sky_with


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(capsys, *arguments):
    capsys.readouterr()
    assert main(["evaluate", *arguments]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("model", ["fullres-lite", "fullres"])
def test_a_shipped_model_scores_well_on_a_simulated_set(capsys, model):
    assert main(["simulate", "--out", "set", "--count", "8", "--seed", "5"]) == 0
    result = figures(capsys, "set", "--model", model)
    assert (result["frames"], result["engine"]) == (8, "cpu")
    assert result["ap"] > 0.75 and result["median_error_px_snr_5_up"] < 0.35


def test_simulating_again_keeps_the_first_set(capsys):
    main(["simulate", "--out", "set", "--width", "64", "--height", "32"])
    assert main(["simulate", "--out", "set"]) == 1
    assert "already exists" in capsys.readouterr().err
    assert fits.getdata("set/0000.fits").shape == (32, 64)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_of_real_frames_may_lie_in_the_folder_above(capsys, encoding):
    Path("night").mkdir()
    fits.writeto("night/é.fits", sky_with([(20, 20), (60, 60), (100, 40)], snr=30))
    points = [{"x": 20, "y": 20}, {"x": 60, "y": 60, "visible": False}, {"x": 20, "y": 80, "visible": True}]
    entries = [{"file": "night/é.fits", "points": points}, {"file": "other/gone.fits"}]
    Path("labels.json").write_text(json.dumps(entries, ensure_ascii=False), encoding)
    result = figures(capsys, "night")
    assert (result["targets"], result["recall_at_threshold"]) == (2, 0.5)
    assert result["false_alarms_per_frame_at_threshold"] == 1


def test_a_target_too_long_to_be_a_point_does_not_count(capsys):
    targets = [{"x1": x, "y1": x, "x2": x2, "y2": x, "peak_snr": 30} for x, x2 in ((20, 20), (60, 70))]
    for seed in range(20):
        fits.writeto(f"{seed}.fits", sky_with([(20, 20), (60, 60)], snr=30, seed=seed))
    Path("truth.json").write_text(
        json.dumps([{"file": f"{seed}.fits", "targets": targets} for seed in range(20)])
    )
    result = figures(capsys, ".", "--model", "fullres-lite")
    assert (result["targets"], result["ap"]) == (20, 1)
    # The twenty frames have under 512² pixels, in which the default threshold allows one false alarm.
    assert result["false_alarms_per_frame_at_threshold"] * 20 <= poisson.ppf(0.99, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "not a list of labelled frames"),
        ('[{"file": "a.fits", "targets": [{"x1": 1}]}]', "lacks the key 'y1'"),
        ('[{"file": "a.fits", "Targets": []}]', "should be 'targets'"),
        ('[{"file": "a.fits", "points": [{"x": 1, "y": null}]}]', "missing value"),
        ('[{"file": "gone.fits"}]', "gone.fits: No such file"),
    ],
)
def test_bad_labels_are_named(capsys, text, message):
    Path("truth.json").write_text(text)
    assert main(["evaluate", "truth.json"]) == 1
    assert message in capsys.readouterr().err


def test_with_no_model_it_scores_detects_rows_on_all_targets(capsys):
    assert main(["simulate", "--out", "set", "--count", "3", "--task", "streaks", "--seed", "5"]) == 0
    labelled = read_set(Path("set"))

    def matches(*options):
        capsys.readouterr()
        assert main(["detect", "set", *options]) == 0
        table = rows(capsys.readouterr().out)
        found = (
            [
                [float(row[key] or "nan") for key in ("x", "y", "score", "x1", "y1", "x2", "y2")]
                for row in table
                if Path(row["file"]).name == frame.path.name
            ]
            for frame in labelled
        )
        return match((np.array(some), frame.targets) for some, frame in zip(found, labelled, strict=True))

    result = figures(capsys, "set")
    assert result["model"] == "fullres-s3od" and result["ap"] > 0.5
    assert result["ap"] == pytest.approx(matches("--threshold", "0.02").average_precision(), abs=1e-5)
    assert result["recall_at_threshold"] == matches().recall(0)
