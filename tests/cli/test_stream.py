import io
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime, timezone
from pathlib import Path

import ccsds_ndm
import numpy as np
import pytest
from astropy.io import fits
from skysieve.cli.main import main
from skysieve.host.pipeline import Pipeline
from skysieve.host.run import channel
from skysieve.host.run import watching as folder
from skysieve.host.stages import cameras
from support import streams
from support.cameras import NIGHT, TAN, rows, ser_bytes, stamped
from support.frames import sky_with
from support.streams import POINTS, follow, streaming, text_of, wait_for

OUT = ("--out", "out.csv", *POINTS)
RAW = ("--size", "128x96", *POINTS)


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folder, "SETTLE", 0.02)
    Path("night").mkdir()


def image(number):
    return sky_with([(10 + number % 100, 30)], snr=30, seed=number)


def fits_bytes(number, **cards):
    content = io.BytesIO()
    fits.writeto(content, image(number), stamped(10 * number, **cards))
    return content.getvalue()


def shoot(*numbers):
    for number in numbers:
        Path(f"night/{number}.fits").write_bytes(fits_bytes(number))


def written():
    """The number of the image that each row is from."""
    whole_lines = text_of("out.csv").rpartition("\n")[0]
    return [round(float(row["x"])) - 10 for row in rows(whole_lines) if round(float(row["y"])) == 30]


def test_finished_files_give_detects_rows_and_a_later_run_adds_only_what_is_new(capsys):
    shoot(1, 2)
    assert main(["stream", "night", *OUT]) == 0
    assert "--follow waits for more" in capsys.readouterr().err
    shoot(10)
    fits.setval("night/1.fits", "OBSERVER", value="edited since")
    assert main(["stream", "night", *OUT]) == main(["detect", "night", *POINTS]) == 0
    assert text_of("out.csv") == capsys.readouterr().out
    assert main(["stream", "night", *OUT, "--threshold", "0.5"]) == 1
    assert "from a run with other options (--threshold not given)" in capsys.readouterr().err


def test_a_table_that_no_stream_wrote_is_kept(capsys):
    Path("out.csv").write_text("precious")
    assert main(["stream", "night", *OUT]) == 1
    assert "out.csv: already exists" in capsys.readouterr().err and text_of("out.csv") == "precious"


def test_no_half_written_file_is_read_and_none_holds_up_the_rest(capsys):
    def camera():
        cut, sized, held = (Path("night", name) for name in ("cut.fits", "sized.fits", "held.fits"))
        video, stamps = Path("night/video.ser"), [NIGHT] * 2
        cut.write_bytes(fits_bytes(1)[:20000])
        sized.write_bytes(fits_bytes(2)[:20000].ljust(len(fits_bytes(2)), b"\0"))
        video.write_bytes(ser_bytes([image(4), image(5)], count=0))
        with held.open("wb", buffering=0) as file:
            file.write(fits_bytes(99))
            for done, number in enumerate((6, 7), 1):
                shoot(number)
                wait_for(lambda done=done: len(written()) >= done)
            assert written() == [6, 7]
            file.seek(0)
            file.write(fits_bytes(3))
        cut.write_bytes(fits_bytes(1))
        sized.write_bytes(fits_bytes(2))
        video.write_bytes(ser_bytes([image(4), image(5)], stamps))
        wait_for(lambda: len(written()) == 7)

    assert follow(["night", *OUT], camera) == 130
    assert sorted(written()) == [1, 2, 3, 4, 5, 6, 7] and all(
        row["time_utc"] for row in rows(text_of("out.csv"))
    )
    err = capsys.readouterr().err
    assert "damaged" not in err and "backlog: 0, dropped: 0" in err


def test_a_file_that_grows_repeats_nothing_and_one_that_is_replaced_is_new():
    def camera():
        wait_for(written)
        fits.append("night/1.fits", image(2))
        wait_for(lambda: len(written()) >= 2)
        Path("night/1.fits").write_bytes(fits_bytes(3))
        wait_for(lambda: len(written()) >= 3)

    shoot(1)
    follow(["night", "--follow", *OUT], camera)
    assert written() == [1, 2, 3]


def test_a_broken_file_is_named_and_one_deleted_unread_counts_as_dropped(capsys, monkeypatch):
    def camera():
        Path("night/broken.fits").write_text("SIMPLE, but no more")
        Path("night/gone.fits").write_bytes(bytes(9000))
        Path("night/2.part").write_bytes(fits_bytes(2))
        shoot(1)
        wait_for(written)
        Path("night/gone.fits").unlink()
        Path("night/2.part").rename("night/2.fits")
        wait_for(lambda: 2 in written())

    monkeypatch.setattr(folder, "REPORT_AFTER", 0)
    follow(["night", *OUT], camera)
    err = capsys.readouterr().err
    assert err.count("night/broken.fits: cut off or damaged") == 1 and "dropped: 1" in err


def test_it_can_wait_for_a_plate_solver_and_add_to_a_tdm():
    def camera(number):
        shoot(number)
        time.sleep(0.3)
        fits.Header(TAN).tofile(f"night/{number}.wcs")
        wait_for(lambda: text_of("a.tdm").count("DATA_STOP") == number)

    for number in (1, 2):
        follow(
            ["night", "--wcs-wait", "600", "--out", "a.tdm", *POINTS], lambda number=number: camera(number)
        )
    assert len(ccsds_ndm.from_file("a.tdm").body.segments) == 2


def test_linked_frames_are_written_once_the_camera_stops_and_tracks_are_not_reused(monkeypatch):
    monkeypatch.setattr(cameras, "LEAST_WAIT", 0.5)
    monkeypatch.setattr(cameras, "MISSED_FRAMES", 0)
    shoot(0, 5, 10)
    follow(["night", "--follow", "--link", *OUT], lambda: wait_for(lambda: len(written()) == 3))
    shoot(50, 55, 60)
    follow(["night", "--link", *OUT], lambda: wait_for(lambda: len(written()) == 6))
    assert [row["track"] for row in rows(text_of("out.csv"))] == list("111222")


def test_kills_and_restarts_neither_lose_nor_repeat_a_row():
    shoot(*range(50))
    Path("night/video.ser").write_bytes(ser_bytes([image(number) for number in range(50, 99)]))
    for least, end in ((1, signal.SIGKILL), (52, signal.SIGKILL), (100, signal.SIGTERM)):
        with streaming("night", "--follow", *OUT, "--preview", "marked") as process:
            if least == 100:
                shoot(99)
            wait_for(lambda least=least: len(written()) >= least)
            process.send_signal(end)
            status = process.wait()
    assert (status, sorted(written())) == (143, list(range(100)))
    assert len(list(Path("marked").glob("*.png"))) == 100 and "exists" not in text_of("stream.log")


def test_each_raw_frames_rows_come_before_the_next_frame_with_its_arrival_time():
    with streaming("-", *RAW, "--out", "out.csv", stdin=subprocess.PIPE, bufsize=0) as process:
        for number in range(3):
            sent = datetime.now(timezone.utc).replace(tzinfo=None)
            process.stdin.write(image(number).tobytes()[:999])
            process.stdin.write(image(number).tobytes()[999:])
            wait_for(lambda number=number: number in written())
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    last = rows(text_of("out.csv"))[-1]
    assert (last["file"], last["frame"], last["time_source"]) == ("stdin", "2", "arrival")
    assert sent <= datetime.fromisoformat(last["time_utc"]) <= datetime.now(timezone.utc).replace(tzinfo=None)


def test_raw_frames_are_numbered_on_after_a_restart_unless_they_are_a_replay(capsys):
    def stream(numbers, extra=b""):
        Path("frames.raw").write_bytes(
            np.array([image(number) for number in numbers], ">u2").tobytes() + extra
        )
        return main(["stream", "frames.raw", *RAW, "--pixel-format", "gray16be", "--out", "out.csv"])

    assert stream([1, 2]) == stream([1, 2, 3]) == 0
    assert stream([7], b"half") == 1
    assert "the last has 4 of its 24,576 bytes" in capsys.readouterr().err
    assert written() == [1, 2, 3, 7] and [row["frame"] for row in rows(text_of("out.csv"))] == list("0123")


@pytest.mark.parametrize(
    ("name", "kind", "colours"),
    [("gray", "u1", 1), ("grayf32le", "<f4", 1), ("rgb24", "u1", 3), ("rgb48le", "<u2", 3)],
)
def test_raw_frames_come_in_several_pixel_formats(name, kind, colours):
    np.dstack([(image(5) - 900) // 2] * colours).astype(kind).tofile("frames.raw")
    assert main(["stream", "frames.raw", *RAW, "--pixel-format", name, "--out", "out.csv"]) == 0
    assert written() == [5]


@pytest.mark.parametrize("drop", [True, False])
def test_frames_that_come_too_fast_wait_or_are_counted(capsys, monkeypatch, drop):
    def send():
        with Path("pipe").open("wb") as pipe:
            pipe.write(np.array([image(number) for number in range(20)]).tobytes())
        sent.set()

    def slowly(pipeline, records):
        sent.wait(60 if drop else 0.1)
        return process(pipeline, records)

    sent, process = threading.Event(), Pipeline.process
    monkeypatch.setattr(Pipeline, "process", slowly)
    monkeypatch.setattr(channel, "MOST_ITEMS", 4)
    os.mkfifo("pipe")
    threading.Thread(target=send, daemon=True).start()
    assert main(["stream", "pipe", *RAW, "--out", "out.csv", *["--drop"] * drop]) == drop
    assert (
        capsys.readouterr().err.endswith(f"dropped: {20 - len(written())}\n")
        and (len(written()) < 20) == drop
    )
    assert [int(row["frame"]) for row in rows(text_of("out.csv"))] == written()


def test_a_video_device_is_read_until_it_is_unplugged():
    source = Path(streams.__file__).with_name("fake_camera.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", "camera.so", source], check=True)
    Path("frames.raw").write_bytes(np.array([image(number) for number in range(10)]).tobytes())
    environment = {**os.environ, "LD_PRELOAD": str(Path("camera.so").resolve()), "FAKE_CAMERA": "frames.raw"}
    ends = pty.openpty()
    with streaming(os.ttyname(ends[1]), *OUT, env=environment) as process:
        assert process.wait() == 1
    for end in ends:
        os.close(end)
    found = rows(text_of("out.csv"))
    assert [int(row["frame"]) for row in found] == written() == [0, 1, 2, 3, 4, 5, 7, 8, 9]
    first, last = (
        datetime.fromisoformat(row["time_utc"] + "+00:00").timestamp() for row in (found[0], found[-1])
    )
    assert last - first == pytest.approx(0.36, abs=1e-3) and 0 < time.time() - last < 120
    assert "dropped: 1" in text_of("stream.log") and "No such device" in text_of("stream.log")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-"], "give --size WIDTHxHEIGHT"),
        (["-", "--size", "99999x99999"], "not 99999x99999"),
        (["-", "--size", "8x8", "--pixel-format", "yuv"], "--pixel-format must be one of gray16le"),
        (["-", "night"], "must be the only SOURCE"),
        (["/dev/null"], "/dev/null: cannot read it as a video device"),
        (["nihgt", "--follow"], "nihgt: No such file or directory"),
        (["night", "--no-follow"], "the folder holds no FITS"),
        (["night", "--preview", "night"], "--preview must be outside the folder"),
        (["night", "--out", "a.json"], "COCO JSON cannot be added to"),
    ],
)
def test_a_source_that_cannot_work_is_refused(capsys, arguments, message):
    assert main(["stream", *arguments, *POINTS]) == 1
    assert message in capsys.readouterr().err


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert main(["stream", "/dev/null"]) == 1
    assert "from the 'video' extra" in capsys.readouterr().err


def test_a_folder_that_moves_repeats_no_row_and_loses_none(monkeypatch):
    shoot(1, 2)
    assert main(["stream", "night", *OUT]) == 0
    Path("night").rename("moved")
    # Under names that were used before: other pixels, and the same pixels at another time.
    Path("night").mkdir()
    Path("night/1.fits").write_bytes(fits_bytes(3))
    fits.writeto("2.fits", image(2), stamped(999))
    assert main(["stream", "moved", "night", "2.fits", *OUT]) == 0
    assert written() == [1, 2, 3, 2]


def test_a_replaced_file_is_new_though_it_differs_in_few_rows():
    Path("night/latest.fits").write_bytes(fits_bytes(1))
    assert main(["stream", "night", *OUT]) == 0
    with fits.open("night/latest.fits", "update") as units:
        units[0].data[29:35] = sky_with([(15, 30)], snr=30)[29:35]
    assert main(["stream", "night", *OUT]) == 0
    assert written() == [1, 5]


def test_a_folder_that_vanishes_is_named_and_waited_for():
    shoot(1)
    with streaming("night", "--follow", *OUT) as process:
        wait_for(written)
        Path("night").rename("away")
        wait_for(lambda: "night: the folder is gone" in text_of("stream.log"))
        Path("away").rename("night")
        shoot(2)
        wait_for(lambda: 2 in written())
        process.terminate()
        process.wait()
    assert written() == [1, 2] and "night: the folder is back" in text_of("stream.log")


def test_rows_are_not_written_to_a_table_that_was_deleted():
    shoot(1)
    with streaming("night", "--follow", *OUT) as process:
        wait_for(written)
        Path("out.csv").unlink()
        shoot(2)
        assert process.wait(60) == 1
    assert "out.csv: cannot write: it was deleted" in text_of("stream.log")
