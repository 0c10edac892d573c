"""TIFF: each page is a frame, and a page's samples are its colours or bands."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .exif import EXIF_DIRECTORY, exif_cards
from .frame import Entries
from .headers.cards import Cards, cards_in_text
from .headers.header import Header
from .limits import check_decoded

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


def read_tiff(path: Path, first: int) -> Entries:
    import tifffile

    with _failing_on_errors(tifffile.logger()), tifffile.TiffFile(path) as file:
        yield from islice(_pages(file), first, None)


@contextmanager
def _failing_on_errors(logger: logging.Logger) -> Iterator[None]:
    """Raise the errors that tifffile only logs, as a broken chain of pages would lose frames in silence."""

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
    stacked = file.pages.is_multipage
    first_cards = None
    for page in (page.aspage() for page in file.pages):
        if page.is_reduced or page.is_mask:
            continue
        shape, cards = (page.imagelength, page.imagewidth), _page_cards(page)
        # Some writers copy the first page's tags to all, which gives no time for the others.
        identity = page.description, page.tags.valueof(EXIF_DIRECTORY)
        cards, first_cards = {} if identity == first_cards else cards, first_cards or identity
        yield Header(shape, cards, stacked=stacked), partial(_decode_page, page)


def _decode_page(page: Any) -> NDArray[Any]:
    from tifffile import PHOTOMETRIC

    check_decoded(page.nbytes, "a page")
    image: NDArray[Any] = page.asarray()
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(page.colormap.T[image])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return -image if image.dtype.kind == "f" else ~image
    if "S" in page.axes:
        image = np.moveaxis(image, page.axes.index("S"), -1)[..., _colour_bands(page)]
    if _GDAL_NODATA not in page.tags:
        return image
    missing = image == np.array(page.nodata, image.dtype)
    # A real colour may have the no-data value, often 0, in one of its bands.
    missing = missing.all(axis=2, keepdims=True) if image.ndim == 3 else missing
    return (
        np.where(missing, np.nan, image.astype(np.promote_types(image.dtype, np.float32)))
        if missing.any()
        else image
    )


def _colour_bands(page: Any) -> list[int] | slice:
    """Return the bands that GDAL's metadata calls red, green and blue, or else the first three."""
    items = re.findall(r'sample="(\d+)"[^>]*>\s*(\w+)\s*<', page.tags.valueof(_GDAL_METADATA) or "")
    named = {name.lower(): int(band) for band, name in items}
    colours = ("red", "green", "blue")
    return [named[colour] for colour in colours] if named.keys() >= set(colours) else slice(3)


def _page_cards(page: Any) -> Cards:
    """Return a page's cards, from EXIF or from the FITS header that Astro-TIFF keeps as the description."""
    if page.description.startswith("SIMPLE"):
        return cards_in_text(page.description)
    return exif_cards(page.tags.valueof(EXIF_DIRECTORY) or {})
