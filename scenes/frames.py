"""Reads labelled frames, and checks that each can be scored: one frame to a file, and no lost events."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..host.detections import Detections
from ..host.errors import SkySieveError
from ..host.io import Frame, read_frames, read_headers
from ..host.io.folders import image_files

_ORIENTATION = 0x112  # EXIF's tag


def all_frames(path: Path) -> Iterator[Frame]:
    """Yield every frame of a file, or of the image files in a folder."""
    return (frame for file in image_files(path) for frame in read_frames(file))


def only_frame(path: Path) -> Frame:
    frames = read_frames(path)
    first = next(frames)
    if next(frames, None):
        raise SkySieveError(f"{path}: it holds several frames, and its labels do not say which they are for")
    return first


def complete(found: Iterable[Detections]) -> Iterator[Detections]:
    for index, detections in enumerate(found):
        if detections.dropped:
            raise SkySieveError(f"frame {index} overflowed the event buffer, so its score would be wrong")
        yield detections


def upright_size(image: Path) -> tuple[int, int]:
    """Return a labelled picture's width and height. Raises SkySieveError if viewers would turn it."""
    from PIL import Image

    width, height = next(read_headers(image)).shape[::-1]
    # Pillow cannot open every TIFF that we read, and then no labelling tool has turned it either.
    with suppress(OSError), Image.open(image) as picture:
        if picture.format != "PNG" and picture.getexif().get(_ORIENTATION, 1) > 1:
            raise SkySieveError(
                f"{image}: its EXIF tag turns it, so its labels may be for either way up; "
                "save it upright, as `mogrify -auto-orient` does"
            )
    return width, height
