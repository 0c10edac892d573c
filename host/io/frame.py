"""One image, and where it came from."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..astrometry.wcs import Turn
from ..imaging.pixels import to_counts
from .headers.header import Header

#: What a reader yields for each frame. The function decodes it, and holds good until the next is yielded.
Entries = Generator[tuple[Header, Callable[[], NDArray[Any]]], None, None]


@dataclass(frozen=True)
class Frame:
    """`index` counts from 0 within the file. `image` is in the file's units, with any colour on a last axis.

    `mark` is what a ledger keeps, to know the frame again after a restart. `turn` is set once the frame
    is searched, if it shares a WCS with others.
    """

    path: Path
    index: int
    image: NDArray[Any]
    header: Header
    mark: tuple[int, ...] = ()
    turn: Turn | None = None

    @property
    def pixels(self) -> NDArray[np.uint16]:
        return to_counts(self.image)
