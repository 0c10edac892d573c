"""Checks colour_splitter.sv against host/inference/reference/colour.py."""

import cocotb
import numpy as np
from skysieve.host.inference.engine import Tile
from skysieve.host.inference.reference.codes import CODE_BITS
from skysieve.host.inference.reference.colour import COLOURS, colour_codes
from skysieve.sim.bench import receive, start, stream_sink, stream_source
from support.beats import to_beats


@cocotb.test()
async def codes_equal_the_reference(dut):
    width, height, lanes = (int(getattr(dut, name).value) for name in ("WIDTH", "HEIGHT", "LANES"))
    pixels = np.random.default_rng(0).integers(2**16, size=(height, width), dtype=np.uint16)
    source, sink = stream_source(dut, "s", stall=0.2), stream_sink(dut, "m", stall=0.3)
    await start(dut)
    for valid in ((width, height), (width - 3, height - 1), (1, 1)):
        dut.valid_width.value, dut.valid_height.value = valid
        source.send_nowait(to_beats(pixels, lanes, 16))
        expected = to_beats(colour_codes(Tile(pixels, *valid)), lanes * COLOURS, CODE_BITS)
        assert await receive(sink, len(expected)) == expected
