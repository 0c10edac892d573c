"""Checks peak_picker.sv or cell_picker.sv against host/inference/reference/picker.py."""

from itertools import repeat

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from skysieve.host.inference.reference.picker import pick
from skysieve.host.inference.settings import PickerSettings
from skysieve.sim.bench import receive, stalls, start, stream_sink, stream_source
from support.beats import to_beats


@cocotb.test()
async def events_equal_the_reference(dut):
    shape = (int(dut.CHANNELS.value), int(dut.ROWS.value), int(dut.COLUMNS.value))
    settings = PickerSettings((), (), 0, finds="points" if dut._name == "peak_picker" else "streaks")
    rng = np.random.default_rng(0)
    source = stream_source(dut, "s", stall=0.2)
    sink, pauses = stream_sink(dut, "m"), stalls(0.5, "m 0")
    dut.kept.value = 1
    await start(dut)
    for threshold in (-32768, 1):
        dut.threshold.value = threshold
        tiles = [rng.integers(-limit, limit, shape) for limit in (32768, 2, 3, 32768, 32768, 32768)]
        tiles += [np.full(shape, -32768), np.full(shape, 1)]
        sink.set_pause_generator(repeat(True))  # until the event queue has filled
        for outputs in tiles:
            source.send_nowait(to_beats(outputs.transpose(1, 2, 0), shape[0], 16))
        await ClockCycles(dut.clk, 7 * shape[1] * shape[2])
        sink.set_pause_generator(pauses)
        for outputs in tiles:
            events = pick(outputs, threshold, settings).events
            # A tile is one frame, and the beat with TLAST carries no event.
            *found, _ = await receive(sink, 1)
            assert found == [int.from_bytes(event.tobytes(), "little") for event in events]
