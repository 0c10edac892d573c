"""The name by which the manual imports Bundle."""

from .inference.bundle import Bundle

__all__ = ["Bundle"]
