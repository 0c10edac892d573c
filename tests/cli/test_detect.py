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
from support.star_fields import Field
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
    assert "fullres-s3od on the cpu engine" in err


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
        "skysieve: words.png: not a FITS, TIFF, PNG, JPEG, SER or video file",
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


def test_a_preview_in_the_input_folder_is_no_frame_and_replaces_none(capsys):
    assert (
        main(["detect", ".", "--preview", "."]) == main(["detect", ".", "--preview", ".", "--overwrite"]) == 0
    )
    assert capsys.readouterr().err.count("frames: 1,") == 2
    Image.fromarray(sky_with()).save("a-0.png")
    precious = Path("a-0.png").read_bytes()
    assert main(["detect", ".", "--preview", ".", "--overwrite"]) == 1
    assert "a preview would replace this frame" in capsys.readouterr().err
    assert Path("a-0.png").read_bytes() == precious


@pytest.mark.parametrize("command", ["detect", "stream"])
def test_pictures_of_unread_types_are_named_and_counted(capsys, command):
    for name in ("b.xisf", "notes.txt", "a.wcs.log", "c.fits.xz", *(f"{number}.CR2" for number in range(30))):
        Path(name).write_text("?")
    Image.fromarray((sky_with([(50, 30)], snr=30) // 8).astype(np.uint8)).save("d.bmp")
    assert main([command, "."]) == 0
    out, err = capsys.readouterr()
    assert {row["file"] for row in rows(out)} == {"a.fits", "d.bmp"}
    assert "b.xisf: not searched" in err and "c.fits.xz: not searched" in err and "notes" not in err
    assert err.count(".CR2") == 20 and "files of unread types: 32" in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("length", "options", "words"),
    [
        (30, [], "detections: 0, seconds"),
        (0, [], "detections: 0, frames not searched for points (the stars are points): 1, seconds"),
        (30, ["--model", "s3od-streaks"], "frames not searched for points (no model for them ran): 1"),
    ],
)
def test_the_last_line_tells_an_empty_sky_from_one_that_was_not_searched(capsys, length, options, words):
    fits.writeto("b.fits", Field(3).stars(40, length).pixels())
    assert main(["detect", "b.fits", *options]) == 0
    assert words in capsys.readouterr().err.splitlines()[-1]
