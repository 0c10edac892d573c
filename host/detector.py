"""Frames in, detections out, through any engine."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from numpy.typing import ArrayLike

from .bundle import Bundle
from .detections import Detections
from .finder import open_finder


class Detector:
    """Finds satellites with `model`: a shipped model's name, a bundle's path or a Bundle.

    `engine` is "cpu", "rtl" or "fpga"; by default the FPGA on a board and the CPU elsewhere.
    `threshold` is the least score reported; by default the model's own. Frames may have up to 2**28 pixels.
    """

    def __init__(
        self,
        model: str | Path | Bundle | None = None,
        *,
        engine: str | None = None,
        threshold: float | None = None,
        scale: float = 1,
        device: str | None = None,
        stars: str | None = None,
        dark: ArrayLike | None = None,
        link: bool = False,
    ) -> None:
        self._finder = open_finder(model, engine=engine, threshold=threshold, scale=scale, device=device)
        self.engine, self.threshold = self._finder.engine, self._finder.threshold
        self.description = f"{self._finder.name} on the {self.engine} engine, threshold {self.threshold:g}"

    def detect(self, image: ArrayLike) -> Detections:
        (detections,) = self.detect_many([image])
        return detections

    def detect_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        """Each image's detections, in order. It reads ahead, to keep the FPGA busy."""
        return self._finder.find_many(images)

    def close(self) -> None:
        self._finder.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
