"""The image files in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import SkySieveError
from .reading import FORMATS

_IMAGE_NAME = re.compile(r".*\.(png|jpe?g|tiff?|ser|fz|(fits?|fts)(\.gz|\.bz2)?)", re.IGNORECASE | re.DOTALL)


def image_files(path: Path, *, recursive: bool = False) -> list[Path]:
    """A folder's, in natural order. Any other path stands for itself."""
    try:
        if not path.is_dir():
            return [path]
        files = [Path(entry) for entry in scan(path, recursive=recursive)]
    except OSError as error:
        raise SkySieveError(f"{error.filename}: {error.strerror}") from error
    if not files:
        below = not recursive and any(entry.is_dir() for entry in path.iterdir())
        hint = "; --recursive looks in its subfolders" if below else ""
        raise SkySieveError(f"{path}: the folder holds no {FORMATS} file{hint}")
    return sorted(files, key=natural_order)


def scan(folder: Path | str, *, recursive: bool) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                if _IMAGE_NAME.fullmatch(entry.name):
                    yield entry
            elif recursive and not entry.is_symlink():
                yield from scan(entry.path, recursive=True)


def natural_order(path: Path) -> tuple[list[str], Path]:
    """Padding numbers puts frame_9 before frame_10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts], path
