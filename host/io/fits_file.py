"""Opens a FITS file, zipped or not, so that reading it takes time in proportion to its size."""

import bz2
import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import SkySieveError
from .limits import MAX_HEADER_BYTES, check_decoded

ZIP_MARKS = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_BLOCK, _CHUNK = 2880, 1 << 20


class _HeaderGuard(io.BufferedReader):
    """A file that limits a header's length.

    astropy reads a header block by block, and with no END card it would keep the whole file in memory.
    """

    _run = 0

    def read(self, size: int | None = -1) -> bytes:
        self._run = self._run + _BLOCK if size == _BLOCK else 0
        if self._run > MAX_HEADER_BYTES:
            raise SkySieveError(f"a header has no END within the limit of {MAX_HEADER_BYTES >> 20} MiB")
        return super().read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._run = 0
        return super().seek(offset, whence)


@contextmanager
def open_fits(path: Path) -> Iterator[Any]:
    from astropy.io import fits

    with (
        _unzipped(path) as plain,
        _HeaderGuard(io.FileIO(plain)) as file,
        fits.open(file, memmap=False) as units,
    ):
        yield units


@contextmanager
def _unzipped(path: Path) -> Iterator[Path]:
    """Yield the path of the file, or of an unzipped copy if it is zipped.

    astropy would unzip it again from the start for each plane. A truncated file gives what it has, and the
    error is raised afterwards.
    """
    with path.open("rb") as file:
        unzip: Any = ZIP_MARKS.get(file.read(2))
    if not unzip:
        yield path
        return
    with TemporaryDirectory() as folder:
        plain, cut_off = Path(folder, "plain.fits"), None
        with unzip(path) as source, plain.open("wb") as target:
            _check_first_unit(source)
            try:
                while chunk := source.read1(_CHUNK):
                    check_decoded(target.tell() + len(chunk), "it")
                    target.write(chunk)
            except EOFError as error:
                cut_off = error
        yield plain
    if cut_off:
        raise cut_off


def _check_first_unit(source: Any) -> None:
    """Refuse a zipped file that is not FITS or is too large, from its header: unzipping takes seconds."""
    start = source.read(_BLOCK)
    if not start.startswith(b"SIMPLE"):
        raise SkySieveError("what it unzips to is not FITS")
    sizes = re.findall(rb"(?:BITPIX|NAXIS\d+) *= *-?(\d+)", start)
    check_decoded(math.prod(map(int, sizes)) // 8, "it")
    source.seek(0)
