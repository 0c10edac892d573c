"""Retraining on a camera's own frames."""

import json
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from skysieve.cli.main import main
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle
from skysieve.models.recipe import load_recipe
from skysieve.scenes.injection import inject
from skysieve.scenes.labelled import read_set
from skysieve.scenes.own_tiles import OwnTiles
from skysieve.scenes.simulator import Scene
from support.frames import sky_with

NO_TARGETS = np.zeros((0, 5))


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    """A camera with a blemish that the shipped model takes for a satellite."""
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    for number in range(6):
        frame = sky_with(shape=(500, 600), seed=number)
        for top in range(20, 480, 40):
            for left in range(20 + number, 580, 40):
                frame[top : top + 2, left : left + 2] += 90
        fits.writeto(f"frames/{number}.fits", frame)


@pytest.mark.parametrize("task", ["points", "streaks"])
@pytest.mark.parametrize("noise", [0.6, 40])
def test_targets_are_where_and_as_bright_as_the_truth_says(task, noise):
    rng = np.random.default_rng(1)
    plain = rng.normal(900, noise, (700, 700)).round().astype(np.uint16)
    plain[:, :100] = 0
    scene = inject(Scene(plain, NO_TARGETS), rng, task=task, fwhm=3, crowding=0.3)
    added = scene.pixels.astype(int) - plain
    x, y = np.rint((scene.targets[:, :2] + scene.targets[:, 2:4]) / 2).astype(int).T
    lit = x > 115
    assert len(x) > 10 and x.min() > 85 and added.min() == 0
    assert np.median((added[y, x] / plain[:, 100:].std() / scene.targets[:, 4])[lit]) == pytest.approx(
        1, abs=0.15
    )


def test_no_frame_is_both_learned_and_validated_on():
    tiles = OwnTiles.read(Path("frames"))
    assert (len(tiles.training), len(tiles.validation)) == (10, 2)
    held = fits.getdata("frames/1.fits")
    assert {tile.pixels.tobytes() for tile in tiles.validation} == {
        held[:, :512].tobytes(),
        held[:, 88:].tobytes(),
    }


def test_what_is_labelled_in_a_frame_does_not_count():
    Path("frames/labels.json").write_text(json.dumps([{"file": "0.fits", "points": [{"x": 20, "y": 21}]}]))
    assert main(["simulate", "--into", "frames", "--out", "set"]) == 0
    (frame,) = read_set(Path("set"))
    assert frame.targets[0].tolist() == [20, 21, 20, 21, 1] and len(frame.targets) > 30


def test_fine_tuning_learns_the_cameras_blemish(capsys):
    Path("mine.toml").write_text(
        'start = "fullres-lite"\n[data]\nown_share = 0.7\nfwhm = 3\nscenes = 32\nvalidation_scenes = 3\n'
        "[train]\nsteps = 120\nrate = 0.003\n[quantize]\nsteps = 60\nrate = 0.001\n"
        "[weights]\nkeep_quantized = 0\n"
    )
    assert main(["simulate", "--into", "frames/1.fits", "--fwhm", "3", "--out", "set"]) == 0
    for command in ("train", "quantize"):
        assert main([command, "--model", "mine.toml", "--data", "frames", "--out", "trained"]) == 0
    capsys.readouterr()
    aps = []
    for model in ("fullres-lite", "trained/mine.sieve"):
        assert main(["evaluate", "set", "--model", model, "--stars", "trails"]) == 0
        aps.append(json.loads(capsys.readouterr().out)["ap"])
    assert aps[1] > max(aps[0] + 0.1, 0.7)
    card = Bundle.load("trained/mine.sieve").card
    assert card["validation"]["own"]["ap"] > 0.7 and "frames" not in json.dumps(card["recipe"])

    Path("frames/5.fits").unlink()
    assert main(["quantize", "--model", "mine.toml", "--data", "frames", "--out", "trained"]) == 1
    assert "not the frames that mine was trained on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --model own-points", "give their folder as --data"),
        ("train --model fullres --data frames", "own-points and own-streaks learn from your frames"),
        ("train --model own-streaks --data frames/0.fits", "two frames or more"),
        ("simulate --into frames --out frames --overwrite", "another folder"),
        ("simulate --into frames/0.fits --out frames", "another folder"),
        ("simulate --into frames --out set --width 64", "takes no --width"),
        ("simulate --into frames --out set --fwhm 40", "from 0.7 to 12"),
    ],
)
def test_a_mistake_is_named(capsys, words, message):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err


def test_a_start_fixes_the_shape():
    assert load_recipe("own-streaks").shape == load_recipe("s3od-streaks").shape
    with pytest.raises(SkySieveError, match="cannot change its shape"):
        load_recipe("own-points", {"shape.block": 1})
    with pytest.raises(SkySieveError, match="no shipped model is named 'xcit'"):
        load_recipe("own-points", {"start": "xcit"})
