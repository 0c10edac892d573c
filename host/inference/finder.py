"""Runs one model on one engine: cuts frames into tiles, and decodes their events into detections."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import islice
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
from .reference.sky_memory import Plane
from .scales import LEAST_SHARE, default_scales, surest_scale
from .tiling import Placement, place_tiles

#: A scale is not tried if it leaves a side of the image shorter than this.
_LEAST_SIDE = 16


class Finder(ABC):
    """One model, ready to search images.

    `thresholds` has the least score reported, for each kind of object that the model finds.
    """

    name: str
    engine: str
    thresholds: dict[Finds, float]

    @property
    def finds(self) -> Finds:
        """Return what the model's first head finds."""
        return next(iter(self.thresholds))

    @property
    def threshold(self) -> float:
        """Return the first head's threshold. Setting it sets that of every head."""
        return self.thresholds[self.finds]

    @threshold.setter
    def threshold(self, score: float) -> None:
        self.thresholds = dict.fromkeys(self.thresholds, score)

    def only(self, finds: Collection[Finds]) -> "Finder":
        """Return a finder on the same engine, which leaves out what is not among `finds`."""
        narrowed = copy(self)
        narrowed.thresholds = {kind: score for kind, score in self.thresholds.items() if kind in finds}
        return narrowed

    @abstractmethod
    def find_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        """Yield each image's detections, in order. It may read ahead."""

    @abstractmethod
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


class BundleFinder(Finder):
    """The Finder that runs a bundle on an engine. With no `scale`, a box model uses its default scales."""

    def __init__(self, bundle: Bundle, engine: Engine, engine_name: str, scale: float | None = None) -> None:
        self.bundle, self.name, self.engine = bundle, bundle.name, engine_name
        self.thresholds = {Finds(picker.finds): picker.default_threshold for picker in bundle.pickers}
        self.runner = engine
        self._scales = default_scales(bundle.card) if scale is None else (scale,)
        self._decoders = [_decoders(bundle, each) for each in self._scales]

    def find_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        if len(self._decoders) > 1:
            return map(self._at_best_scale, images)
        return self._search(((image, self._decoders[0]) for image in images), self.thresholds)

    @property
    def takes_reference(self) -> bool:
        return self.bundle.tile.reference and getattr(self.runner, "takes_reference", False)

    def find_against(
        self, image: ArrayLike, plane: Plane, *, update: bool, sift: Callable[[Floats], Floats]
    ) -> Detections:
        """Return what an image shows and its reference plane does not. With `update`, the plane takes it in.

        `sift` chooses among the rows of x, y and score that points are made from.
        """
        decoders = self._decoders[0] | {Finds.POINTS: PointDecoder(self.bundle, sift)}
        (found,) = self._search([(image, decoders)], self.thresholds, plane, update=update)
        return found

    def _at_best_scale(self, image: ArrayLike) -> Detections:
        rgb, usual = to_rgb(image), self.bundle.picker.default_threshold
        count = max(sum(min(rgb.shape[:2]) * scale >= _LEAST_SIDE for scale in self._scales), 1)
        searches = ((rgb, decoders) for decoders in self._decoders[:count])
        tried = dict(
            zip(
                self._scales[:count],
                self._search(searches, {Finds.BOXES: min(self.threshold, LEAST_SHARE * usual)}),
                strict=True,
            )
        )
        scale = surest_scale(tried, rgb.size // 3, usual)
        note = f"searched at scale {scale:g}, where {self.name} was surest; --scale sets one for all images"
        boxes = (box for box in tried[scale] if box.score >= self.threshold)
        return Detections(boxes, tried[scale].dropped, [note], scale=scale)

    def _search(
        self,
        searches: Iterable[tuple[ArrayLike, dict[Finds, Decoder]]],
        thresholds: dict[Finds, float],
        plane: Plane | None = None,
        *,
        update: bool = False,
    ) -> Iterator[Detections]:
        tile = self.bundle.tile
        waiting: deque[tuple[tuple[int, ...], tuple[Placement, ...], dict[Finds, Decoder]]] = deque()

        def tiles() -> Iterator[Tile]:
            for image, decoders in searches:
                pixels = decoders[self.finds].pixels(image)
                placements = place_tiles(pixels.shape, tile)
                waiting.append((np.shape(image)[:2], placements, decoders))
                for placement in placements:
                    cut = placement.cut(pixels, tile)
                    yield (
                        cut
                        if plane is None
                        else replace(cut, reference=placement.window(plane), update=update)
                    )

        # No event reaches a score of 1, which so turns a head off.
        logits = [
            logit_threshold(picker, decoder.least_score(thresholds[finds]) if finds in thresholds else 1)
            for picker, (finds, decoder) in zip(self.bundle.pickers, self._decoders[0].items(), strict=True)
        ]
        results = self.runner.run(tiles(), *logits)
        for first in results:
            shape, placements, decoders = waiting.popleft()
            own = [first, *islice(results, len(placements) - 1)]
            for placement, result in zip(placements, own, strict=True):
                if update and plane is not None and result.reference is not None:
                    placement.paste(result.reference, plane)
            heads = zip(*(each.heads for each in own), strict=True)
            found = Detections(scale=self._scales[0])
            for (finds, decoder), head in zip(decoders.items(), heads, strict=True):
                if finds in thresholds:
                    rows = [
                        placement.claim(decoder.rows(result.events))
                        for placement, result in zip(placements, head, strict=True)
                    ]
                    found += decoder.detections(np.concatenate(rows), shape, thresholds[finds])
                    dropped = sum(result.found - len(result.events) for result in head)
                    found.dropped += dropped
                    found.dropped_points += dropped * (finds is Finds.POINTS)
            if len(thresholds) > 1:
                found.sort(key=lambda each: -each.score)
            yield found

    def close(self) -> None:
        self.runner.close()


def _decoders(bundle: Bundle, scale: float) -> dict[Finds, Decoder]:
    """Return the decoder of each head."""
    if bundle.picker.finds == Finds.BOXES:
        return {Finds.BOXES: BoxDecoder(bundle, scale)}
    kinds = [Finds(picker.finds) for picker in bundle.pickers]
    if scale != 1:
        raise SkySieveError(
            f"only a model that finds boxes takes a scale, and {bundle.name} finds {' and '.join(kinds)}"
        )
    return {
        finds: StreakDecoder(bundle) if finds is Finds.STREAKS else PointDecoder(bundle) for finds in kinds
    }
