"""Limits on what a file may hold. Where it can be, each is checked from headers before pixels are decoded."""

from ..errors import SkySieveError

#: This is over 1 hour of video at 1,000 frames a second.
MAX_FRAMES = 1 << 22
#: The largest size of one decoded frame, and of a whole gzipped or bzipped FITS file once unzipped.
MAX_DECODED_BYTES = 4 << 30
MAX_HEADER_BYTES = 8 << 20


def check_frames(count: int) -> None:
    if count > MAX_FRAMES:
        raise SkySieveError(f"a file may hold {MAX_FRAMES:,} frames, and this has {count:,} or more")


def check_decoded(size: int, what: str) -> None:
    if size > MAX_DECODED_BYTES:
        raise SkySieveError(f"{what} unpacks to more than the limit of {MAX_DECODED_BYTES >> 30} GiB")
