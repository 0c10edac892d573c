"""The image files in a folder."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import SkySieveError
from .pictures import PICTURE_FORMATS

#: A preview carries this text near its start, so that no later run takes it for a frame.
PREVIEW_MARK = "SkySieve preview"
_PICTURES = "|".join(" ".join(PICTURE_FORMATS.values()).split())
_VIDEOS = "mp4|m4v|mov|avi|mkv|webm"
_IMAGE_NAME = re.compile(rf"(?is).*\.({_PICTURES}|b?tiff?|btf|ser|fz|{_VIDEOS}|(fits?|fts)(\.gz|\.bz2)?)")
#: Images and videos that no reader takes: astronomers' formats, cameras' raw files, and others.
_UNREAD_NAME = re.compile(
    r"(?is).*\.(xisf|sbig|st[0-9x]|adv|aav|spe|img|raw|npy|(fits?|fts|tiff?|ser)\.(xz|z|zst|zip|7z|lz4|gz|bz2)"
    r"|cr[23w]|nef|nrw|arw|sr[2fw]|dng|raf|orf|rw2|rwl|pef|x3f|3fr|iiq|mrw|erf|kdc|dcr"
    r"|hei[cf]|hif|jxl|jxr|exr|hdr|pam|dds|xcf|dcm|ntf|nitf|ecw|sid"
    r"|mpe?g|wmv|flv|m2?ts|h26[45]|mjpe?g|y4m)"
)


def _ignore(path: Path) -> None:
    pass


def image_files(
    path: Path, *, recursive: bool = False, on_unread: Callable[[Path], None] = _ignore
) -> list[Path]:
    """Return a folder's image files in natural order. Any other path stands for itself.

    `on_unread` is given each image or video in the folder that is of a type that cannot be read.
    """
    try:
        if not path.is_dir():
            return [path]
        found = map(Path, scan(path, recursive=recursive, on_unread=on_unread))
        files = [file for file in found if not is_preview(file)]
    except OSError as error:
        raise SkySieveError(f"{error.filename}: {error.strerror}") from error
    if not files:
        below = not recursive and any(entry.is_dir() for entry in path.iterdir())
        hint = "; --recursive looks in its subfolders" if below else ""
        raise SkySieveError(f"{path}: the folder holds no FITS, TIFF, PNG, JPEG, SER or video file{hint}")
    return sorted(files, key=natural_order)


def scan(
    folder: Path | str, *, recursive: bool, on_unread: Callable[[Path], None] = _ignore
) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                if recursive and not entry.is_symlink():
                    yield from scan(entry.path, recursive=True, on_unread=on_unread)
            elif _IMAGE_NAME.fullmatch(entry.name):
                yield entry
            elif _UNREAD_NAME.fullmatch(entry.name):
                on_unread(Path(entry))


def is_preview(path: Path) -> bool:
    """Return whether the file is a marked picture that `--preview` wrote."""
    if path.suffix == ".png" and path.is_file():
        with suppress(OSError), path.open("rb") as file:  # reading it as a frame will say what is wrong
            return PREVIEW_MARK.encode() in file.read(128)
    return False


def natural_order(path: Path) -> tuple[list[str], Path]:
    """Return a sort key that puts frame_9 before frame_10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts], path
