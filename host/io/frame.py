"""One image, and where it came from."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..imaging.pixels import checked_image, to_counts
from .headers.header import Header

#: What a reader yields for each frame: its header, and a function that decodes it. The function is valid
#: until the next entry is yielded.
Entries = Generator[tuple[Header, Callable[[], NDArray[Any]]], None, None]
_NO_FILE = Path("the array")


@dataclass(frozen=True)
class Frame:
    """One image and its header.

    `index` counts from 0 within the file. `image` is in the file's units, with any colour on a last axis.
    """

    path: Path
    index: int
    image: NDArray[Any]
    header: Header

    @classmethod
    def from_array(cls, image: ArrayLike, index: int = 0) -> "Frame":
        array = checked_image(image)
        return cls(_NO_FILE, index, array, Header((array.shape[0], array.shape[1]), index=index))

    @property
    def pixels(self) -> NDArray[np.uint16]:
        return to_counts(self.image)
