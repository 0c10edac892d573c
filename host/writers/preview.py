"""Pictures of frames with their detections marked."""

import io
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, PngImagePlugin

from ..detections import Detection, Kind
from ..imaging.rgb import to_rgb
from ..imaging.sky import estimate_sky
from ..io import Frame
from ..io.folders import PREVIEW_MARK

_MARK, _RADIUS = (60, 255, 90), 8


def marked_png(
    frame: Frame, detections: Iterable[Detection], *, colour: bool = False, longest: int | None = None
) -> bytes:
    """Return a PNG of the frame with its detections marked, and row 0 at the top.

    It is full size, unless a side would be over `longest` pixels. The sky is stretched to show its noise. An
    overhead image is shown as it is, in `colour`.
    """
    shrink = math.ceil(max(frame.header.shape) / longest) if longest else 1
    picture = Image.fromarray(to_rgb(frame.image) if colour else _stretched(frame.pixels))
    picture, listed = picture.reduce(shrink).convert("RGB"), list(detections)
    pen = ImageDraw.Draw(picture)
    for found in listed:
        _mark(pen, found, shrink)
    return _numbered_png(picture, listed, shrink)


def with_track_numbers(png: bytes, detections: Iterable[Detection]) -> bytes:
    """Add the tracks' numbers to a full-size picture that was drawn before they were known."""
    return _numbered_png(Image.open(io.BytesIO(png)), detections, 1)


def _numbered_png(picture: Image.Image, detections: Iterable[Detection], shrink: int) -> bytes:
    pen = ImageDraw.Draw(picture)
    for found in detections:
        if found.track is not None:
            x, y = (_shrunk(number, shrink) for number in (found.x, found.y))
            pen.text((x + _RADIUS + 2, y + _RADIUS), str(found.track), fill=_MARK)
    content, texts = io.BytesIO(), PngImagePlugin.PngInfo()
    texts.add_text("Software", PREVIEW_MARK)
    picture.save(content, "PNG", compress_level=1, pnginfo=texts)
    return content.getvalue()


def _shrunk(position: float, shrink: int) -> int:
    return round((position + 0.5) / shrink - 0.5)


def _stretched(pixels: NDArray[np.uint16]) -> NDArray[np.uint8]:
    sky, noise = estimate_sky(pixels[:: pixels.size // 2**18 + 1].ravel().astype(np.float32), clip=False)
    spread = max(float(noise), 1)
    greys = (70 + 50 * np.arcsinh((np.arange(2**16) - sky) / (2 * spread))).clip(0, 255).astype(np.uint8)
    return np.asarray(greys[pixels])


def _mark(pen: ImageDraw.ImageDraw, found: Detection, shrink: int) -> None:
    """Draw a mark around one object, so as not to hide it."""
    numbers = (found.x, found.y, found.x1, found.y1, found.x2, found.y2)
    x, y, *corners = (_shrunk(number, shrink) for number in numbers if number is not None)
    if not corners:
        pen.ellipse((x - _RADIUS, y - _RADIUS, x + _RADIUS, y + _RADIUS), outline=_MARK)
    elif found.kind == Kind.STREAK:
        start, end = complex(*corners[:2]), complex(*corners[2:])
        along = _RADIUS * (end - start) / (abs(end - start) or 1)
        outline = (
            start - along * (1 + 1j),
            start - along * (1 - 1j),
            end + along * (1 + 1j),
            end + along * (1 - 1j),
        )
        pen.polygon([(point.real, point.imag) for point in outline], outline=_MARK)
    else:
        pen.rectangle(corners, outline=_MARK)
