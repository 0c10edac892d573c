"""The seeded frames on which the report compares models. No training or calibration sees them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..host.imaging.geometry import Floats
from .masks import rough_positions
from .simulator import Scene, simulate

_REPORT = 0x7A14  # the first word of a seed, as in examples.py
BRIGHT_GAIN = 1000


@dataclass(frozen=True)
class FrameSet:
    """A seeded set of frames. A `bright` set is its twin's, with the brightest star 1,000 times brighter."""

    finds: str
    side: int
    count: int
    bright: bool = False

    def scenes(self, count: int | None = None) -> list[Scene]:
        """Return the set's scenes, or enough of the first to match `count` frames of 512×512 in pixels."""
        wanted = count * (512 // self.side) ** 2 if count else self.count
        return [self._scene(index) for index in range(min(wanted, self.count))]

    def _scene(self, index: int) -> Scene:
        def drawn(gain: float) -> Scene:
            seed, side = (_REPORT, self.side, index), self.side
            return simulate(seed, task=self.finds, width=side, height=side, brightest_star_gain=gain)

        # A target that the star hides still counts.
        return Scene(drawn(BRIGHT_GAIN).pixels, drawn(1).targets) if self.bright else drawn(1)


SETS = {
    "points": FrameSet("points", 512, 48),
    "points-bright": FrameSet("points", 512, 48, bright=True),
    "streaks": FrameSet("streaks", 512, 48),
    "streaks-bright": FrameSet("streaks", 512, 48, bright=True),
    "centroids": FrameSet("points", 512, 48),
    "small-points": FrameSet("points", 128, 256),
    "small-points-bright": FrameSet("points", 128, 256, bright=True),
}


def centroid_questions(scene: Scene) -> tuple[NDArray[np.int64], Floats]:
    """Return the rough positions that every centroid network is given in this scene, and the true ones."""
    return rough_positions(scene, np.random.default_rng((_REPORT, len(scene.targets))))
