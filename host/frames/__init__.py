"""The name by which the board's notebook imports read_frames."""

from ..io import read_frames

__all__ = ["read_frames"]
