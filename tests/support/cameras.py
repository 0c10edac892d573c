"""Files and headers as cameras write them."""

import csv
import io
import struct
from datetime import datetime, timedelta

import numpy as np
from astropy.io import fits

TAN = {
    "CTYPE1": "RA---TAN",
    "CTYPE2": "DEC--TAN",
    "CRVAL1": 150.0,
    "CRVAL2": -20.0,
    "CRPIX1": 60.0,
    "CRPIX2": 45.0,
    "CD1_1": -5e-4,
    "CD1_2": 1e-4,
    "CD2_1": 1e-4,
    "CD2_2": 5e-4,
}
NIGHT = datetime(2024, 3, 5, 21)


def stamped(seconds=0, **cards):
    """A header for a two-second exposure that starts so long after NIGHT."""
    return fits.Header({"DATE-OBS": (NIGHT + timedelta(seconds=seconds)).isoformat(), "EXPTIME": 2, **cards})


def write_cards(path, lines, image=None):
    """A FITS file with these lines in its header, just as they are, valid or not."""
    image = np.zeros((4, 6), np.int16) if image is None else image
    shape = [f"NAXIS{axis}  = {side:20}" for axis, side in enumerate(image.shape[::-1], 1)]
    cards = [f"SIMPLE  = {'T':>20}", f"BITPIX  = {16:20}", f"NAXIS   = {image.ndim:20}", *shape]
    for line in lines:
        name, _, value = line.partition("=")
        cards.append(f"{name.strip():8}= {value.strip()}")
    header = "".join(f"{card:80}" for card in [*cards, "END"]).encode()
    parts = ((header, b" "), (image.astype(">i2").tobytes(), b"\0"))
    path.write_bytes(b"".join(part + fill * (-len(part) % 2880) for part, fill in parts))
    return path


def ser_bytes(frames, stamps=(), *, order="<", flag=0, colour=0, count=None, local=None):
    """`local` is the start by the local clock, if that is not UTC."""
    frames = np.asarray(frames)

    def ticks(moment):
        return (moment - datetime.min) // timedelta(microseconds=1) * 10

    fields = (
        0,
        colour,
        flag,
        *frames.shape[2:0:-1],
        8 * frames.itemsize,
        len(frames) if count is None else count,
    )
    starts = (ticks(local or NIGHT), ticks(NIGHT)) if stamps else (0, 0)
    header = struct.pack("<14s7i40s40s40sqq", b"LUCAM-RECORDER", *fields, b"", b"ASI174\0junk", b"", *starts)
    pixels = frames.astype(frames.dtype.newbyteorder(order)).tobytes()
    return header + pixels + b"".join(struct.pack("<q", ticks(stamp)) for stamp in stamps)


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))
