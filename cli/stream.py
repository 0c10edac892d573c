"""Find satellites in a camera's frames as they come: the same as host/stream.py."""

from ..host.stream import add_arguments, run

__all__ = ["add_arguments", "run"]
