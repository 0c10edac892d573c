"""Frames from files and folders: FITS, TIFF, PNG and JPEG."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import SkySieveError
from .pixels import MAX_PIXELS, check_size, to_counts

_IMAGE_NAME = re.compile(r"[^.].*\.(png|jpe?g|tiff?|fz|(fits?|fts)(\.gz)?)", re.IGNORECASE | re.DOTALL)
#: Extensions that describe an image and are not one.
_NOT_A_FRAME = re.compile(
    r"MASK|VAR|ERR|DQ|UNCERT|WEIGHT|WHT|SIGMA|FLAG|IVAR|BPM|WCSDVARR|D2IMARR", re.IGNORECASE
)

Images = Iterator[NDArray[Any]]


@dataclass(frozen=True)
class Frame:
    """`index` counts from 0 within the file."""

    path: Path
    index: int
    image: NDArray[Any]

    @property
    def pixels(self) -> NDArray[np.uint16]:
        return to_counts(self.image)


def read_all(paths: Iterable[Path], on_error: Callable[[SkySieveError], None]) -> Iterator[Frame]:
    """Every frame of these files and folders. What cannot be read goes to `on_error`, and the rest go on."""
    for given in paths:
        try:
            files = _image_files(given)
        except SkySieveError as error:
            on_error(error)
            continue
        for path in files:
            try:
                yield from read_frames(path)
            except SkySieveError as error:
                on_error(error)


def read_frames(path: Path) -> Iterator[Frame]:
    """The file's content decides its format, not its name."""
    index = -1
    try:
        with path.open("rb") as file:
            start = file.read(8)
        if not start:
            raise SkySieveError("the file is empty")
        reader = next((reader for marks, reader in _READERS if start.startswith(marks)), None)
        if reader is None:
            raise SkySieveError("not a FITS, TIFF, PNG or JPEG image")
        for index, image in enumerate(_quietly(reader(path))):
            yield Frame(path, index, image)
        if index < 0:
            raise SkySieveError("it holds no image")
    except SkySieveError as error:
        raise SkySieveError(f"{path}: {error}") from error
    except ModuleNotFoundError as error:
        raise SkySieveError(f"{path}: reading it needs {error.name}, which is not installed") from error
    except MemoryError as error:
        raise SkySieveError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        cause = getattr(error, "strerror", None) or f"cut off or damaged ({' '.join(str(error).split())})"
        raise SkySieveError(f"{path}: {cause}") from error


def _image_files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = [file for file in path.iterdir() if _IMAGE_NAME.fullmatch(file.name) and not file.is_dir()]
    except OSError as error:
        raise SkySieveError(f"{path}: {error.strerror}") from error
    if not files:
        raise SkySieveError(f"{path}: the folder holds no FITS, TIFF, PNG or JPEG file")
    # Padding numbers puts frame_9 before frame_10.
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), file.name), file.name))


def _quietly(images: Images) -> Images:
    """Cameras' headers draw many warnings that do not touch the pixels. The one that loses frames raises."""
    while True:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Error validating header")
            image = next(images, None)
        if image is None:
            return
        yield image


def _read_fits(path: Path) -> Images:
    from astropy.io import fits

    with fits.open(path, memmap=False) as units:
        for unit in units:
            content = str(unit.header.get("EXTTYPE", unit.name))
            if not unit.is_image or len(unit.shape) < 2 or 0 in unit.shape or _NOT_A_FRAME.match(content):
                continue
            check_size(*unit.shape[-2:])
            if len(unit.shape) == 2:
                yield unit.data
                del unit.data
            else:
                yield from (unit.section[plane] for plane in np.ndindex(unit.shape[:-2]))


def _read_tiff(path: Path) -> Images:
    import tifffile

    # tifffile only logs a broken chain of pages, which would lose frames in silence.
    def fail_on_error(record: Any) -> bool:
        if record.levelname == "ERROR":
            raise ValueError(record.getMessage())
        return False

    tifffile.logger().addFilter(fail_on_error)
    try:
        with tifffile.TiffFile(path) as file:
            for page in file.pages:
                layout = page.aspage()
                if layout.is_reduced or layout.is_mask:
                    continue
                check_size(layout.imagelength, layout.imagewidth)
                image = layout.asarray()
                if layout.photometric == tifffile.PHOTOMETRIC.PALETTE and layout.colormap is not None:
                    image = layout.colormap.T[image]
                elif layout.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                    image = -image.astype(np.float64)
                if not layout.axes.startswith("S"):
                    yield image
                elif layout.photometric == tifffile.PHOTOMETRIC.RGB:
                    yield np.moveaxis(image, 0, -1)
                else:
                    yield from image
    finally:
        tifffile.logger().removeFilter(fail_on_error)


def _read_picture(path: Path) -> Images:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    with Image.open(path) as picture:
        check_size(picture.height, picture.width)
        if picture.format == "PNG" and picture.mode in ("RGB", "RGBA") and "16" in str(picture.tile[0][3]):
            import imagecodecs  # Pillow would drop the low byte of 16-bit colour

            yield imagecodecs.png_decode(path.read_bytes())
        else:
            yield np.asarray(picture.convert("RGB") if picture.mode in ("P", "CMYK") else picture)


_READERS: tuple[tuple[tuple[bytes, ...], Callable[[Path], Images]], ...] = (
    ((b"SIMPLE", b"\x1f\x8b"), _read_fits),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), _read_tiff),
    ((b"\x89PNG", b"\xff\xd8"), _read_picture),
)
