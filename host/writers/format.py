"""What every output format does."""

from abc import ABC, abstractmethod
from pathlib import Path

from ..record import Record


class Format(ABC):
    """An output format: a heading, each frame's lines and an ending.

    A file with no ending can be added to later.
    """

    #: Whether a file with no rows is of any use.
    may_be_empty = True

    def continue_from(self, path: Path) -> None:  # noqa: B027 (most formats have nothing to do)
        """Prepare to add to this file, which an earlier run began."""

    def heading(self) -> str:
        return ""

    @abstractmethod
    def lines(self, record: Record) -> str:
        """Return the text of one frame's rows. Raises SkySieveError if this format cannot hold them."""

    def ending(self) -> str:
        return ""

    def remarks(self, record: Record) -> list[str]:
        """Return what the user should know about how this frame was written."""
        return []
