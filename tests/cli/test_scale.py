"""Memory on a long night and on a large frame."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from astropy.io import fits
from skysieve.host.inference.bundle import Bundle
from support.cameras import TAN, stamped
from support.frames import sky_with
from support.streams import streaming, text_of, wait_for

pytestmark = pytest.mark.full
MEGABYTE = 10**6


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night").mkdir()


@pytest.mark.parametrize("source", ["-", "night"])
def test_memory_is_flat_over_ten_thousand_frames(source):
    images = [sky_with([(10 + seed, 30)], shape=(64, 64), snr=30, seed=seed) for seed in range(20)]
    for number, image in enumerate(images):
        fits.writeto(f"{number}.fits", image, stamped(number, **TAN))
    Bundle.load("fullres-lite").with_tile(64, 64).save(Path("small.sieve"))
    options = ["--model", "small.sieve", "--out", "out.csv", "--serve", "0"]
    options += ["--size", "64x64", "--link"] if source == "-" else []
    with streaming(source, *options, stdin=subprocess.PIPE) as process:
        resident = []
        for batch in range(1, 11):
            for number in range(1000):
                if source == "-":
                    process.stdin.write(images[number % 20].tobytes())
                else:
                    os.link(f"{number % 20}.fits", f"night/{batch}-{number}.fits")
            process.stdin.flush()
            wait_for(lambda batch=batch: text_of("out.csv").count("\n") > 1000 * batch - 5, 900, pause=1)
            resident.append(psutil.Process(process.pid).memory_info().rss / MEGABYTE)
        print("megabytes:", resident, "CPU seconds:", sum(psutil.Process(process.pid).cpu_times()[:2]))
        process.terminate()
        process.wait()
    # The frames alone are 82 MB. A followed folder's names take under a kilobyte each.
    assert resident[-1] - resident[1] < (2 if source == "-" else 8)
    assert len({tuple(line.split(",")[:2]) for line in text_of("out.csv").splitlines()[1:]}) == 10_000


@pytest.mark.parametrize("kind", ["uint16", "raw colour", "float64"])
def test_sixty_megapixels_take_under_two_gigabytes(kind):
    image = np.tile(sky_with(shape=(1597, 2394)), (4, 4))
    image[np.arange(3000, 3200)[:, None], np.arange(5000, 5200)[:, None] + np.arange(3)] += 100
    if kind == "raw colour":
        image[::2, ::2] += 300
    fits.writeto("night/a.fits", image * 0.37 if kind == "float64" else image, stamped(**TAN))
    # A child's peak starts from its parent's size, so the command reads its own afresh.
    script = (
        "import sys; from skysieve.cli.main import main; status = main(sys.argv[1:]);"
        "print(open('/proc/self/status').read()); sys.exit(status)"
    )
    report = subprocess.check_output(
        [sys.executable, "-c", script, "detect", "night", "--out", "out.csv"], text=True
    )
    peak = int(report.partition("VmHWM:")[2].split()[0]) * 1024 / MEGABYTE
    print("megabytes:", peak)
    assert image.size > 60e6 and peak < 2000 and ",streak," in text_of("out.csv")
