"""Video files, and the times that --start and --frame-rate give."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from skysieve.host.config import Config
from skysieve.host.errors import SkySieveError
from skysieve.host.io import Frame, read_frames
from skysieve.host.io.headers.instants import utc_text
from skysieve.host.io.headers.timing import Clock, frame_timing
from skysieve.host.io.live.arrival import Arrival
from skysieve.host.run.plan import with_positions
from support.cameras import ser_bytes, stamped
from support.videos import eight_bits, write_video

START = "2026-03-01T22:00:00.5"
#: Each is brighter than the one before, so that their order shows.
FRAMES = [np.full((32, 48), 1000 + 8 * n, np.uint16) for n in range(50)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def times(frames, **clock):
    timings = [frame_timing(frame.header, Clock(**clock)) for frame in frames]
    return [timing.remark if timing.middle is None else utc_text(timing.middle, 3)[11:] for timing in timings]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mov", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.avi", "mjpeg"),
        ("a.mkv", "ffv1"),
        ("a.webm", "libvpx-vp9"),
    ],
)
def test_each_container_gives_its_frames_in_order_whatever_its_name(name, codec):
    write_video(
        name, FRAMES, codec=codec, rate=20, **({"lossless": "1"} if "vp9" in codec else {"qmax": "3"})
    )
    frames = list(read_frames(Path(name).rename("http:a b.png")))
    assert [frame.header.elapsed for frame in frames] == pytest.approx(np.arange(50) / 20)
    assert [frame.image.mean() for frame in frames] == pytest.approx(
        [eight_bits(f)[0, 0] for f in FRAMES], abs=2
    )
    assert [frame.index for frame in read_frames(Path("http:a b.png"), 47, 49)] == [47, 48]


def test_times_follow_the_files_own_stamps_from_the_start_given():
    write_video("a.mkv", FRAMES[:4], stamps=[500, 540, 700, 740])
    frames = list(read_frames(Path("a.mkv")))
    assert times(frames, start=START) == ["22:00:00.500", "22:00:00.540", "22:00:00.700", "22:00:00.740"]
    assert times(frames, start=START, exposure=0.04, frame_rate=10)[2] == "22:00:00.720"
    assert times(frames, start=START, exposure=0.04, mark="end", offset=1)[0] == "22:00:01.480"
    assert set(times(frames)) == {"a video file does not say when it began; give --start"}


@pytest.mark.parametrize(
    "clock",
    [
        {"start": " 2026-03-01 22:00:00,5Z "},
        {"start": "2026-03-02T00:00:00.5+02:00"},
        {"start": "2026/03/01 17:00:00.5", "utc_offset": timedelta(hours=-5)},
        {"start": datetime(2026, 3, 1, 22, 0, 0, 500000, timezone.utc)},
    ],
)
def test_the_start_is_read_as_people_write_it(clock):
    assert times([Frame.from_array(FRAMES[0], 5)], frame_rate=10, **clock) == ["22:00:01.000"]


@pytest.mark.parametrize("start", ["2026-03-01", "22:00:00", "01/03/2026 22:00", "now", ""])
def test_a_start_that_is_no_one_instant_is_refused(start):
    with pytest.raises(SkySieveError, match=r"--start.*write it like"):
        Clock(start=start)


def test_pictures_are_timed_by_their_order_and_a_header_keeps_its_own_time():
    Path("night").mkdir()
    for number in (8, 9, 10):
        Image.fromarray(FRAMES[0]).save(f"night/{number}.png")
    fits.writeto("night/11.fits", FRAMES[0], stamped())
    config = with_positions(Config(clock=Clock(start=START, frame_rate=2)), [Path("night")], recursive=False)
    Image.fromarray(FRAMES[0]).save("night/12.png")
    frames = [next(read_frames(Path("night", name))) for name in ("8.png", "10.png", "11.fits", "12.png")]
    assert times(frames, **vars(config.clock)) == [
        "22:00:00.500",
        "22:00:01.500",
        *times(frames[2:3]),
        "--start is the time of another file's first frame",
    ]


def test_a_pipe_and_a_ser_file_with_no_stamps_need_a_rate():
    Path("a.ser").write_bytes(ser_bytes(FRAMES[:3]))
    piped = [Arrival(image, 1.8e9).frame(Path("stdin"), index) for index, image in enumerate(FRAMES[:3])]
    for frames in (list(read_frames(Path("a.ser"))), piped):
        assert times(frames, start=START, frame_rate=4) == ["22:00:00.500", "22:00:00.750", "22:00:01.000"]
        assert times(frames, start=START)[1] == "--start times only the first frame; give --frame-rate"


def test_a_cube_with_a_start_and_no_cadence_takes_the_rate_given():
    fits.writeto("a.fits", np.array(FRAMES[:3]), stamped())
    first, _, last = (
        frame_timing(frame.header, Clock(frame_rate=0.25)) for frame in read_frames(Path("a.fits"))
    )
    assert (last.middle - first.middle, last.source) == (pytest.approx(8), "DATE-OBS EXPTIME --frame-rate")


def test_one_start_is_refused_for_two_videos():
    for name in ("a.mkv", "b.mkv"):
        write_video(name, FRAMES[:2])
    with pytest.raises(SkySieveError, match="give each a run of its own"):
        with_positions(Config(clock=Clock(start=START)), [Path()], recursive=False)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv"])
def test_a_video_that_is_cut_off_says_so(name):
    noise = np.random.default_rng(0).normal(1000, 30, (100, 32, 48))
    write_video(name, noise, codec="mpeg4")
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])
    with pytest.raises(SkySieveError, match=f"{name}: cut off or damaged"):
        list(read_frames(Path(name)))
