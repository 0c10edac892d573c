"""Runs one model on one engine: cuts frames into tiles, and decodes their events into detections."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..detections import Detection, Detections, Finds
from ..errors import SkySieveError
from ..imaging.rgb import to_rgb
from .bundle import Bundle
from .decode.boxes import BoxDecoder
from .decode.points import PointDecoder
from .decode.streaks import StreakDecoder
from .engine import Engine, Tile
from .events import Floats, logit_threshold
from .scales import LEAST_SHARE, default_scales, surest_scale
from .tiling import Placement, place_tiles

#: A scale is not tried if it leaves a side of the image shorter than this.
_LEAST_SIDE = 16


class Finder(Protocol):
    """One model, ready to search images.

    `finds` is "points", "streaks" or "boxes". `threshold` is the least score reported, and may be changed.
    """

    name: str
    engine: str
    finds: str
    threshold: float

    def find_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        """Yield each image's detections, in order. It may read ahead."""

    def close(self) -> None: ...


class Decoder(Protocol):
    """The steps of a search that differ between points, streaks and boxes."""

    def pixels(self, image: ArrayLike) -> NDArray[np.uint16]: ...

    def least_score(self, threshold: float) -> float:
        """Return the least score of an event that a detection with the score `threshold` may be made from."""

    def rows(self, events: NDArray[np.void]) -> Floats:
        """Return a row for each of a tile's events. It starts with x and y, and holds no other position."""

    def detections(self, rows: Floats, shape: tuple[int, ...], threshold: float) -> list[Detection]:
        """Return the detections, best first, from the rows of all the tiles of an image of this shape."""


class BundleFinder:
    """The Finder that runs a bundle on an engine. With no `scale`, a box model uses its default scales."""

    def __init__(self, bundle: Bundle, engine: Engine, engine_name: str, scale: float | None = None) -> None:
        self.bundle, self.name, self.engine = bundle, bundle.name, engine_name
        self.finds, self.threshold = bundle.picker.finds, bundle.picker.default_threshold
        self.runner = engine
        self._scales = default_scales(bundle.card) if scale is None else (scale,)
        self._decoders = [_decoder(bundle, each) for each in self._scales]

    def find_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        if len(self._decoders) > 1:
            return map(self._at_best_scale, images)
        return self._search(((image, self._decoders[0]) for image in images), self.threshold)

    def _at_best_scale(self, image: ArrayLike) -> Detections:
        rgb, usual = to_rgb(image), self.bundle.picker.default_threshold
        count = max(sum(min(rgb.shape[:2]) * scale >= _LEAST_SIDE for scale in self._scales), 1)
        searches = ((rgb, decoder) for decoder in self._decoders[:count])
        tried = dict(
            zip(
                self._scales[:count],
                self._search(searches, min(self.threshold, LEAST_SHARE * usual)),
                strict=True,
            )
        )
        scale = surest_scale(tried, rgb.size // 3, usual)
        note = f"searched at scale {scale:g}, where {self.name} was surest; --scale sets one for all images"
        boxes = (box for box in tried[scale] if box.score >= self.threshold)
        return Detections(boxes, tried[scale].dropped, [note], scale=scale)

    def _search(
        self, searches: Iterable[tuple[ArrayLike, Decoder]], threshold: float
    ) -> Iterator[Detections]:
        tile, least_score = self.bundle.tile, self._decoders[0].least_score(threshold)
        waiting: deque[tuple[tuple[int, ...], tuple[Placement, ...], Decoder]] = deque()

        def tiles() -> Iterator[Tile]:
            for image, decoder in searches:
                pixels = decoder.pixels(image)
                placements = place_tiles(pixels.shape, tile)
                waiting.append((np.shape(image)[:2], placements, decoder))
                yield from (placement.cut(pixels, tile) for placement in placements)

        results = self.runner.run(tiles(), logit_threshold(self.bundle.picker, least_score))
        for first in results:
            shape, placements, decoder = waiting.popleft()
            found = list(chain([first], islice(results, len(placements) - 1)))
            rows = [
                placement.claim(decoder.rows(result.events))
                for placement, result in zip(placements, found, strict=True)
            ]
            dropped = sum(result.found - len(result.events) for result in found)
            found_here = decoder.detections(np.concatenate(rows), shape, threshold)
            yield Detections(found_here, dropped, scale=self._scales[0])

    def close(self) -> None:
        self.runner.close()


def _decoder(bundle: Bundle, scale: float) -> Decoder:
    if bundle.picker.finds == Finds.BOXES:
        return BoxDecoder(bundle, scale)
    if scale != 1:
        raise SkySieveError(
            f"only a model that finds boxes takes a scale, and {bundle.name} finds {bundle.picker.finds}"
        )
    return StreakDecoder(bundle) if bundle.picker.finds == Finds.STREAKS else PointDecoder(bundle)
