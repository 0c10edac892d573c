"""A cocotb test of a whole design against the events that test_shell_design.py stored."""

import os
from pathlib import Path

import cocotb
from cocotb.triggers import ClockCycles
from skysieve.host.board.registers import RESULT_VALID, Register, pack_size
from skysieve.host.board.selftest import read_reference
from support.axi_bench import AxiBench


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def gives_the_cpus_events_after_a_reset_in_mid_tile(dut):
    reference = read_reference(Path(os.environ["REFERENCE"]))
    capacity = max(result.found for result in reference.results) - 1
    bench = AxiBench(dut, stall=0.4)
    await bench.start()
    await bench.write(Register.EVENT_CAPACITY, capacity)
    await bench.write(Register.THRESHOLD, reference.threshold & 0xFFFF)
    await bench.write(Register.VALID_SIZE, pack_size(reference.tiles[0].width, reference.tiles[0].height))

    for tile in reversed(reference.tiles):
        await bench.submit(tile.pixels, capacity)
    while not bench.open_writes:
        await ClockCycles(dut.clk, 1)
    await bench.soft_reset()

    buffers = [await bench.submit(tile.pixels, capacity) for tile in reference.tiles]
    for buffer, expected in zip(buffers, reference.results, strict=True):
        assert await bench.result() == RESULT_VALID | expected.found
        assert bytes(buffer.mem) == expected.events[:capacity].tobytes().ljust(16 * capacity, b"\0")
