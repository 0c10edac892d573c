"""Chooses a file's reader by its content, not its name, and turns any failure into one line."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..errors import SkySieveError
from ..imaging.pixels import check_size, checked_image
from .fits import read_fits
from .fits_file import ZIP_MARKS
from .frame import Entries, Frame
from .headers.header import Header
from .limits import check_frames
from .pictures import read_picture
from .quiet import quietly
from .ser import SER_MARKS, read_ser
from .tiff import read_tiff
from .video import container_of, read_video

#: The readers, by a file's first bytes. Each takes the file and the index of the first frame wanted.
_READERS: tuple[tuple[tuple[bytes, ...], Callable[[Path, int], Entries]], ...] = (
    ((b"SIMPLE", *ZIP_MARKS), read_fits),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), read_tiff),
    (SER_MARKS, read_ser),
)


def read_frames(
    path: Path, first: int = 0, stop: int | None = None, *, base: Path = Path()
) -> Iterator[Frame]:
    """Yield a file's frames, or those from `first` to before `stop`. A relative path starts from `base`."""
    for index, (header, decode) in enumerate(_entries(path, base, first, stop), first):
        with _blaming(path):
            frame = Frame(path, index, checked_image(decode()), header)
        yield frame


def read_headers(path: Path, first: int = 0, stop: int | None = None) -> Iterator[Header]:
    """Yield the headers of the frames that `read_frames` would give, without decoding any pixels."""
    return (header for header, _ in _entries(path, Path(), first, stop))


def _entries(path: Path, base: Path, first: int, stop: int | None) -> Entries:
    file = base / path
    with _blaming(path):
        entries = _reader(file)(file, first)
    with closing(entries):
        for index in count(first) if stop is None else range(first, stop):
            with _blaming(path):
                if not (entry := next(entries, None)):
                    if index == 0:
                        raise SkySieveError("it holds no image")
                    return
                check_size(*entry[0].shape)
                check_frames(index + 1)
            yield replace(entry[0], file=file, index=index), entry[1]


def _reader(file: Path) -> Callable[[Path, int], Entries]:
    if file.exists() and not file.is_file():
        raise SkySieveError("not a plain file; `skysieve stream` reads devices and standard input")
    with file.open("rb") as opened:
        start = opened.read(16)
    if not start:
        raise SkySieveError("the file is empty")
    if container_of(start):
        return read_video
    return next((reader for marks, reader in _READERS if start.startswith(marks)), read_picture)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        with quietly():
            # This is the one warning of astropy's that means that frames are lost.
            warnings.filterwarnings("error", "Error validating header")
            yield
    except SkySieveError as error:
        raise SkySieveError(f"{path}: {error}") from error
    except ModuleNotFoundError as error:
        raise SkySieveError(f"{path}: reading it needs {error.name}, which is not installed") from error
    except MemoryError as error:
        raise SkySieveError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        cause = getattr(error, "strerror", None) or f"cut off or damaged ({' '.join(str(error).split())})"
        raise SkySieveError(f"{path}: {cause}") from error
