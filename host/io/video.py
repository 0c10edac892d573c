"""Video files in MP4, MOV, AVI, MKV or WebM, through FFmpeg."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..errors import SkySieveError, needs_extra
from ..imaging.pixels import MAX_PIXELS
from .frame import Entries
from .headers.header import Header

#: FFmpeg's name for each container, by a file's first bytes. Some still pictures share MP4's first box.
_CONTAINERS = {
    "mov": re.compile(rb"(?s)....(ftyp(?!avi[fs]|hei|mif1|crx )|moov|mdat|wide|free)"),
    "avi": re.compile(rb"(?s)RIFF....AVI "),
    "matroska": re.compile(rb"\x1a\x45\xdf\xa3"),
}
#: A video whose frames end this many seconds before its stated length has been cut off.
_SLACK = 0.5


def container_of(start: bytes) -> str | None:
    """Return the container of the video that starts with these bytes, or None if they start no video."""
    return next((name for name, mark in _CONTAINERS.items() if mark.match(start)), None)


def is_video(path: Path) -> bool:
    with suppress(OSError):  # reading it will say what is wrong
        if path.is_file():
            with path.open("rb") as file:
                return container_of(file.read(16)) is not None
    return False


def grey_picture(picture: Any) -> NDArray[Any]:
    """Return the brightness of one of PyAV's frames, in 8 bits, or in 16 if it has more."""
    image: NDArray[Any] = picture.to_ndarray(
        format="gray16le" if picture.format.components[0].bits > 8 else "gray"
    )
    return image.copy()  # the frame's memory may be a driver's own buffer


def read_video(path: Path, first: int) -> Entries:
    with needs_extra("video", "a video file"):
        import av

    with path.open("rb") as file:
        name = container_of(file.read(16))
        file.seek(0)
        # With the container named, FFmpeg takes no file for a playlist of others.
        try:
            video = av.open(file, "r", name, metadata_errors="replace")
        except av.FFmpegError as error:
            raise SkySieveError(f"cut off or damaged ({error.strerror})") from error
        with video:
            if not video.streams.video:
                raise SkySieveError("it holds no video")
            stream = video.streams.video[0]
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            clock, index, damaged = _VideoClock(stream), 0, 0
            for packet in video.demux(stream):
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:
                    pictures, damaged = [], damaged + 1
                for picture in pictures:
                    # AVI stamps only the order of decoding.
                    elapsed = clock.elapsed(picture.dts if name == "avi" else picture.pts)
                    if index >= first:
                        shape = picture.height, picture.width
                        header = Header(shape, stacked=True, elapsed=elapsed, interval=clock.interval)
                        yield header, partial(grey_picture, picture)
                    index += 1
            _check_whole(video, clock, damaged)


class _VideoClock:
    """Turns a stream's time stamps into seconds from its first frame."""

    def __init__(self, stream: Any) -> None:
        self.interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        self.last = -self.interval
        self._tick = float(stream.time_base)
        self._origin: int | None = None

    def elapsed(self, stamp: int | None) -> float:
        """Return the next frame's time. One whose stamp is missing or repeated comes an interval later."""
        self._origin = stamp if self._origin is None else self._origin
        seconds = self.last if stamp is None else (stamp - (self._origin or 0)) * self._tick
        self.last = seconds if seconds > self.last else self.last + self.interval
        return self.last


def _check_whole(video: Any, clock: _VideoClock, damaged: int) -> None:
    stream = video.streams.video[0]
    if stream.duration:
        stated = float(stream.duration * stream.time_base)
    else:  # Matroska states only the length of the whole file, whose sound may go on longer
        stated = (video.duration or 0) / 1e6 * (len(video.streams) == 1)
    if damaged:
        raise SkySieveError(f"cut off or damaged ({damaged} of its frames cannot be decoded)")
    if clock.last + 2 * clock.interval + _SLACK < stated:
        raise SkySieveError(
            f"cut off or damaged (it has {clock.last + clock.interval:.1f} of its {stated:.1f} seconds)"
        )
