"""SkySieve as a stranger installs it, outside the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from astropy.io import fits
from support.bundles import tiny_bundle
from support.cameras import rows
from support.frames import sky_with

ROOT = Path(__file__).parents[1]
PACKAGES = ("cli", "host", "hw", "models", "quant", "scenes", "sim", "workflows")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """From the files that git has or would take, as building leaves more beside them."""
    folder = tmp_path_factory.mktemp("wheel")
    names = run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "source" / name).write_bytes((ROOT / name).read_bytes())
    sources = {
        f"skysieve/{name}" for name in names if name.split("/")[0] in PACKAGES and (ROOT / name).is_file()
    }
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source", cwd=folder)
    return next(folder.glob("*.whl")), sources


def test_the_wheel_holds_every_source_and_nothing_else(wheel):
    path, sources = wheel
    packed = {name for name in zipfile.ZipFile(path).namelist() if ".dist-info/" not in name}
    assert packed == sources | {"skysieve/__init__.py", "skysieve/__main__.py"}


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env/bin/pip", "install", requirement)
    return folder / "env/bin"


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_detects_and_has_no_torch(wheel, source, tmp_path):
    tools = installed(tmp_path, wheel[0] if source == "wheel" else f"git+{ROOT.as_uri()}")
    fits.writeto(tmp_path / "a.fits", sky_with([(40, 50)], shape=(64, 64)))
    table = run(tools / "skysieve", "detect", "a.fits", cwd=tmp_path)
    assert table == run(sys.executable, "-m", "skysieve", "detect", "a.fits", cwd=tmp_path)
    places = [complex(float(row["x"]), float(row["y"])) for row in rows(table)]
    assert places == pytest.approx([40 + 50j], abs=0.5)
    assert "torch" not in run(tools / "pip", "list")
    refused = subprocess.run([tools / "skysieve", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 1 and "'hw' extra" in refused.stderr


@pytest.mark.full
def test_the_hw_extra_makes_a_bitstream(wheel, tmp_path):
    tools = installed(tmp_path, f"{wheel[0]}[hw]")
    tiny_bundle(1, 32, 32).save(tmp_path / "tiny.sieve")
    run(tools / "skysieve", "build", "--model", "tiny.sieve", "--flow", "open", cwd=tmp_path)
    assert (tmp_path / "build/tiny-pynq-z2/skysieve.bit").stat().st_size > 1 << 20
