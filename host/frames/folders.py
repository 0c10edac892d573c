"""Re-exports image_files under the name by which the board's notebook imports it."""

from ..io.folders import image_files

__all__ = ["image_files"]
