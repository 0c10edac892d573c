"""Frames from files and folders: FITS, TIFF, PNG, JPEG and SER."""

from .frame import Frame
from .reading import read_frames, read_headers

__all__ = ["Frame", "read_frames", "read_headers"]
