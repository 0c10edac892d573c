"""What a live source yields: a frame that has arrived, or word that some were lost."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..frame import Frame
from ..headers.cards import Card, cards_from
from ..headers.header import Header
from ..headers.stamps import ARRIVAL, UNSYNCHRONISED
from .clock import is_synchronised


@dataclass(frozen=True)
class Arrival:
    """An image from a live source, and when it arrived.

    `unix_time` is by this computer's clock, which may or may not be `synchronised`.
    """

    image: NDArray[Any]
    unix_time: float
    synchronised: bool = field(default_factory=is_synchronised)

    def frame(self, name: Path, index: int) -> Frame:
        stamp = datetime.fromtimestamp(self.unix_time, timezone.utc).isoformat(timespec="microseconds")
        cards = cards_from([Card(ARRIVAL, stamp), Card(UNSYNCHRONISED, "" if self.synchronised else "True")])
        header = Header((self.image.shape[0], self.image.shape[1]), cards, index=index)
        return Frame(name, index, self.image, header)


@dataclass(frozen=True)
class Missed:
    cause: str
    count: int = 1
