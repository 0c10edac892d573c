"""Zeroes the weights that cannot reach the output. Shapes stay, as a folded layer needs their divisors."""

from itertools import pairwise

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper

from .layers import Layer, find_layers


def silence_dead_channels(model: ModelWrapper) -> None:
    """A channel between two layers is dead if it never passes its first threshold, or is given no weight."""
    changed = True
    while changed:
        changed = False
        for before, after in pairwise(find_layers(model)):
            if before.results != after.sources:
                continue
            taps = _weights(model, after).reshape(-1, before.outputs, after.outputs)
            dead = np.count_nonzero(taps, axis=(0, 2)) == 0
            if before.thresholds and before.thresholds.get_nodeattr("ActVal") == 0:
                steps = model.get_initializer(before.thresholds.onnx_node.input[1])
                dead |= before.product.highest < steps[:, 0]
            changed |= _keep(model, before, ~dead)
            changed |= _keep(model, after, np.tile(~dead, len(taps))[:, None])


def _weights(model: ModelWrapper, layer: Layer) -> np.ndarray:
    return model.get_initializer(layer.matrix.onnx_node.input[1])


def _keep(model: ModelWrapper, layer: Layer, mask: np.ndarray) -> bool:
    weights = _weights(model, layer)
    model.set_initializer(layer.matrix.onnx_node.input[1], weights * mask)
    return bool((weights * ~mask).any())
