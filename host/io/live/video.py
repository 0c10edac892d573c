"""Reads frames from a Video4Linux device, through FFmpeg."""

import statistics
from collections import deque
from collections.abc import Generator
from pathlib import Path

from ...errors import SkySieveError, needs_extra
from ..video import grey_picture
from .arrival import Arrival, Missed

_INTERVALS_KEPT, _INTERVALS_NEEDED = 9, 3


class VideoSource:
    """A video device as a source. With no `size` or `pixel_format`, the device keeps its own setting."""

    def __init__(self, path: Path, size: tuple[int, int] | None, pixel_format: str | None) -> None:
        with needs_extra("video", "a video device"):
            import av  # noqa: F401
        self._path = path
        # The kernel stamps each frame as it arrives. This has FFmpeg give that as a Unix time.
        self._options = {"timestamps": "abs"}
        if size:
            self._options["video_size"] = "{}x{}".format(*size)
        if pixel_format:
            self._options["input_format"] = pixel_format

    def events(self) -> Generator[Arrival | Missed, None, None]:
        import av

        gaps = _Gaps()
        try:
            with av.open(str(self._path), format="v4l2", options=self._options) as device:
                for packet in device.demux(device.streams.video[0]):
                    if packet.pts is None or packet.time_base is None:
                        return
                    arrived = float(packet.pts * packet.time_base)
                    if missed := gaps.missed_before(arrived):
                        yield Missed("the device's stamps show gaps", missed)
                    try:
                        pictures = packet.decode() if packet.size else []
                    except av.FFmpegError:
                        pictures = []
                    if not pictures:
                        yield Missed("the device sent damaged ones")
                    for picture in pictures:
                        yield Arrival(grey_picture(picture), arrived)
        except av.FFmpegError as error:
            raise SkySieveError(
                f"{self._path}: cannot read it as a video device: {error.strerror}"
            ) from error


class _Gaps:
    """Counts the frames that the device or its driver lost, from gaps in their times.

    The usual interval comes from recent frames, as a camera's rate falls with the light.
    """

    def __init__(self) -> None:
        self._last: float | None = None
        self._intervals: deque[float] = deque(maxlen=_INTERVALS_KEPT)

    def missed_before(self, arrived: float) -> int:
        last, self._last = self._last, arrived
        if last is None or arrived <= last:
            return 0
        known = len(self._intervals) >= _INTERVALS_NEEDED
        usual = statistics.median(self._intervals) if known else arrived - last
        self._intervals.append(arrived - last)
        return max(round((arrived - last) / usual) - 1, 0)
