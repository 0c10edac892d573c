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


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def tiles_back_to_back_take_the_estimated_time(dut):
    source, sink = stream_source(dut, "s"), stream_sink(dut, "m")
    await start(dut)
    finished = []
    source.send_nowait(beat for tile in INPUTS for beat in tile)
    for expected in OUTPUTS:
        assert await receive(sink, len(expected)) == expected
        finished.append(get_sim_time("ns") / CLOCK_NS)
    cycles = finished[1] - finished[0]
    # The estimate ignores how much of the wait between tiles the FIFOs absorb, which shows on tiles so small.
    assert CASE["least_share"] * CASE["cycles_per_tile"] <= cycles <= 1.02 * CASE["cycles_per_tile"]
    fifos = [part.fifo for name, part in dut._items() if name.startswith("streamingfifo")]
    Path("fifos.json").write_text(json.dumps([(int(f.DEPTH.value), int(f.maxcount.value)) for f in fifos]))


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def stalls_and_a_reset_in_mid_tile_change_nothing(dut):
    source, sink = stream_source(dut, "s", stall=0.3), stream_sink(dut, "m", stall=CASE["sink_stall"])
    await start(dut)
    source.send_nowait(INPUTS[1][: len(INPUTS[1]) // 2])
    for _ in range(len(INPUTS[1]) // 2):
        await RisingEdge(dut.clk)
        while not (dut.s_axis_tvalid.value and dut.s_axis_tready.value):
            await RisingEdge(dut.clk)
    await reset(dut)
    sink.clear()
    source.send_nowait(INPUTS[0])
    assert await receive(sink, len(OUTPUTS[0])) == OUTPUTS[0]
    await ClockCycles(dut.clk, 200)
    assert sink.empty()
