"""SER video, by version 3 of Heiko Wilkens's and Grischa Hahn's description, and as programs write it."""

import math
import struct
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..errors import SkySieveError
from ..imaging.pixels import check_size
from .frame import Entries
from .headers.cards import Card, cards_from
from .headers.header import Header
from .headers.stamps import SER_STAMP
from .limits import check_frames

SER_MARKS = (b"LUCAM-RECORDER", b"INDI-RECORDER")
_HEADER = struct.Struct("<14s7i40s40s40sqq")
_RGB, _BGR = 100, 101
#: Stamps count 100 ns from the year 1. The top two bits are flags, as in .NET's DateTime.
_TICKS, _TICK_BITS = 10_000_000, (1 << 62) - 1
_ZONE_STEP = 15 * 60 * _TICKS
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class _Video:
    """A SER file's header. `count` is the frames that it claims, which is 0 until a recording ends."""

    shape: tuple[int, ...]
    colour: int
    big_endian: bool
    sample_bytes: int
    count: int
    instrument: str
    local_start: int
    utc_start: int

    @classmethod
    def read(cls, file: BinaryIO) -> "_Video":
        fields = _HEADER.unpack(file.read(_HEADER.size))
        _, _, colour, flag, width, height, depth, count, _, instrument, _, local, utc = fields
        if not 1 <= depth <= 16 or min(width, height, count) < 0:
            raise ValueError(f"its header has {count} frames of {width}x{height} at {depth} bits")
        check_size(height, width)
        shape = (height, width, 3) if colour in (_RGB, _BGR) else (height, width)
        camera = instrument.partition(b"\0")[0].decode("latin-1").strip()
        return cls(
            shape, colour, bool(flag), 1 + (depth > 8), count, camera, local & _TICK_BITS, utc & _TICK_BITS
        )

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.shape) * self.sample_bytes

    def offset(self, index: int) -> int:
        return _HEADER.size + index * self.frame_bytes


def read_ser(path: Path, first: int) -> Entries:
    with path.open("rb") as file:
        video, size = _Video.read(file), path.stat().st_size
        present = (size - _HEADER.size) // video.frame_bytes
        count = min(video.count or present, present)
        check_frames(count)
        stamped = video.count and size >= video.offset(video.count) + 8 * video.count
        to_utc = _local_to_utc(video, _ticks(file, video, 0)) if stamped else 0
        kind = _sample_type(file, video, count)
        for index in range(first, count):
            stamp = _stamp_text(ticks + to_utc) if stamped and (ticks := _ticks(file, video, index)) else ""
            cards = cards_from([Card(SER_STAMP, stamp), Card("INSTRUME", video.instrument)])
            header = Header((video.shape[0], video.shape[1]), cards, stacked=True)
            yield header, partial(_decode, file, video, kind, index)
        if count < video.count:
            raise SkySieveError(f"cut off or damaged (it has {count} of its {video.count} frames)")


def is_unfinished_ser(path: Path) -> bool:
    """Return whether the file is a SER video that is still being recorded.

    A recorder writes the frame count, and the time stamps that a start time promises, only when it stops.
    """
    with path.open("rb") as file:
        if not file.read(14).startswith(SER_MARKS):
            return False
        file.seek(0)
        try:
            video = _Video.read(file)
        except (SkySieveError, ValueError, struct.error):
            return False  # reading it will say what is wrong
    stamps = 8 * video.count if video.local_start else 0
    return not video.count or path.stat().st_size < video.offset(video.count) + stamps


def _decode(file: BinaryIO, video: _Video, kind: str, index: int) -> NDArray[Any]:
    file.seek(video.offset(index))
    image = np.frombuffer(file.read(video.frame_bytes), kind).reshape(video.shape)
    return image[..., ::-1] if video.colour == _BGR else image


def _sample_type(file: BinaryIO, video: _Video, count: int) -> str:
    """Return the NumPy type of the pixels.

    Most programs set the byte-order flag contrary to the specification, so the order that gives the smoother
    image is used.
    """
    if video.sample_bytes == 1:
        return "u1"
    roughness = dict.fromkeys([">u2", "<u2"] if video.big_endian else ["<u2", ">u2"], 0.0)
    for index in {0, count // 2} if count else ():
        file.seek(video.offset(index) + video.frame_bytes // 4 * 2)
        sample = file.read(min(_SAMPLE_BYTES, video.frame_bytes // 4 * 2))
        # A byte shifted up to fill 16 bits is smoother the wrong way round.
        if any(sample) and not any(sample[::2]) and not video.big_endian:
            return "<u2"
        for kind in roughness:
            values = np.frombuffer(sample, kind).astype(np.float64)
            # 6 samples apart is the same colour, in Bayer or RGB.
            roughness[kind] += np.abs(values[6:] - values[:-6]).sum()
    return min(roughness, key=roughness.__getitem__)


def _ticks(file: BinaryIO, video: _Video, index: int) -> int:
    file.seek(video.offset(video.count) + 8 * index)
    return int.from_bytes(file.read(8), "little") & _TICK_BITS


def _local_to_utc(video: _Video, first: int) -> int:
    """Return the ticks to add to the time stamps to make them UTC.

    They should be UTC already, but some programs write local time. The header has the start in both.
    """
    if (
        video.local_start
        and video.utc_start
        and abs(first - video.local_start) < abs(first - video.utc_start)
    ):
        return round((video.utc_start - video.local_start) / _ZONE_STEP) * _ZONE_STEP
    return 0


def _stamp_text(ticks: int) -> str:
    seconds, fraction = divmod(ticks, _TICKS)
    try:
        return f"{(datetime.min + timedelta(seconds=seconds)).isoformat()}.{fraction:07}Z"
    except OverflowError:
        return str(ticks)
