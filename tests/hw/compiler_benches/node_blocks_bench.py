"""One cocotb test for each block of node_blocks.sv. Inputs are set, and outputs read, on falling edges."""

import random
from itertools import islice

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge
from skysieve.sim.bench import stalls, start, stream_source


def pack(values, bits):
    return sum(value % 2**bits << bits * place for place, value in enumerate(values))


async def begin(dut):
    dut.want.value = dut.credit.value = dut.room.value = dut.begins.value = 0
    await start(dut)
    await FallingEdge(dut.clk)


@cocotb.test()
async def bit_counter_counts_every_pattern_in_each_position(dut):
    await begin(dut)
    for pattern in range(128):
        columns = [[number >> bit & 1 for bit in range(7)] for number in (pattern, pattern * 37 + 11)]
        dut.addends.value = pack([pack(pair, 1) for pair in zip(*columns, strict=True)], 2)
        await FallingEdge(dut.clk)
        for ones, twos in ((7, 0), (5, 1), (3, 2), (3, 0)):
            counts = [sum(bits[:ones]) + 2 * sum(bits[ones : ones + twos]) for bits in columns]
            planes = [pack([count >> plane & 1 for count in counts], 1) for plane in range(3)]
            assert getattr(dut, f"count_{ones}_{twos}").value == pack(planes, 2)


@cocotb.test()
async def lut_rom_holds_its_contents_by_column(dut):
    await begin(dut)
    for address in range(16):
        dut.address.value = address
        await FallingEdge(dut.clk)
        assert dut.word.value == pack([0xC9E7 >> address & 1, 0x1234 >> address & 1], 1)


@cocotb.test()
async def credit_counter_has_room_exactly_when_a_burst_fits(dut):
    await begin(dut)
    taken = fullest = credit = 0
    for idle, blocked in islice(zip(stalls(0.4, 1), stalls(0.5, 2), strict=True), 2000):
        # A credit takes one clock more to count than a launch.
        room = taken + credit + 3 <= 8
        assert dut.has_room.value == room
        credit = int(taken > 0 and not blocked)
        dut.want.value, dut.credit.value = not idle, credit
        taken += 3 * (room and not idle) - credit
        fullest = max(fullest, taken)
        await FallingEdge(dut.clk)
    assert fullest == 8


@cocotb.test()
async def plane_sequencer_gives_each_phase_its_planes_without_a_gap(dut):
    vectors = [[random.randrange(8) for _ in range(5)] for _ in range(40)]
    source = stream_source(dut, "s", stall=0.5)
    await begin(dut)
    source.send_nowait(pack(vector, 3) for vector in vectors)
    launches, outputs = [], []
    for full in islice(stalls(0.4, 3), 2000):
        dut.room.value = not full
        await RisingEdge(dut.clk)
        if dut.launch.value:
            assert not full
            launches.append(len(outputs))
        await FallingEdge(dut.clk)
        outputs.append((int(dut.phase.value), int(dut.plane.value)))
    assert [outputs[clock : clock + 3] for clock in launches] == [
        [(phase, pack([value >> bit & 1 for value in vector], 1)) for bit in (2, 1, 0)]
        for vector in vectors
        for phase in range(3)
    ]


@cocotb.test()
async def plane_accumulator_joins_planes_and_adds_constants_in_order(dut):
    await begin(dut)
    clocks = 600
    sums = [[random.randrange(256) for _ in range(4)] for _ in range(clocks)]
    launches, beats = [], []
    for clock, idle in zip(range(clocks), stalls(0.4, 4), strict=False):
        begins = not idle and clock - 1 not in launches and clock < clocks - 20
        launches += [clock] * begins
        dut.begins.value, dut.sums.value = begins, pack(sums[clock], 8)
        await FallingEdge(dut.clk)
        if dut.totals_valid.value:
            beats.append(int(dut.totals.value))
    joined = [2 * high + low for at in launches for high, low in zip(sums[at + 3], sums[at + 4], strict=True)]
    totals = [total + 0x11 * (place % 12) for place, total in enumerate(joined)]
    assert len(beats) > 100
    assert beats == [pack(totals[place : place + 2], 8) for place in range(0, len(totals), 2)]
