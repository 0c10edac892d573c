"""Writing files so that a failure or a kill leaves the old ones whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import SkySieveError


def cache_folder() -> Path:
    """Return the folder of star indexes, tools and simulators. Anything deleted from it is made again."""
    import platformdirs

    folder = Path(os.environ.get("SKYSIEVE_CACHE") or platformdirs.user_cache_dir("skysieve")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def partial_path(path: Path) -> Path:
    """Return the temporary path where a file is written until it is complete."""
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def write_atomically(path: Path, content: bytes) -> None:
    partial = partial_path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SkySieveError(f"{path}: cannot write: {error.strerror}") from error


def append_whole(file: BinaryIO, content: bytes) -> None:
    """Add all of `content` to an unbuffered file or, if that fails, none of it."""
    before, rest = os.fstat(file.fileno()), memoryview(content)
    is_plain = stat.S_ISREG(before.st_mode)
    if is_plain and not before.st_nlink:
        raise FileNotFoundError(errno.ENOENT, "it was deleted or replaced during the run")
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except BaseException:
        if is_plain:
            file.truncate(before.st_size)
        raise


def refuse_existing(path: Path, *, overwrite: bool) -> None:
    if path.is_file() and not overwrite:
        raise SkySieveError(f"{path}: already exists; pass --overwrite to replace it")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Keep other runs from writing to `path` meanwhile. Raises SkySieveError if one is doing so already."""
    if os.name != "posix" or (path.exists() and not path.is_file()):
        yield
        return
    import fcntl

    real = path.resolve()
    lock = real.with_name(f".{real.name}.lock")
    with ExitStack() as stack:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            # An open handle still finds the folder if it is renamed during the run.
            folder = os.open(lock.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            file = stack.enter_context(lock.open("ab"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.fstat(file.fileno()).st_nlink:  # another run held it until a moment ago
                raise BlockingIOError
        except BlockingIOError:
            raise SkySieveError(f"{path}: another run is writing to it") from None
        except OSError as error:
            raise SkySieveError(f"{path}: cannot write: {error.strerror}") from error
        try:
            yield
        finally:
            with suppress(FileNotFoundError):
                os.unlink(lock.name, dir_fd=folder)
