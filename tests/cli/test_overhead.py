"""Overhead images as they are distributed: deep, with flags and bands, turned, and at any scale."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skysieve.cli.main import main
from skysieve.host.imaging.rgb import resample, to_rgb
from skysieve.host.io import read_frames
from skysieve.scenes.overhead.sets import read_box_set, read_rgb
from support.cameras import rows
from support.overhead import write_coco

NO_DATA, METADATA = 42113, 42112


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tanks(scale=0.25):
    """Six bright discs with shadows, on rough ground."""
    rng, (y, x) = np.random.default_rng(1), np.indices((512, 512))
    ground = rng.normal(100, 6, (32, 32)).repeat(16, 0).repeat(16, 1) + rng.normal(0, 8, (512, 512))
    for left, top in np.ndindex(3, 2):
        for shift, level in ((7, 40), (0, 210)):
            ground[np.hypot(x - 170 - 85 * left - shift, y - 210 - 85 * top - shift) < 27] = level
    return resample(to_rgb(ground.round().astype(np.uint8)), scale)


def kinds(capsys, *arguments):
    assert main(["detect", *arguments, "--model", "s3od"]) == 0
    out, err = capsys.readouterr()
    return [(row["frame"], row["kind"]) for row in rows(out)], err


SIX = [("0", "storage-tank")] * 6


@pytest.mark.parametrize(
    ("gain", "rows_set", "value", "declared"),
    [
        (8, 1, 6000, False),
        (8, 6, 12000, False),
        (19, 30, 65535, False),
        (8, 30, 5000, True),
        (8, 30, 0, True),
    ],
)
def test_glints_clouds_and_missing_data_do_not_darken_the_ground(capsys, gain, rows_set, value, declared):
    image = tanks()[..., 0].astype(np.uint16) * gain
    image[:rows_set, : 1 if rows_set == 1 else None] = value
    tifffile.imwrite("a.tif", image, extratags=[(NO_DATA, "s", 0, str(value))] * declared)
    assert kinds(capsys, "a.tif")[0] == SIX
    assert np.isnan(next(read_frames(Path("a.tif"))).image[0, 0]) == declared


@pytest.mark.parametrize("layout", ["separate", "contig"])
@pytest.mark.parametrize("bands", [3, 4, 8])
def test_bands_are_one_frame(capsys, layout, bands):
    image = np.stack([tanks()[..., 0].astype(np.uint16) * 8] * bands, 0 if layout == "separate" else 2)
    tifffile.imwrite("a.tif", image, photometric="minisblack", planarconfig=layout)
    assert kinds(capsys, "a.tif")[0] == SIX


def test_bands_that_are_named_give_the_colours():
    names = {4: "Red", 2: "Green", 1: "Blue", 0: "Coastal"}
    items = "".join(
        f'<Item name="DESCRIPTION" sample="{n}" role="description">{name}</Item>' for n, name in names.items()
    )
    image, tags = np.ones((4, 4, 8), np.uint8) * np.arange(8, dtype=np.uint8), [(METADATA, "s", 0, items)]
    tifffile.imwrite("a.tif", image, photometric="minisblack", planarconfig="contig", extratags=tags)
    assert next(read_frames(Path("a.tif"))).image[0, 0].tolist() == [4, 2, 1]


@pytest.mark.parametrize(("size", "chosen"), [(1, "0.25"), (0.25, "1")])
def test_the_shipped_model_finds_its_own_scale_and_says_which(capsys, size, chosen):
    Image.fromarray(tanks(size)).save("a.png")
    found, err = kinds(capsys, "a.png")
    assert found == SIX and f"searched at scale {chosen}," in err
    assert "searched at" not in kinds(capsys, "a.png", "--scale", chosen)[1]


def test_a_coco_picture_that_exif_turns_is_refused(capsys):
    write_coco(Path("test.json"), Path(), [(tanks(), [(36, 46, 50, 60, 0)])], ["storage-tank"])
    Path("test.json").write_text(Path("test.json").read_text().replace(".png", ".jpg"))
    exif = Image.Exif()
    exif[0x112] = 3
    Image.fromarray(tanks()).save("0.jpg", exif=exif)
    assert main(["evaluate", "test.json", "--model", "s3od"]) == 1
    assert "0.jpg: its EXIF tag turns it" in capsys.readouterr().err


@pytest.mark.parametrize("size", [1, 0.5, 0.25])
def test_choosing_the_scale_costs_little_on_real_images(exams, capsys, size):
    images = read_box_set(exams / "nwpu-vhr10", training=False).images
    classes = ("airplane", "ship", "storage-tank")
    scenes = [
        (resample(read_rgb(image), size), np.column_stack([(boxes.edges + 0.5) * size, boxes.kinds]).tolist())
        for image, boxes in ((image, image.boxes(classes)) for image in images)
    ]
    write_coco(Path("test.json"), Path(), scenes, classes)
    scores = []
    for options in ([], ["--scale", str(0.25 / size)]):
        assert main(["evaluate", "test.json", "--model", "s3od", *options]) == 0
        scores.append(json.loads(capsys.readouterr().out)["map"])
    print("mAP", size, scores)
    assert scores[0] > scores[1] - 0.03
