"""A bench is a set of frames, with or without labels, that models of one kind are compared on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...scenes.frames import all_frames, only_frame
from ...scenes.labelled import has_labels, read_set
from ...scenes.overhead.sets import has_boxes, read_box_set, read_rgb
from ...scenes.report_sets import SETS
from ..results import digest

Image = NDArray[Any]


@dataclass(frozen=True)
class Bench:
    """A set of frames to compare models on.

    `places` has each frame's file and its index there. `images` reads them anew, so memory stays flat.
    `truths` has each frame's targets or Boxes, or is None.
    """

    finds: str
    source: str
    places: Sequence[tuple[Path, int]]
    images: Callable[[], Iterator[Image]]
    truths: Sequence[Any] | None
    classes: Sequence[str] = ()
    scale: float | None = None

    def __len__(self) -> int:
        return len(self.places)

    @property
    def kinds(self) -> list[str]:
        """Return the kinds of object on this bench, as a table of detections spells them."""
        return [name.lower() for name in self.classes] or [self.finds[:-1]]

    def first(self, count: int | None) -> "Bench":
        return replace(
            self,
            places=self.places[:count],
            images=lambda: islice(self.images(), count),
            truths=self.truths and self.truths[:count],
        )

    def corners(self, side: int) -> "Bench":
        """Return a bench of each frame's top-left corner, with the targets whose middles are there."""
        truths = self.truths and [t[(t[:, :2] + t[:, 2:4] < 2 * side - 1).all(axis=1)] for t in self.truths]
        return replace(self, images=lambda: (image[:side, :side] for image in self.images()), truths=truths)

    def digests(self) -> list[list[float]]:
        return [digest(image) for image in self.images()]


def seeded_bench(name: str, frames: int | None) -> Bench:
    frame_set = SETS[name]
    scenes = frame_set.scenes(frames)
    return Bench(
        frame_set.finds,
        f"simulated scenes of {frame_set.side}×{frame_set.side} pixels with the paper's ranges",
        [(Path(name), index) for index in range(len(scenes))],
        lambda: (scene.pixels for scene in scenes),
        [scene.targets for scene in scenes],
    )


def own_bench(path: Path, finds: str, classes: Sequence[str] = (), scale: float | None = None) -> Bench:
    """Return a bench of the frames at `path`, with their labels if any suit a model that `finds` this."""
    if finds == "boxes" and has_boxes(path):
        box_set = read_box_set(path, training=False)
        scale = scale or (None if box_set.scale == 1 else box_set.scale)
        return Bench(
            finds,
            f"images of {path.resolve().name} ({box_set.part})"
            + (f", resampled by {scale:g}" if scale else ""),
            [(image.path, 0) for image in box_set.images],
            lambda: map(read_rgb, box_set.images),
            [image.boxes(classes) for image in box_set.images],
            classes,
            scale,
        )
    source = f"frames of {path.resolve().name}"
    if finds != "boxes" and has_labels(path):
        labelled = read_set(path)
        return Bench(
            finds,
            source,
            [(frame.path, 0) for frame in labelled],
            lambda: (only_frame(frame.path).image for frame in labelled),
            [frame.targets for frame in labelled],
        )
    places = [(frame.path, frame.index) for frame in all_frames(path)]
    scale = scale if finds == "boxes" else None
    return Bench(
        finds, source, places, lambda: (frame.image for frame in all_frames(path)), None, classes, scale
    )
