"""The name by which the board's notebook imports image_files."""

from ..io.folders import image_files

__all__ = ["image_files"]
