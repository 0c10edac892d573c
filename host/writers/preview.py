"""Pictures of frames with their detections marked."""

import io
import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, PngImagePlugin

from ..detections import Detection
from ..errors import SkySieveError
from ..files import refuse_existing, write_atomically
from ..imaging.rgb import to_rgb
from ..io import Frame
from ..io.folders import PREVIEW_MARK, is_preview

_MARK, _RADIUS = (60, 255, 90), 8


class Previews:
    """Writes NAME-FRAME.png into a folder, for each frame given. It never replaces one of the `inputs`."""

    def __init__(self, folder: Path, inputs: Iterable[Path], *, overwrite: bool, recursive: bool) -> None:
        self._folder, self._overwrite, self._recursive = folder, overwrite, recursive
        self._inputs = {path.resolve() for path in inputs}
        self._uses: Counter[str] = Counter()
        self._repeats: dict[Path, int] = {}

    def add(self, path: Path, index: int, picture: bytes) -> None:
        if index == 0 or path not in self._repeats:
            self._uses[path.stem] += 1
            self._repeats[path] = self._uses[path.stem]
        # The same name may come from another folder.
        repeat = f"({self._repeats[path]})" if self._repeats[path] > 1 else ""
        target = self._folder / f"{path.stem}-{index}{repeat}.png"
        if target.exists() and self._is_input(target):
            raise SkySieveError(
                f"{target}: a preview would replace this frame; give --preview another folder"
            )
        refuse_existing(target, overwrite=self._overwrite)
        write_atomically(target, picture)

    def _is_input(self, target: Path) -> bool:
        real = target.resolve()
        holders = {real, *(real.parents if self._recursive else [real.parent])}
        return bool(holders & self._inputs) and not is_preview(target)


def marked_png(
    frame: Frame, detections: Iterable[Detection], *, colour: bool = False, longest: int | None = None
) -> bytes:
    """Row 0 is at the top. It is pixel for pixel, unless a side would be over `longest`.

    The sky is stretched to show its noise. An overhead image is shown as it is, in `colour`.
    """
    shrink = math.ceil(max(frame.header.shape) / longest) if longest else 1
    picture = Image.fromarray(to_rgb(frame.image) if colour else _stretched(frame.pixels))
    picture = picture.reduce(shrink).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for found in detections:
        _mark(pen, found, shrink)
    content, texts = io.BytesIO(), PngImagePlugin.PngInfo()
    texts.add_text("Software", PREVIEW_MARK)
    picture.save(content, "PNG", compress_level=1, pnginfo=texts)
    return content.getvalue()


def _stretched(pixels: NDArray[np.uint16]) -> NDArray[np.uint8]:
    low, sky, high = np.percentile(pixels[:: pixels.size // 2**18 + 1], [16, 50, 84])
    spread = max(min(sky - low, high - sky), 1)
    greys = (70 + 50 * np.arcsinh((np.arange(2**16) - sky) / (2 * spread))).clip(0, 255).astype(np.uint8)
    return np.asarray(greys[pixels])


def _mark(pen: ImageDraw.ImageDraw, found: Detection, shrink: int) -> None:
    """Each mark goes round its object, so as not to hide it."""
    numbers = (found.x, found.y, found.x1, found.y1, found.x2, found.y2)
    x, y, *corners = (round((number + 0.5) / shrink - 0.5) for number in numbers if number is not None)
    if not corners:
        pen.ellipse((x - _RADIUS, y - _RADIUS, x + _RADIUS, y + _RADIUS), outline=_MARK)
    elif found.kind == "streak":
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
    if found.track is not None:
        pen.text((x + _RADIUS + 2, y + _RADIUS), str(found.track), fill=_MARK)
