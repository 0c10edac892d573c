"""Re-exports Bundle under the name by which the manual imports it."""

from .inference.bundle import Bundle

__all__ = ["Bundle"]
