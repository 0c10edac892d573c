"""What every output format does."""

from abc import ABC, abstractmethod
from pathlib import Path

from ..record import Record


class Format(ABC):
    """A file is the heading, each frame's lines and the ending. One with no ending can be added to later."""

    #: Whether a file with no rows is of any use.
    may_be_empty = True

    def continue_from(self, path: Path) -> None:  # noqa: B027 (most formats have nothing to do)
        """Prepare to add to this file, which an earlier run began."""

    def heading(self) -> str:
        return ""

    @abstractmethod
    def lines(self, record: Record) -> str:
        """Raises SkySieveError if this frame cannot be written in this format."""

    def ending(self) -> str:
        return ""

    def remarks(self, record: Record) -> list[str]:
        """What the user should know of how this frame was written."""
        return []
