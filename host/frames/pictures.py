"""TIFF, PNG and JPEG, with what they record of the time."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..headers.cards import Card, Cards, cards_from, cards_in_text
from ..headers.header import Header
from ..headers.stamps import EXIF_STAMP
from ..pixels import MAX_PIXELS
from .frame import Entries
from .limits import check_decoded

_EXIF_DIRECTORY = 0x8769
_EXIF_TAGS = {
    0x9003: EXIF_STAMP,
    0x9291: "SubsecTimeOriginal",
    0x9011: "OffsetTimeOriginal",
    0x829A: "ExposureTime",
}


def read_tiff(path: Path, first: int) -> Entries:
    import tifffile

    with _failing_on_errors(tifffile.logger()), tifffile.TiffFile(path) as file:
        yield from islice(_pages(file), first, None)


def read_picture(path: Path, first: int) -> Entries:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    with Image.open(path) as picture:
        exif = Image.Exif()
        exif.load(picture.info.get("exif", b""))  # `getexif` would decode a PNG
        tags = exif.get_ifd(_EXIF_DIRECTORY)
        texts = (
            Card(str(name), text.strip()) for name, text in picture.info.items() if isinstance(text, str)
        )
        cards = {
            **cards_from(texts),
            **_exif_cards({name: tags.get(tag) for tag, name in _EXIF_TAGS.items()}),
        }
        if first == 0:
            yield Header((picture.height, picture.width), cards), partial(_decode_picture, picture, path)


def _decode_picture(picture: Any, path: Path) -> NDArray[Any]:
    if picture.format == "PNG" and picture.mode in ("RGB", "RGBA") and "16" in str(picture.tile[0][3]):
        import imagecodecs  # Pillow would drop the low byte of 16-bit colour

        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    return np.asarray(picture.convert("RGB") if picture.mode in ("P", "CMYK") else picture)


@contextmanager
def _failing_on_errors(logger: logging.Logger) -> Iterator[None]:
    """tifffile only logs a broken chain of pages, which would lose frames in silence."""

    def fail(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise ValueError(record.getMessage())
        return False

    logger.addFilter(fail)
    try:
        yield
    finally:
        logger.removeFilter(fail)


def _pages(file: Any) -> Entries:
    from tifffile import PHOTOMETRIC

    stacked = file.pages.is_multipage
    first_cards = None
    for page in (page.aspage() for page in file.pages):
        if page.is_reduced or page.is_mask:
            continue
        shape, cards = (page.imagelength, page.imagewidth), _page_cards(page)
        # Some writers copy the first page's tags to all, which gives no time for the others.
        identity = page.description, page.tags.valueof(_EXIF_DIRECTORY)
        cards, first_cards = {} if identity == first_cards else cards, first_cards or identity
        decode = cache(partial(_decode_page, page))
        if page.axes.startswith("S") and page.photometric != PHOTOMETRIC.RGB:
            for plane in range(planes := page.shape[0]):
                header = Header(shape, cards, plane=plane, planes=planes, stacked=True)
                yield header, partial(_plane_of, decode, plane)
        else:
            yield Header(shape, cards, stacked=stacked), decode


def _plane_of(decode: Any, plane: int) -> NDArray[Any]:
    return np.asarray(decode()[plane])


def _decode_page(page: Any) -> NDArray[Any]:
    from tifffile import PHOTOMETRIC

    check_decoded(page.nbytes, "a page")
    image: NDArray[Any] = page.asarray()
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(page.colormap.T[image])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return -image if image.dtype.kind == "f" else ~image
    planar = page.axes.startswith("S") and page.photometric == PHOTOMETRIC.RGB
    return np.moveaxis(image, 0, -1) if planar else image


def _page_cards(page: Any) -> Cards:
    """Astro-TIFF keeps a FITS header as the description."""
    if page.description.startswith("SIMPLE"):
        return cards_in_text(page.description)
    return _exif_cards(page.tags.valueof(_EXIF_DIRECTORY) or {})


def _exif_cards(tags: Mapping[str, Any]) -> Cards:
    stamp, fraction, zone, exposure = (tags.get(name) or "" for name in _EXIF_TAGS.values())
    stamp, fraction, zone = (str(text).strip("\0 :") for text in (stamp, fraction, zone))
    if isinstance(exposure, tuple):
        exposure = exposure[0] / exposure[1] if exposure[1] else ""
    stamp = stamp and f"{stamp}.{fraction}".rstrip(".") + zone
    return cards_from([Card(EXIF_STAMP, stamp), Card("ExposureTime", str(exposure and float(exposure)))])
