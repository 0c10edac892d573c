"""A wheel of the SkySieve that is running, so that a board gets the driver that matches its bitstream."""

import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from ..hw.flows.stages import Stages, Step

PACKAGE = Path(__file__).parents[1]
WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: skysieve\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel(stages: Stages) -> Path:
    """Return a wheel repacked from the installed files, which needs neither a checkout nor a network."""
    installed = distribution("skysieve")
    metadata = {
        "METADATA": installed.read_text("METADATA") or installed.read_text("PKG-INFO") or "",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "licenses/LICENSE": installed.read_text("licenses/LICENSE") or "",
        "WHEEL": WHEEL_FILE,
    }
    # In a checkout, the package's folder also holds tests, builds and the environment.
    subpackages = sorted(marker.parent for marker in PACKAGE.glob("*/__init__.py"))

    def pack(step: Step) -> None:
        with TemporaryDirectory(dir=step.folder) as name:
            package, info = Path(name, "skysieve"), Path(name, f"skysieve-{installed.version}.dist-info")
            for folder in subpackages:
                shutil.copytree(folder, package / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
            shutil.copy(PACKAGE / "__init__.py", package)
            (info / "licenses").mkdir(parents=True)
            for file, text in metadata.items():
                (info / file).write_text(text)
            step.call([sys.executable, "-m", "wheel", "pack", name])

    folder = stages.run("wheel", [PACKAGE / "__init__.py", *subpackages, *metadata.values()], pack)
    (wheel,) = folder.glob("*.whl")
    return wheel
