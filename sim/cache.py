"""Folders in the user's cache, named by a hash of all that went into them."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from ..host.files import cache_folder
from ..hw.flows.stages import digest


def cached_folder(kind: str, inputs: Iterable[Path | str], make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills from `inputs`, files and text. Only one process makes it."""
    folder = cache_folder() / kind / digest(inputs)[:24]
    finished = folder / ".finished"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            finished.touch()
    return folder
