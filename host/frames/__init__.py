"""Re-exports read_frames under the name by which the board's notebook imports it."""

from ..io import read_frames

__all__ = ["read_frames"]
