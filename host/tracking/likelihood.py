"""How likely a faint new point is at each pixel. Summed along a path, it finds what no one frame shows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..imaging.geometry import Floats, Positions, clip_to_frame, values_at
from ..imaging.sky import estimate_sky

#: The σ of the matched filter, and of the error in a predicted position, in pixels.
_FILTER, _MISS = 1.0, 0.9
#: The rows and columns over which the background is measured, and the noise.
_BACKGROUND, _NOISE_SPAN = 15, (11, 41)
#: A variance there of up to this many times the frame's is chance.
_NOISIER = 1.4
#: The point that is looked for has this SNR after the filter. No frame counts for more than the second.
_SNR, _MOST_SNR = 3.0, 4.2
#: A change counts half where the reference has this code, about 4 σ, as a star leaves a residual.
_STAR_CODE = 12
#: The chance that an object does not show at all, as it lies on a star or has turned dark.
_HIDDEN = 0.08
_STEPS = 8  # to a unit of the logarithm


@dataclass(frozen=True)
class Likelihoods:
    """A frame's log-likelihood ratios, in 1/_STEPS, for its pixels binned by `binning`."""

    steps: NDArray[np.int8]
    binning: int

    @classmethod
    def of(
        cls, codes: NDArray[np.int8], reference: NDArray[np.int8], seen: NDArray[np.bool_], binning: int
    ) -> "Likelihoods":
        """Compare a frame's codes with those of its reference, where that has `seen` the sky."""
        from scipy import ndimage

        change = np.subtract(codes, reference, dtype=np.float32) * seen
        change -= ndimage.uniform_filter(change, _BACKGROUND)
        snrs = ndimage.gaussian_filter(change, _FILTER, truncate=2.5)
        snrs /= estimate_sky(snrs[::3, ::3].ravel(), clip=False)[1] or np.inf
        # The conditioner has not yet settled in a tile's first rows, so its codes may be noisier there.
        snrs /= np.sqrt(
            ndimage.uniform_filter(np.minimum(snrs**2, _SNR**2), _NOISE_SPAN).clip(_NOISIER) / _NOISIER
        )
        snrs /= 1 + (ndimage.maximum_filter(reference, 3).clip(0) / np.float32(_STAR_CODE)) ** 2
        ratios = np.exp(_SNR * snrs.clip(max=_MOST_SNR) - _SNR**2 / 2)
        ratios = _HIDDEN + (1 - _HIDDEN) * ndimage.gaussian_filter(ratios, _MISS, truncate=2.5)
        return cls(np.rint(_STEPS * np.log(ratios) * seen).astype(np.int8), binning)

    def at(self, places: Positions) -> Floats:
        """Return the evidence for a point at each of a frame's positions, which is 0 outside it."""
        binned = (places + (0.5 + 0.5j)) / self.binning - (0.5 + 0.5j)
        return np.asarray(
            values_at(self.steps, binned) / _STEPS * (clip_to_frame(binned, self.steps.shape) == binned)
        )
