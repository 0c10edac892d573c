"""Checks the order, depth and rate of stream_fifo.sv and stream_register.sv."""

import os

import cocotb
from cocotb.triggers import ClockCycles
from skysieve.sim.bench import receive, start, stream_sink, stream_source

BEATS = [value * 37 % 256 for value in range(600)]


@cocotb.test()
@cocotb.parametrize((("source_stall", "sink_stall"), [(0.6, 0.1), (0.1, 0.6)]))
async def keeps_order_under_stalls(dut, source_stall, sink_stall):
    source, sink = stream_source(dut, "s", stall=source_stall), stream_sink(dut, "m", stall=sink_stall)
    await start(dut)
    source.send_nowait(BEATS)
    assert await receive(sink, len(BEATS)) == BEATS


@cocotb.test()
async def holds_its_depth_and_then_passes_a_beat_a_clock(dut):
    source, sink = stream_source(dut, "s"), stream_sink(dut, "m")
    sink.pause = True
    await start(dut)
    for beat in BEATS:  # One beat a frame, so that the source counts the beats that it still holds.
        source.send_nowait([beat])
    await ClockCycles(dut.clk, 100)
    assert len(BEATS) - source.count() - 1 >= int(os.environ["HOLDS"])
    sink.pause = False
    await ClockCycles(dut.clk, len(BEATS) + 4)
    assert sink.read_nowait() == BEATS
