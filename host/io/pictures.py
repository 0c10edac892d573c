"""PNG, JPEG and the other pictures that Pillow reads, with what they record of the time."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import SkySieveError
from ..imaging.pixels import MAX_PIXELS
from .exif import EXIF_DIRECTORY, EXIF_TAGS, exif_cards
from .frame import Entries
from .headers.cards import Card, cards_from
from .headers.header import Header

#: The formats that are read, by Pillow's names, with their suffixes. Its others are icons, or are drawn by
#: outside programs.
PICTURE_FORMATS = {
    "PNG": "png apng",
    "JPEG": "jpg jpeg jpe jfif mpo",
    "BMP": "bmp dib",
    "GIF": "gif",
    "WEBP": "webp",
    "AVIF": "avif avifs",
    "JPEG2000": "jp2 j2k j2c jpf jpx",
    "PPM": "pbm pgm ppm pnm pfm",
    "PCX": "pcx",
    "PSD": "psd",
    "QOI": "qoi",
    "SGI": "sgi",
    "SUN": "ras",
    "TGA": "tga",
}
#: In other formats, the pictures after the first are thumbnails or layers.
_ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
_PLAIN_MODES = ("1", "L", "LA", "I", "F", "RGB", "RGBA")


def read_picture(path: Path, first: int) -> Entries:
    with _open(path) as picture:
        cards, count = _cards(picture), getattr(picture, "n_frames", 1) if picture.format in _ANIMATED else 1
        for index in range(first, count):
            header = Header(
                (picture.height, picture.width),
                cards,
                plane=index,
                planes=count,
                stacked=count > 1,
                lossy=picture.format in ("JPEG", "MPO"),
            )
            yield header, partial(_decode, picture, path, index if count > 1 else None)


def _open(path: Path) -> Any:
    from PIL import Image, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    with path.open("rb") as file:
        is_usual = file.read(4).startswith((b"\x89PNG", b"\xff\xd8"))
    if is_usual:  # loading all of Pillow's plugins takes as long as several frames
        return Image.open(path, formats=["PNG", "JPEG"])
    Image.init()
    try:
        return Image.open(path, formats=[name for name in PICTURE_FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        raise SkySieveError("not a FITS, TIFF, PNG, JPEG, SER or video file") from None


def _cards(picture: Any) -> dict[str, Card]:
    from PIL import Image

    exif = Image.Exif()
    exif.load(picture.info.get("exif", b""))  # `getexif` would decode a PNG
    tags = exif.get_ifd(EXIF_DIRECTORY)
    texts = (Card(str(name), text.strip()) for name, text in picture.info.items() if isinstance(text, str))
    return {**cards_from(texts), **exif_cards({name: tags.get(tag) for tag, name in EXIF_TAGS.items()})}


def _decode(picture: Any, path: Path, index: int | None) -> NDArray[Any]:
    """Return a picture's pixels.

    PNM and 16-bit colour bypass Pillow, which would rescale the counts of the first and drop the low byte of
    the second.
    """
    is_colour = picture.mode in ("RGB", "RGBA")
    if index is not None:
        picture.seek(index)
    elif picture.format == "PPM" and picture.tile[0][0] == "ppm":
        _, _, offset, (_, largest) = picture.tile[0]
        shape = (picture.height, picture.width, len(picture.getbands()))
        return np.fromfile(path, ">u2" if largest > 255 else "u1", math.prod(shape), offset=offset).reshape(
            shape
        )
    elif is_colour and picture.format == "PNG" and "16" in str(picture.tile[0][3]):
        import imagecodecs

        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    elif is_colour and picture.format == "JPEG2000":
        import imagecodecs

        return np.asarray(imagecodecs.jpeg2k_decode(path.read_bytes()))
    return np.asarray(picture if picture.mode.partition(";")[0] in _PLAIN_MODES else picture.convert("RGB"))
