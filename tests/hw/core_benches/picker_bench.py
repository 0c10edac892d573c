"""picker.sv against host/picker.py."""

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from skysieve.host.picker import pick
from skysieve.host.settings import PickerSettings
from skysieve.sim.bench import StreamSink, StreamSource, start
from support.beats import to_beats


@cocotb.test()
async def events_equal_the_reference(dut):
    shape = (3, int(dut.ROWS.value), int(dut.COLUMNS.value))
    rng = np.random.default_rng(0)
    source = StreamSource(dut, "s", stall=0.2)
    sink = StreamSink(dut, "m", stall=0.5, fields=("data", "last"))
    await start(dut)
    for threshold in (-32768, 1):
        dut.threshold.value = threshold
        tiles = [rng.integers(-limit, limit, shape) for limit in (32768, 2, 3, 32768, 32768, 32768)]
        tiles += [np.full(shape, -32768), np.full(shape, 1)]
        sink.paused = True  # until the event queue has filled
        for outputs in tiles:
            source.send(to_beats(outputs.transpose(1, 2, 0), 3, 16))
        await ClockCycles(dut.clk, 3500)
        sink.paused = False
        for outputs in tiles:
            events = pick(outputs, threshold, PickerSettings((), (), 0, outputs.size)).events
            *found, end = await sink.receive(len(events) + 1)
            assert found == [(int.from_bytes(event.tobytes(), "little"), 0) for event in events]
            assert end[1] == 1
