"""Signs that a file which has stopped growing is still being written."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..ser import is_unfinished_ser

#: More than the padding that ends a FITS file.
_TAIL = 4096


def unfinished(paths: Iterable[Path]) -> set[Path]:
    real = {os.path.realpath(path): path for path in paths}
    held = {real[name] for name in _open_for_writing(real)} if real else set()
    return held | {path for path in real.values() if _looks_unfinished(path)}


def _looks_unfinished(path: Path) -> bool:
    """Return whether the file ends in zeros or is an unfinished SER video.

    Copying over a network often sets a file's size first, and fills it in afterwards.
    """
    with suppress(OSError), path.open("rb") as file:  # reading it will say what is wrong
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
        return not any(file.read()) or is_unfinished_ser(path)
    return False


def _open_for_writing(names: Iterable[str]) -> set[str]:
    """Return those of the files that a program has open for writing.

    It sees only the programs that Linux shows to this user, and none on other systems.
    """
    wanted, found = set(names), set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError), os.scandir(process / "fd") as descriptors:
            for link in descriptors:
                with suppress(OSError):
                    name = os.readlink(link)  # noqa: PTH115, as a Path for each would double the cost
                    if name in wanted and link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        found.add(name)
    return found
