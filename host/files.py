"""Writing files so that a failure or a kill leaves the old ones whole."""

import os
from pathlib import Path

from .errors import SkySieveError


def partial_path(path: Path) -> Path:
    """Where a file is written until it is whole."""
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


def refuse_existing(path: Path, *, overwrite: bool) -> None:
    if path.is_file() and not overwrite:
        raise SkySieveError(f"{path}: already exists; pass --overwrite to replace it")
