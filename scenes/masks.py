"""Labels for the paper's heads: masks of targets, and rough positions to refine."""

import numba
import numpy as np
from numpy.typing import NDArray

from ..host.imaging.geometry import Floats
from .labels import IGNORED
from .scoring import COUNTED_SNR
from .simulator import Scene

MASK_RADIUS = 1.5  # pixels from a target's track
_JITTER = 3.0


@numba.njit(cache=True, nogil=True)
def label_mask(targets: Floats, side: int, least_snr: float) -> NDArray[np.int8]:
    """Return a mask that is 1 on each target, or IGNORED, as in scoring, on one fainter than `least_snr`."""
    mask = np.zeros((side, side), np.int8)
    for x1, y1, x2, y2, snr in targets:
        start, span = complex(x1, y1), complex(x2 - x1, y2 - y1)
        for row in range(max(int(min(y1, y2)) - 2, 0), min(int(max(y1, y2)) + 3, side)):
            for column in range(max(int(min(x1, x2)) - 2, 0), min(int(max(x1, x2)) + 3, side)):
                offset = complex(column, row) - start
                along = (offset * span.conjugate()).real / max(span.real**2 + span.imag**2, 1e-12)
                miss = offset - min(max(along, 0), 1) * span
                if miss.real**2 + miss.imag**2 <= MASK_RADIUS**2 and mask[row, column] != 1:
                    mask[row, column] = 1 if snr >= least_snr else IGNORED
    return mask


def rough_positions(scene: Scene, rng: np.random.Generator) -> tuple[NDArray[np.int64], Floats]:
    """Return a rough position and the true middle of each counted target.

    The rough one is a pixel up to 3 pixels each way from a random spot on its track.
    """
    last = np.array(scene.pixels.shape[::-1]) - 1
    starts, ends = scene.targets[:, :2], scene.targets[:, 2:4]
    middles = (starts + ends) / 2
    spots = starts + (ends - starts) * rng.random((len(starts), 1))
    rough = np.rint(spots + rng.uniform(-_JITTER, _JITTER, spots.shape)).astype(np.int64).clip(0, last)
    counted = (scene.targets[:, 4] >= COUNTED_SNR) & ((middles >= 0) & (middles <= last)).all(axis=1)
    return rough[counted], middles[counted]
