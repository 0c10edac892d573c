"""peak_picker.sv or cell_picker.sv against host/inference/reference/picker.py."""

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from skysieve.host.inference.reference.picker import pick
from skysieve.host.inference.settings import PickerSettings
from skysieve.sim.bench import StreamSink, StreamSource, start
from support.beats import to_beats


@cocotb.test()
async def events_equal_the_reference(dut):
    shape = (int(dut.CHANNELS.value), int(dut.ROWS.value), int(dut.COLUMNS.value))
    settings = PickerSettings((), (), 0, finds="points" if dut._name == "peak_picker" else "streaks")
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
            source.send(to_beats(outputs.transpose(1, 2, 0), shape[0], 16))
        await ClockCycles(dut.clk, 7 * shape[1] * shape[2])
        sink.paused = False
        for outputs in tiles:
            events = pick(outputs, threshold, settings).events
            *found, end = await sink.receive(len(events) + 1)
            assert found == [(int.from_bytes(event.tobytes(), "little"), 0) for event in events]
            assert end[1] == 1
