import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from skysieve.cli.main import main
from support.cameras import TAN, rows, stamped
from support.frames import sky_with
from support.streams import STREAM


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fits.writeto("a.fits", sky_with([(100, 30)], snr=30), stamped(**TAN))


def test_rows_go_to_standard_output_and_the_engine_is_named(capsys):
    assert main(["detect", "a.fits"]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("file,frame,kind,x,y,score,x1,y1,x2,y2,") and "\na.fits,0,point," in out
    assert [(round(float(row["x"])), round(float(row["y"]))) for row in rows(out)] == [(100, 30)]
    assert "fullres-lite and s3od-streaks on the cpu engine" in err


def test_the_script_prints_the_same_rows_without_torch_or_finn(capsys):
    main(["detect", "a.fits"])
    script = subprocess.run([sys.executable, "-X", "importtime", STREAM, "."], capture_output=True, text=True)
    assert (script.returncode, script.stdout) == (0, capsys.readouterr().out)
    imported = {line.split("|")[-1].strip() for line in script.stderr.splitlines()}
    assert "onnxruntime" in imported and not imported & {"torch", "finn", "brevitas", "onnx"}


def test_each_bad_file_gets_one_line_and_the_rest_are_done(capsys):
    Path("cut.fits").write_bytes(Path("a.fits").read_bytes()[:9000])
    Path("words.png").write_text("hello")
    assert main(["detect", "gone.fits", "cut.fits", "a.fits", "words.png"]) == 1
    out, err = capsys.readouterr()
    assert [row["file"] for row in rows(out)] == ["a.fits"]
    assert [line.split(" (")[0] for line in err.splitlines()[1:-1] if "a.fits" not in line] == [
        "skysieve: gone.fits: No such file or directory",
        "skysieve: cut.fits: cut off or damaged",
        "skysieve: words.png: not a FITS, TIFF, PNG, JPEG or SER image",
    ]


def test_an_existing_table_is_kept_unless_overwriting_is_asked_for(capsys):
    Path("night.csv").write_text("precious")
    assert main(["detect", "a.fits", "--out", "night.csv"]) == 1
    assert "night.csv: already exists; pass --overwrite" in capsys.readouterr().err
    assert main(["detect", "a.fits", "--out", "night.csv", "--overwrite", "--model", "typo"]) == 1
    assert main(["detect", "typo.fits", "--out", "night.csv", "--overwrite"]) == 1
    assert Path("night.csv").read_text() == "precious"
    assert main(["detect", "a.fits", "--out", "night.csv", "--overwrite"]) == 0
    assert len(rows(Path("night.csv").read_text())) == 1


def test_a_frame_is_never_taken_for_the_table(capsys):
    assert main(["detect", "a.fits", "--out", "a.fits", "--overwrite"]) == 1
    assert "should end in .csv" in capsys.readouterr().err


@pytest.mark.parametrize("name", ['=HYPERLINK("x"),é.fits', "@x.fits", "two\nlines.fits", "#1\r.fits"])
def test_a_file_name_stays_text_and_still_names_the_file(capsys, name):
    Path("a.fits").rename(name)
    main(["detect", "."])
    (row,) = rows(capsys.readouterr().out)
    assert row["file"][0] not in "=+-@#" and Path(row["file"]).samefile(name)


def test_previews_ring_each_object_and_do_not_replace_each_other():
    Path("b").mkdir()
    fits.writeto("b/a.fits", sky_with([(20, 60)], snr=30))
    assert main(["detect", "a.fits", "b", "--preview", "marked"]) == 0
    for name, centre in (("a-0.png", (30, 100)), ("a-0(2).png", (60, 20))):
        picture = np.asarray(Image.open(Path("marked", name)))
        assert np.argwhere(picture[..., 0] != picture[..., 1]).mean(axis=0) == pytest.approx(centre)
