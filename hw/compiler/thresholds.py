"""Checks the thresholds that FINN derives, in float32, against those that export proved equal to the CPU."""

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper

from ...host.errors import SkySieveError
from ...quant.exactness import accumulator_range, thresholds
from .ordering import in_stream_order


def check_thresholds(exported: ModelWrapper, lowered: ModelWrapper) -> None:
    convolutions, products = in_stream_order(exported, "Conv"), in_stream_order(lowered, "MVAU")
    for convolution, product in zip(convolutions, products, strict=True):
        activation = lowered.find_consumer(product.output[0])
        if activation is None or activation.op_type != "Thresholding":
            continue
        multipliers = exported.get_initializer(exported.find_producer(convolution.input[1]).input[1]).ravel()
        biases = np.rint(exported.get_initializer(convolution.input[2]) / multipliers)
        proven = np.array([thresholds(*channel) for channel in zip(biases, multipliers, strict=True)])
        inputs = lowered.get_tensor_datatype(product.input[0])
        least, greatest = accumulator_range(
            lowered.get_initializer(product.input[1]).T, inputs.min(), inputs.max()
        ).T
        # Thresholds beyond what the accumulator can reach all act alike.
        derived, proven = (
            np.clip(levels.T, least, greatest + 1)
            for levels in (lowered.get_initializer(activation.input[1]), proven)
        )
        if not np.array_equal(np.ceil(derived), proven):
            raise SkySieveError(f"FINN's thresholds for {convolution.name} differ from the CPU's rounding")
