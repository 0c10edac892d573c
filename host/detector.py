"""Frames in, satellites out, through any engine."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .astrometry.mode_watch import Judgement, StarWatch
from .astrometry.tracking_mode import FEW_POINTS, POINTS, TRAILS
from .detections import Detection, Detections
from .errors import SkySieveError
from .imaging.bands import are_bands
from .imaging.flashes import measured_streaks
from .imaging.hot_pixels import Dark
from .imaging.overlaps import resolve_overlaps
from .imaging.photometry import measure, segments_of
from .imaging.pixels import grey_to_counts, to_grey
from .inference.bundle import Bundle
from .inference.finder import BundleFinder, Finder
from .stages.models import Model, Settings, open_models

#: Noise seldom reaches this, even in the largest frame.
_BRIGHT_SNR = 7
_NOTES = {
    POINTS: "the stars are points, so no point is listed: each would be a star (--stars trails lists them)",
    TRAILS: "the stars are trails, so points differ from them",
    None: "too few stars show to judge them, so a point may be a star (--stars points lists none)",
}


@dataclass(frozen=True)
class _Frame:
    """`image` is in its own units. The models that find `finds` are given `pixels`."""

    image: NDArray[Any]
    pixels: NDArray[Any]
    judgement: Judgement | None
    look: str | None
    finds: tuple[str, ...]
    notes: list[str]


class Detector:
    """Finds satellites with `model`: a shipped model's name, a bundle's path or a Bundle.

    With none, it finds streaks, and points too where the stars are not points. It judges that from each
    frame, unless `stars` is "points" or "trails". `engine` is "cpu", "rtl", "fpga" or "torch"; by default
    the FPGA on a board and the CPU elsewhere. `threshold` is the least score reported; by default the
    model's own, or a lower one if the detections are to `link`. The hot pixels of a `dark` frame are mended
    in every frame. Frames may have up to 2**28 pixels.
    """

    def __init__(
        self,
        model: str | Path | Bundle | None = None,
        *,
        engine: str | None = None,
        threshold: float | None = None,
        scale: float | None = None,
        device: str | None = None,
        stars: str | None = None,
        dark: ArrayLike | None = None,
        link: bool = False,
    ) -> None:
        if stars not in _NOTES:
            raise SkySieveError(f"the stars must be {POINTS!r} or {TRAILS!r}, not {stars!r}")
        self._given_look, self._link = stars, link
        self._dark = None if dark is None else Dark(dark)
        settings = Settings(threshold, link, {"engine": engine, "scale": scale, "device": device})
        self._lineup = open_models(model, settings, stars)
        finders = [model.finder for model in self._lineup.models]
        self.engine, self.threshold = finders[0].engine, finders[0].threshold
        #: What a model that finds boxes calls them, in its own order.
        self.classes = finders[0].bundle.picker.classes if isinstance(finders[0], BundleFinder) else ()
        self.description = "{} on the {} engine, threshold {}".format(
            " and ".join(finder.name for finder in finders),
            self.engine,
            " and ".join(f"{finder.threshold:g}" for finder in finders),
        )
        #: The start of each model's hash, by its name.
        self.models = {finder.name: _short_hash(finder) for finder in finders}
        self._watch = None
        if not stars and (model is None or "points" in self._lineup.finds):
            # Whoever names a point model expects points.
            few = FEW_POINTS if model is None else 2 * FEW_POINTS
            self._watch = StarWatch(few, every_frame=self.engine != "fpga")
        if self._dark and "boxes" in self._lineup.finds:
            self.close()
            raise SkySieveError(f"a dark frame is for the sky, and {finders[0].name} finds boxes")

    def detect(self, image: ArrayLike) -> Detections:
        (detections,) = self.detect_many([image])
        return detections

    def detect_many(self, images: Iterable[ArrayLike]) -> Iterator[Detections]:
        """Each image's detections, in order. It reads ahead, to keep the FPGA busy."""
        for finds, frames in groupby(map(self._prepare, images), lambda frame: frame.finds):
            models = self._lineup.ready(finds)
            for frame, found in _run(models, frames):
                yield found[0] if finds == ("boxes",) else self._report(frame, models, found)

    def frame_maker(self, shape: tuple[int, int]) -> Callable[[], NDArray[np.uint16]]:
        """A function, for any thread, that gives an empty frame to fill and then to detect in.

        On a board, a frame of the build's own size lies in the DMA's memory, and so is never copied.
        """
        finder = self._lineup.models[0].finder
        pool = finder.frame_pool(shape) if isinstance(finder, BundleFinder) else None
        return pool.lend if pool else lambda: np.empty(shape, np.uint16)

    def close(self) -> None:
        self._lineup.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepare(self, given: ArrayLike) -> _Frame:
        if "boxes" in self._lineup.finds:
            image = np.asanyarray(given)
            return _Frame(image, image, None, None, ("boxes",), [])
        image = self._dark.mend(to_grey(given)) if self._dark else to_grey(given)
        pixels = grey_to_counts(image)
        judgement = self._watch.judge(pixels) if self._watch else None
        look = judgement.stars.look if judgement else self._given_look
        finds = self._lineup.choose(look)
        if self._watch and not finds:
            self._watch.forget()  # with no model to run, there is time to judge every frame
        return _Frame(image, pixels, judgement, look, finds, self._lineup.notes(look))

    def _report(self, frame: _Frame, models: list[Model], found: list[Detections]) -> Detections:
        found = [_with_streaks_measured(frame.image, some) for some in found]
        detections = [detection for some in found for detection in some]
        scores = np.array([detection.score for detection in detections])
        sure = scores >= np.repeat([model.own_threshold for model in models], [len(some) for some in found])
        is_point = np.array([detection.kind == "point" for detection in detections], bool)
        segments = segments_of(detections)
        light = measure(frame.image, segments)
        look, keep = frame.look, resolve_overlaps(segments, light.radius, scores, sure)
        if self._watch and frame.judgement and "points" in frame.finds:
            bright = segments[keep & is_point & sure & (light.snr > _BRIGHT_SNR), 0]
            look = self._watch.confirm(frame.judgement, frame.pixels, bright)
            # No star is seen to trail, yet something crosses the frame: the mount follows the stars.
            lengths = np.abs(segments[keep & sure, 1] - segments[keep & sure, 0])
            if look is None and len(bright) > 1 and lengths.max() > min(frame.pixels.shape) / 2:
                look = POINTS
            if look == POINTS:
                keep = ~is_point
                self._lineup.choose(look)
        order = np.argsort(-scores, kind="stable")
        order = order[keep[order]]
        columns = (
            part[order].tolist()
            for part in (light.flux, light.snr, light.point_error, sure | (not self._link))
        )
        rows = map(_measured, (detections[index] for index in order.tolist()), *columns)
        wanted = [(model.finder.finds, look) != ("points", POINTS) for model in models]
        notes = [_NOTES[look]] if frame.judgement or not frame.finds else []
        return Detections(
            rows,
            sum(some.dropped for some in compress(found, wanted)),
            notes + frame.notes,
            look,
            self._unsearched(frame, look),
        )

    def _unsearched(self, frame: _Frame, look: str | None) -> list[str]:
        if look == POINTS:
            kinds = ["points (the stars are points)"]
        else:
            kinds = ["points (no model for them ran)"] * ("points" not in frame.finds)
        return kinds + ["streaks (no model for them ran)"] * ("streaks" not in frame.finds)


def _short_hash(finder: Finder) -> str:
    return finder.bundle.hash[:16] if isinstance(finder, BundleFinder) else ""


def _run(models: list[Model], frames: Iterable[_Frame]) -> Iterator[tuple[_Frame, list[Detections]]]:
    """Each frame, with what each model found. The first model may read ahead."""
    if not models:
        yield from ((frame, []) for frame in frames)
        return
    waiting: deque[_Frame] = deque()

    def pixels() -> Iterator[NDArray[Any]]:
        for frame in frames:
            waiting.append(frame)
            yield frame.pixels

    for first in models[0].finder.find_many(pixels()):
        frame = waiting.popleft()
        yield (
            frame,
            [first, *(found for model in models[1:] for found in model.finder.find_many([frame.pixels]))],
        )


def _with_streaks_measured(image: NDArray[Any], found: Detections) -> Detections:
    if not found or found[0].kind != "streak":
        return found
    streaks = list(compress(found, ~are_bands(image, segments_of(found))))
    return found.with_only(measured_streaks(image, streaks) if streaks else ())


def _measured(found: Detection, flux: float, snr: float, error: float, sure: bool) -> Detection:
    # dataclasses.replace takes three times as long, and a board does this for each object.
    place = found.kind, found.x, found.y, found.score, found.x1, found.y1, found.x2, found.y2, found.cut
    errors = (error, error) if found.kind == "point" else (found.along_error, found.across_error)
    return Detection(
        *place, None if math.isnan(flux) else flux, None if math.isnan(snr) else snr, sure, None, *errors
    )
