"""Checks conditioner.sv against host/inference/reference/conditioner.py."""

import os

import cocotb
from cocotb.triggers import ClockCycles
from skysieve.host.inference.engine import Tile
from skysieve.host.inference.reference.codes import CODE_BITS
from skysieve.host.inference.reference.conditioner import condition
from skysieve.host.inference.settings import ConditionerSettings
from skysieve.sim.bench import receive, reset, start, stream_sink, stream_source
from support.beats import to_beats
from support.frames import hard_frames


@cocotb.test()
async def codes_equal_the_reference(dut):
    width, height, lanes, *settings = (
        int(getattr(dut, name).value)
        for name in ("WIDTH", "HEIGHT", "LANES", "LOOK_AHEAD", "STRIP", "SLOWNESS", "BAND_LIMIT_LOG2")
    )
    source, sink = stream_source(dut, "s", stall=0.15), stream_sink(dut, "m", stall=0.25)
    frames = hard_frames(width, height, seed=int(os.environ["SEED"]))
    await start(dut)

    source.send_nowait(to_beats(frames[1], lanes, 16)[: width * height // lanes // 2])
    await ClockCycles(dut.clk, width * height // lanes // 3)
    source.clear()
    await reset(dut)
    sink.clear()

    for valid, batch in (((width, height), frames), ((width - 3, height - 1), frames[:1])):
        dut.valid_width.value, dut.valid_height.value = valid
        for frame in batch:
            source.send_nowait(to_beats(frame, lanes, 16))
        for index, frame in enumerate(batch):
            codes = condition(Tile(frame, *valid), ConditionerSettings(*settings))
            expected = to_beats(codes, lanes, CODE_BITS)
            assert await receive(sink, len(expected)) == expected, f"frame {index}"
