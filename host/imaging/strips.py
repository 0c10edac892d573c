"""The light along straight lines of a frame, sampled without interpolation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Positions
from .sky import estimate_sky

Singles = NDArray[np.float32]

#: The sky is measured in blocks of this many steps, from this many pixels on each side of the strip.
BLOCK, _FLANK = 16, 3


@dataclass(frozen=True)
class Strips:
    """Strips of pixels along several lines, in arrays of lines × steps × pixels across.

    A step is a row, or a column for a line that is nearer horizontal. Step `steps // 2` is at `origins`.
    `along` and `across` are distances from there, in pixels. `light` has the background subtracted, and is 0
    outside the frame. `flanks` is the light beside the strip, on its brighter side.
    """

    origins: Positions
    along: Singles
    across: Singles
    light: Singles
    flanks: Singles
    noise: Singles
    in_frame: NDArray[np.bool_]

    @classmethod
    def cut(
        cls, image: NDArray[Any], centres: Positions, directions: Positions, steps: int, reach: int
    ) -> "Strips":
        """Cut a strip out of the image along each line.

        `steps` is a multiple of BLOCK. `reach` counts the pixels on each side, including the background's.
        """
        is_flat = np.abs(directions.real) >= np.abs(directions.imag)
        slant, start = (np.where(is_flat, part.real, part.imag) for part in (directions, centres))
        origins = centres + (np.rint(start) - start) / slant * directions
        along = (np.arange(steps) - steps // 2) / np.abs(slant)[:, None]
        places = origins[:, None] + along * directions[:, None]
        nearest, sideways = np.rint(places), np.where(is_flat, 1j, 1)[:, None]
        offsets = np.arange(-reach, reach + 1, dtype=np.int32)
        rows, columns = (
            part(nearest).astype(np.int32)[..., None] + part(sideways).astype(np.int32)[..., None] * offsets
            for part in (np.imag, np.real)
        )
        inside = (rows >= 0) & (rows < image.shape[0]) & (columns >= 0) & (columns < image.shape[1])
        pixels = image.ravel().take(rows * image.shape[1] + columns, mode="clip").astype(np.float32)
        pixels[~inside] = np.nan
        beside = np.concatenate([pixels[..., :_FLANK], pixels[..., -_FLANK:]], axis=2)
        sky, noise = (
            np.nan_to_num(part).reshape(len(centres), -1).repeat(BLOCK, axis=1).astype(np.float32)
            for part in estimate_sky(beside.reshape(-1, BLOCK * 2 * _FLANK))
        )
        pixels -= sky[..., None]
        pixels[~inside] = 0
        off_line, widths = (
            (part / directions[:, None]).imag.astype(np.float32)[..., None]
            for part in (nearest - places, sideways)
        )
        return cls(
            origins,
            along.astype(np.float32),
            off_line + widths * offsets[_FLANK:-_FLANK].astype(np.float32),
            pixels[..., _FLANK:-_FLANK],
            np.asarray(np.maximum(_sum(pixels[..., :_FLANK]), _sum(pixels[..., -_FLANK:])) / _FLANK),
            noise,
            inside[..., reach],
        )

    def is_clear(self, height: NDArray[Any]) -> NDArray[np.bool_]:
        """Mark the steps where no star lies beside a ridge of this height."""
        return np.asarray(self.flanks < 2 * self.noise + 0.3 * height)


@dataclass(frozen=True)
class Profiles:
    """A Gaussian ridge fitted at each step of some strips: its `height`, and that height's `error`.

    `shift` is the height times the ridge's distance from the line, and `spread` the height times the square
    of the σ that would fit better.
    """

    height: Singles
    error: Singles
    shift: Singles
    shift_error: Singles
    spread: Singles

    @classmethod
    def fit(cls, strips: Strips, across: Singles, sigmas: NDArray[Any]) -> "Profiles":
        """Fit a ridge of width `sigmas` at each step.

        `across` replaces the strips' own, so that a line can move without new samples.
        """
        variances = (sigmas**2).astype(np.float32)[:, None]
        squares = across * across
        weights = np.exp(np.maximum(squares * (-0.5 / variances[..., None]), -20))
        weighted, norm = weights * strips.light, _sum(weights * weights)
        # Whole counts, or a picture with no noise at all, must not give an error of zero.
        noise = np.maximum(strips.noise, 1e-3 * np.abs(strips.light).max(axis=(1, 2))[:, None] + 1e-6)
        error = noise / np.sqrt(norm)
        shift, spread = (2 * _sum(weighted * moment) / norm for moment in (across, squares))
        return cls(_sum(weighted) / norm, error, shift, error * np.sqrt(2 * variances), spread)


def smoothed(values: NDArray[Any]) -> NDArray[Any]:
    """Return the mean of each step and its two neighbours."""
    smooth = values.copy()
    smooth[:, 1:-1] = (values[:, :-2] + values[:, 1:-1] + values[:, 2:]) / 3
    return smooth


def _sum(values: Singles) -> Singles:
    """Sum over the last axis, which is too short for `sum` to be quick."""
    return np.einsum("...k->...", values)
