"""Checks class_chooser.sv against host/inference/reference/picker.py."""

import json
import os

import cocotb
import numpy as np
from skysieve.host.inference.reference.picker import choose_class
from skysieve.sim.bench import receive, start, stream_sink, stream_source
from support.beats import to_beats


@cocotb.test()
async def choices_equal_the_reference(dut):
    biases, values = json.loads(os.environ["BIASES"]), int(dut.VALUES.value)
    rng = np.random.default_rng(0)
    # Ties, the whole range, and logits that are all below the box and the padding.
    outputs = np.hstack([rng.integers(low, high, (values, 6)) for low, high in ((0, 2), (-32760, 32760))])
    outputs[: len(biases), ::3] = rng.integers(-32760, -5, (len(biases), 4))
    outputs[0, 1], outputs[len(biases) - 1, 2] = 9, 9
    source, sink = stream_source(dut, "s", stall=0.2), stream_sink(dut, "m", stall=0.9)
    await start(dut)
    source.send_nowait(to_beats(outputs.T, 1, 16))
    expected = to_beats(choose_class(outputs[: len(biases) + 4, None], biases)[:, 0].T, 6, 16)
    assert await receive(sink, len(expected)) == expected
