import json

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from skysieve.host.errors import SkySieveError
from skysieve.host.io import read_frames, read_headers
from skysieve.host.io.folders import image_files
from skysieve.host.run.plan import Part, frames_of, list_files
from support.cameras import ser_bytes
from support.frames import sky_with

FRAME = sky_with([(40, 30)])
COLOUR = np.dstack([FRAME] * 3)

WRITERS = {
    "plain.fits": lambda path: fits.writeto(path, FRAME),
    "float.fit": lambda path: fits.writeto(path, FRAME.astype(np.float32)),
    "zipped.fits.gz": lambda path: fits.writeto(path, FRAME),
    "rice.fits.fz": lambda path: fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(FRAME)]).writeto(path),
    "planes.fits": lambda path: fits.HDUList(
        [
            fits.PrimaryHDU(FRAME),
            fits.ImageHDU(FRAME * 0, name="MASK"),
            fits.ImageHDU(FRAME, name="CCD1_VARIANCE"),
        ]
    ).writeto(path),
    "zipped.fits.bz2": lambda path: fits.writeto(path, FRAME),
    "colour.fits": lambda path: fits.writeto(path, np.stack([FRAME] * 3), fits.Header({"COLORTYP": "RGB"})),
    "maxim.fits": lambda path: fits.writeto(
        path, np.stack([FRAME] * 3), fits.Header({"SWCREATE": "MaxIm DL 6"})
    ),
    "interleaved.fits": lambda path: fits.writeto(path, COLOUR),
    "one_plane.fits": lambda path: fits.writeto(path, FRAME[None, None]),
    **{
        f"order{order}flag{flag}.ser": lambda path, order=order, flag=flag: path.write_bytes(
            ser_bytes([FRAME], order=order, flag=flag)
        )
        for order in "<>"
        for flag in (0, 1)
    },
    "colour.ser": lambda path: path.write_bytes(ser_bytes([COLOUR], colour=100)),
    "grey.png": lambda path: Image.fromarray(FRAME).save(path),
    "colour.png": lambda path: path.write_bytes(imagecodecs.png_encode(COLOUR)),
    "misnamed.fits": lambda path: Image.fromarray(FRAME).save(path, "PNG"),
    "lzw.tif": lambda path: tifffile.imwrite(path, FRAME, compression="lzw"),
    "big_endian.TIF": lambda path: tifffile.imwrite(path, FRAME, byteorder=">"),
    "inverted.tif": lambda path: tifffile.imwrite(path, ~FRAME, photometric="miniswhite"),
    **{name: lambda path: Image.fromarray(FRAME).save(path) for name in ("grey.pgm", "grey.jp2")},
    "colour.ppm": lambda path: path.write_bytes(
        b"P6 %d %d 65535 " % FRAME.shape[::-1] + COLOUR.astype(">u2").tobytes()
    ),
    "planar.tiff": lambda path: tifffile.imwrite(
        path, COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    ),
}
STACK = np.stack([FRAME + index for index in range(5)])
STACK_WRITERS = {
    "cube.fits": lambda path: fits.writeto(path, STACK),
    "extensions.fits": lambda path: fits.HDUList([fits.PrimaryHDU(), *map(fits.ImageHDU, STACK)]).writeto(
        path
    ),
    "packed_cube.fits": lambda path: fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(STACK)]).writeto(
        path
    ),
    "animated.png": lambda path: path.write_bytes(imagecodecs.apng_encode(STACK)),
    "video.ser": lambda path: path.write_bytes(ser_bytes(STACK)),
    "pages.tif": lambda path: tifffile.imwrite(path, STACK),
}


def written(folder, name):
    (WRITERS | STACK_WRITERS)[name](folder / name)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_pixels(tmp_path, name):
    (frame,) = read_frames(written(tmp_path, name))
    assert np.array_equal(frame.pixels - frame.pixels.min(), FRAME - FRAME.min())


@pytest.mark.parametrize("name", STACK_WRITERS)
def test_a_stack_gives_numbered_frames(tmp_path, name):
    frames = list(read_frames(written(tmp_path, name)))
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4]
    assert np.array_equal([frame.pixels for frame in frames], STACK)
    assert [(frame.index, frame.pixels[0, 0]) for frame in read_frames(tmp_path / name, 2, 4)] == [
        (index, STACK[index, 0, 0]) for index in (2, 3)
    ]


def test_three_planes_are_frames_unless_the_header_says_colour(tmp_path):
    fits.writeto(tmp_path / "a.fits", STACK[:3], fits.Header({"EXTNAME": "VARUNA"}))
    assert [header.plane for header in read_headers(tmp_path / "a.fits")] == [0, 1, 2]


def test_ser_keeps_bytes_and_puts_red_first(tmp_path):
    image = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    (tmp_path / "a.ser").write_bytes(ser_bytes([image[..., ::-1]], colour=101))
    (frame,) = read_frames(tmp_path / "a.ser")
    assert np.array_equal(frame.image, image) and frame.header.cards["INSTRUME"].text == "ASI174"


def test_a_recording_that_was_never_closed_gives_its_whole_frames(tmp_path):
    (tmp_path / "a.ser").write_bytes(ser_bytes(STACK, count=0)[:-100])
    assert np.array_equal([frame.image for frame in read_frames(tmp_path / "a.ser")], STACK[:4])


def test_subfolders_are_read_only_if_asked_for(tmp_path):
    for name in ("n10/a.fits", "n9/b.fits", ".hidden/c.fits"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert image_files(tmp_path, recursive=True) == [tmp_path / "n9/b.fits", tmp_path / "n10/a.fits"]
    with pytest.raises(SkySieveError, match="--recursive looks in its subfolders"):
        image_files(tmp_path)


@pytest.mark.parametrize("name", [name for name in WRITERS | STACK_WRITERS if name != "planes.fits"])
@pytest.mark.parametrize("share", [0.003, 0.225, 0.5, 0.85])
def test_a_cut_off_file_is_named_in_one_line(tmp_path, name, share):
    path = written(tmp_path, name)
    content = path.read_bytes()
    path.write_bytes(content[: max(int(len(content) * share), 9)])
    with pytest.raises(SkySieveError, match=rf"\A{path}: (cut off or damaged|it holds no image).*\Z"):
        list(read_frames(path))


def test_a_fits_file_without_its_last_padding_is_whole(tmp_path):
    path = written(tmp_path, "plain.fits")
    path.write_bytes(path.read_bytes()[: 2880 + FRAME.nbytes])
    assert np.array_equal(next(read_frames(path)).pixels, FRAME)


def test_a_header_that_claims_too_much_is_refused_unread(tmp_path):
    header = fits.PrimaryHDU(FRAME).header
    header.update(NAXIS1=10**5, NAXIS2=10**5)
    header.tofile(tmp_path / "huge.fits")
    with pytest.raises(SkySieveError, match="not 100000x100000"):
        list(read_frames(tmp_path / "huge.fits"))


def test_bad_files_are_reported_and_the_rest_are_read_in_natural_order(tmp_path):
    for name in ("f10.fits", "f9.fits"):
        fits.writeto(tmp_path / name, FRAME)
    fits.PrimaryHDU().writeto(tmp_path / "header.fits")
    for name, text in {"a.png": "words", "b.tif": "", "notes.txt": "x", "._f9.fits": "x"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "empty").mkdir()
    errors = []
    files = list_files(
        [tmp_path / "empty", tmp_path / "gone.fits", tmp_path],
        errors.append,
        errors.append,
        recursive=False,
    )
    frames = [frame for path in files for frame in frames_of([Part(path)], errors.append)]
    assert [frame.path.name for frame in frames] == ["f9.fits", "f10.fits"]
    assert [str(error).removeprefix(f"{tmp_path}/") for error in errors] == [
        "empty: the folder holds no FITS, TIFF, PNG, JPEG, SER or video file",
        "gone.fits: No such file or directory",
        "a.png: not a FITS, TIFF, PNG, JPEG, SER or video file",
        "b.tif: the file is empty",
        "header.fits: it holds no image",
    ]


def test_files_from_real_cameras_open(exams):
    for entry in json.loads((exams / "formats" / "expected.json").read_text()):
        frames = list(read_frames(exams / "formats" / entry["file"]))
        assert (len(frames), list(frames[0].pixels.shape)) == (entry["frames"], entry["shape"][:2]), entry[
            "file"
        ]
