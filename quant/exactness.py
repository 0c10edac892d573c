"""Multipliers on which every way of computing an activation agrees, and the proof that they do.

Brevitas and ONNX Runtime multiply in floating point and round halves to even; FINN compares the
accumulator with thresholds and rounds halves up. A multiplier M / 2**p with M odd and above 512 makes the
product exact in float32 wherever it matters, and never a half below 256.
"""

import numpy as np
from numpy.typing import NDArray

from ..host.errors import SkySieveError
from ..models.blocks import ACTIVATION_LEVELS


def snap(multipliers: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return the nearest such multipliers, which are within 0.2%. Snapping twice changes nothing."""
    fraction, exponent = np.frexp(multipliers.astype(np.float64))
    return np.ldexp(np.floor(fraction * 512) * 2 + 1, exponent - 10).astype(np.float32)


def thresholds(bias: float, multiplier: float) -> NDArray[np.float64]:
    """Return the least accumulator value that reaches each activation level."""
    return np.ceil((np.arange(ACTIVATION_LEVELS) + 0.5) / np.float64(multiplier)) - bias


def accumulator_range(weights: NDArray[np.floating], low: int, high: int) -> NDArray[np.int64]:
    """Return the least and the greatest sum of each channel, for inputs from `low` to `high`."""
    products = np.stack([weights * low, weights * high]).reshape(2, len(weights), -1)
    return np.column_stack([products.min(0).sum(1), products.max(0).sum(1)]).astype(np.int64)


def prove_layer(
    name: str, ranges: NDArray[np.int64], biases: NDArray[np.floating], multipliers: NDArray[np.float32]
) -> None:
    """Check that float32, float64 and thresholds agree on every accumulator that each channel can reach."""
    for channel, ((least, greatest), bias, multiplier) in enumerate(
        zip(ranges, biases, multipliers, strict=True)
    ):
        sums = np.arange(least, greatest + 1)
        expected = np.searchsorted(thresholds(bias, multiplier), sums, side="right")
        for precision in (np.float32, np.float64):
            levels = np.rint(np.multiply(sums + int(bias), multiplier, dtype=precision))
            wrong = levels.clip(0, ACTIVATION_LEVELS) != expected
            if wrong.any():
                raise SkySieveError(
                    f"{name}, channel {channel}: the CPU and the fabric would disagree "
                    f"at accumulator {sums[wrong][0]}"
                )
