from skysieve import Detector
from skysieve.cli.main import main
from skysieve.host.inference.bundle import Bundle
from support.frames import sky_with
from support.recipes import write_recipe


def test_a_recipe_becomes_a_bundle_that_finds_a_point(tmp_path, capsys):
    options = ["--model", str(write_recipe(tmp_path)), "--out", str(tmp_path), "--device", "cpu"]
    assert main(["quantize", *options]) == 1
    assert "run `skysieve train" in capsys.readouterr().err

    assert main(["train", *options]) == 0
    assert main(["quantize", *options]) == 0
    bundle = Bundle.load(capsys.readouterr().out.split()[-1])
    assert bundle.card["validation"]["paper"]["ap"] > 0.3
    assert bundle.card["training"]["quantize"]["devices"] == ["CPU"]
    with Detector(bundle, threshold=0.02) as detector:
        best = detector.detect(sky_with([(90, 40)], snr=8))[0]
    assert abs(best.x - 90) < 1.5 and abs(best.y - 40) < 1.5

    assert main(["quantize", *options]) == 0
    assert Bundle.load(tmp_path / "tiny.sieve") == bundle
