"""Linking, darks, and runs on several processes or a cluster."""

import socket
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from distributed import LocalCluster
from skysieve.cli.main import main
from skysieve.host.run import parallel, plan
from support.cameras import NIGHT, TAN, rows, ser_bytes, stamped
from support.frames import sky_with
from support.streams import POINTS


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night").mkdir()


def moving(step, row=30):
    return sky_with([(20 + 9 * step, row + 2 * step)], snr=20, seed=step + row)


def tracks(capsys, *paths):
    assert main(["detect", *paths, "--link", *POINTS]) == 0
    return [
        (Path(row["file"]).stem, int(row["frame"]), row["track"]) for row in rows(capsys.readouterr().out)
    ]


def write_extensions(path, images, header=None, own=lambda _: None):
    extensions = (fits.ImageHDU(image, own(index)) for index, image in enumerate(images))
    fits.HDUList([fits.PrimaryHDU(header=header), *extensions]).writeto(path)


def test_frames_are_linked_in_time_order_and_each_camera_apart(capsys):
    for step, name in enumerate("cadb"):
        fits.writeto(f"night/{name}.fits", moving(step), stamped(10 * step, INSTRUME="east"))
        fits.writeto(f"night/{name}2.fits", moving(step, 60), stamped(10 * step + 5, INSTRUME="west"))
    east, west = ([(name + camera, 0, track) for name in "cadb"] for camera, track in (("", "1"), ("2", "2")))
    assert tracks(capsys, "night") == east + west


@pytest.mark.parametrize("header", [stamped(), None])
def test_the_extensions_of_one_exposure_are_not_a_sequence(capsys, header):
    write_extensions("night/a.fits", map(moving, range(5)), header)
    assert tracks(capsys, "night") == [("a", index, "") for index in range(5)]


def test_each_sensor_of_a_mosaic_is_linked_over_its_exposures(capsys):
    for step in range(3):
        write_extensions(f"night/{step}.fits", [moving(step), moving(step, 60)], stamped(10 * step))
    assert tracks(capsys, "night") == [
        (str(step), sensor, str(sensor + 1)) for step in range(3) for sensor in (0, 1)
    ]


def test_extensions_with_their_own_times_are_a_sequence_in_any_order(capsys):
    steps = [2, 0, 3, 1]
    write_extensions("night/a.fits", map(moving, steps), own=lambda index: stamped(10 * steps[index]))
    assert tracks(capsys, "night") == [("a", index, "1") for index in (1, 3, 0, 2)]


def test_stacks_with_no_times_are_separate_sequences(capsys):
    fits.writeto("night/a.fits", np.array([moving(step) for step in range(4)]))
    fits.writeto("night/b.fits", np.array([moving(step) for step in range(4, 8)]))
    assert tracks(capsys, "night") == [
        (name, index, track) for name, track in ("a1", "b2") for index in range(4)
    ]


def test_a_dark_hides_hot_pixels_and_must_fit_the_frame(capsys):
    clean, hot = sky_with([(20, 30)], snr=30), np.zeros((96, 128), np.uint16)
    hot[30, 22] = 1000
    fits.writeto("dark.fits", np.array([sky_with(seed=seed) + hot for seed in (1, 2)]))
    for name, image in (("0", clean[:50]), ("clean", clean), ("hot", clean + hot)):
        fits.writeto(f"night/{name}.fits", image)
    assert main(["detect", "night", "--dark", "dark.fits", *POINTS]) == 1
    out, err = capsys.readouterr()
    assert [float(row["flux"]) for row in rows(out)] == pytest.approx([1885] * 2, rel=0.15)
    assert "night/0.fits: it is 128x50, but the dark frame is 128x96" in err


@pytest.fixture
def archive(monkeypatch):
    """With a video that is shared out in parts, a cube that is cut off, and a file that is no image."""
    monkeypatch.setattr(plan, "PART_PIXELS", 2 * 128 * 96)
    for step, name in enumerate("cadbe"):
        fits.writeto(f"night/{name}.fits", moving(step), stamped(10 * step, **TAN))
    images = np.array([moving(step, 50) for step in range(9)])
    Path("night/video.ser").write_bytes(
        ser_bytes(images, [NIGHT + timedelta(seconds=step) for step in range(9)])
    )
    fits.writeto("night/cube.fits", images)
    Path("night/cube.fits").write_bytes(Path("night/cube.fits").read_bytes()[:90_000])
    Path("night/bad.png").write_text("words")


def outcome(capsys, name, *arguments):
    status = main(["detect", "night", "--preview", name, *POINTS, *arguments])
    out, err = capsys.readouterr()
    pictures = {path.name: path.read_bytes() for path in Path(name).iterdir()}
    assert len(rows(out)) == len(pictures) == 17
    return status, out, pictures, sorted(line for line in err.splitlines() if line.startswith("skysieve:"))


def test_processes_give_the_serial_runs_rows_pictures_and_messages(archive, capsys):
    assert outcome(capsys, "shared", "--jobs", "2", "--link") == outcome(capsys, "serial", "--link")


def test_a_cluster_does_too(archive, capsys):
    settings = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
    }
    with LocalCluster(n_workers=2, threads_per_worker=2, **settings) as cluster:
        for name, link in (("plain", []), ("linked", ["--link"])):
            shared = outcome(capsys, name, "--scheduler", cluster.scheduler_address, *link)
            assert shared == outcome(capsys, f"serial {name}", *link)
        assert main(["detect", "night", "--scheduler", cluster.scheduler_address, "--model", "typo"]) == 1
    assert "typo" in capsys.readouterr().err


def test_a_scheduler_that_is_not_there_is_named(capsys, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert main(["detect", "night", "--scheduler", address]) == 1
    assert f"cannot reach a Dask scheduler at {address}" in capsys.readouterr().err


def test_processes_cannot_share_the_fpga(capsys):
    assert main(["detect", "night", "--jobs", "2", "--engine", "fpga"]) == 1
    assert "only one process can use the FPGA" in capsys.readouterr().err


def test_sequences_in_several_processes_number_their_tracks_as_a_serial_run_does(capsys):
    for step in range(12):
        header = stamped(10 * step, INSTRUME="AB"[step % 2], OBJECT=f"target {step // 6}")
        fits.writeto(f"night/{step}.fits", moving(step % 6), header)
    shared = tracks(capsys, "night", "--jobs", "2")
    assert shared == tracks(capsys, "night") and "".join(track for *_, track in shared) == "111222333444"
