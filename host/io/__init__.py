"""Frames from files and folders: FITS, TIFF, SER, video, and pictures such as PNG and JPEG."""

from .frame import Frame
from .reading import read_frames, read_headers

__all__ = ["Frame", "read_frames", "read_headers"]
