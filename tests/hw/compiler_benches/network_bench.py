"""Streams tiles through `sieve_network`. CASE names a JSON file with the beats that must come out."""

import json
import os
from pathlib import Path

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge
from skysieve.sim.bench import CLOCK_NS, receive, reset, start, stream_sink, stream_source

CASE = json.loads(Path(os.environ["CASE"]).read_text())
INPUTS, OUTPUTS = CASE["inputs"], CASE["outputs"]


def connect(dut, source_stall=0.0, sink_stall=0.0):
    """Return the source, and a sink for each head. No tile is cropped."""
    dut.crop_column.value = dut.crop_row.value = 0xFFFF
    names = ("m", "m_streaks")[: len(OUTPUTS[0])]
    return stream_source(dut, "s", stall=source_stall), [
        stream_sink(dut, name, stall=sink_stall) for name in names
    ]


async def expect(sinks, heads):
    for sink, expected in zip(sinks, heads, strict=True):
        assert await receive(sink, len(expected)) == expected


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def tiles_back_to_back_take_the_estimated_time(dut):
    source, sinks = connect(dut)
    await start(dut)
    finished = []
    source.send_nowait(beat for tile in INPUTS for beat in tile)
    for heads in OUTPUTS:
        await expect(sinks, heads)
        finished.append(get_sim_time("ns") / CLOCK_NS)
    cycles = finished[1] - finished[0]
    # The estimate ignores how much of the wait between tiles the FIFOs absorb, which shows on tiles so small.
    assert CASE["least_share"] * CASE["cycles_per_tile"] <= cycles <= 1.02 * CASE["cycles_per_tile"]
    fifos = [part.fifo for name, part in dut._items() if name.startswith("streamingfifo")]
    Path("fifos.json").write_text(json.dumps([(int(f.DEPTH.value), int(f.maxcount.value)) for f in fifos]))


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def stalls_and_a_reset_in_mid_tile_change_nothing(dut):
    source, sinks = connect(dut, 0.3, CASE["sink_stall"])
    await start(dut)
    source.send_nowait(INPUTS[1][: len(INPUTS[1]) // 2])
    for _ in range(len(INPUTS[1]) // 2):
        await RisingEdge(dut.clk)
        while not (dut.s_axis_tvalid.value and dut.s_axis_tready.value):
            await RisingEdge(dut.clk)
    await reset(dut)
    for sink in sinks:
        sink.clear()
    source.send_nowait(INPUTS[0])
    await expect(sinks, OUTPUTS[0])
    await ClockCycles(dut.clk, 200)
    assert all(sink.empty() for sink in sinks)
