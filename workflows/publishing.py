"""The build folder: all that a board needs, replaced only once its successor is complete."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..host.board.build_folder import BUNDLE, REPORT
from ..host.errors import SkySieveError
from ..host.files import write_atomically
from ..host.inference.bundle import Bundle
from ..hw.design import Design
from ..hw.flows.stages import Stages, replace_folder

#: Marks a folder as one that a build may write in.
MARKER = ".skysieve-build"


@contextmanager
def claim(folder: Path) -> Iterator[Stages]:
    """Keep other builds out of `folder`, which must be new, empty or an earlier build's."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists() and any(folder.iterdir()):
        raise SkySieveError(
            f"{folder} holds other files, which a build could overwrite: choose another --out"
        )
    (folder / MARKER).touch()
    stages = Stages(folder / "work", folder / "logs")
    stages.work.mkdir(exist_ok=True)
    stages.logs.mkdir(exist_ok=True)
    lock = FileLock(stages.work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise SkySieveError(f"another build is running in {folder}") from error
    try:
        yield stages
    finally:
        lock.release()


def publish(
    folder: Path, bundle: Bundle, design: Design, files: list[Path], report: Mapping[str, object]
) -> None:
    rtl = folder / "work" / "rtl.new"
    shutil.rmtree(rtl, ignore_errors=True)
    shutil.copytree(design.folder, rtl)
    # A board loads nothing without the report, so it can never pair one build's clock with another's bits.
    (folder / REPORT).unlink(missing_ok=True)
    for wheel in folder.glob("skysieve-*.whl"):
        wheel.unlink()
    for file in files:
        write_atomically(folder / file.name, file.read_bytes())
    bundle.save(folder / BUNDLE)
    replace_folder(rtl, folder / "rtl")
    write_atomically(folder / REPORT, f"{json.dumps(report, indent=2)}\n".encode())
