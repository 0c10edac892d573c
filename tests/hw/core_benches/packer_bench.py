"""Checks block_packer.sv against host/inference/reference/blocks.py."""

import cocotb
import numpy as np
from skysieve.host.inference.reference.blocks import pack_blocks
from skysieve.sim.bench import receive, start, stream_sink, stream_source
from support.beats import to_beats


@cocotb.test()
async def cells_equal_the_reference(dut):
    width, lanes, block = (int(getattr(dut, name).value) for name in ("WIDTH", "LANES", "BLOCK"))
    codes = np.random.default_rng(0).integers(-64, 64, (20, width))
    source, sink = stream_source(dut, "s", stall=0.3), stream_sink(dut, "m", stall=0.5)
    await start(dut)
    source.send_nowait(to_beats(codes, lanes, 7))
    expected = to_beats(pack_blocks(codes, block).transpose(1, 2, 0), block**2, 7)
    assert await receive(sink, len(expected)) == expected
