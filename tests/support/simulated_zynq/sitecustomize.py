"""Makes a board of any Python that has this folder on its path and the real `pynq` 3.0 installed.

PYNQ's own EmbeddedDevice runs, with only /dev/mem, XRT and the kernel's FPGA manager replaced. Behind
the shell's address is the Verilated design. $SIMULATED_ZYNQ names a folder with settings.json; the
processor's registers are left there as they were when the bitstream loaded, and at exit.
"""

import atexit
import json
import os
from pathlib import Path

import numpy as np
import pynq
from pynq._3rdparty import tinynumpy
from pynq.pl_server import embedded_device, global_state
from skysieve.host.board import fpga
from skysieve.host.board.registers import RESULT_FAULT, RESULT_VALID, Register, Status
from skysieve.sim.board import Fault, SimulatedBoard

FOLDER = Path(os.environ["SIMULATED_ZYNQ"])
SETTINGS = json.loads((FOLDER / "settings.json").read_text())
PAGE = 0x1000
AWAITED = {Register.RESULT: RESULT_VALID | RESULT_FAULT, Register.STATUS: Status.READY}


class SimulatedZynq(embedded_device.EmbeddedDevice):
    BS_FPGA_MAN = str(FOLDER / "firmware")
    BS_FPGA_MAN_FLAGS = str(FOLDER / "flags")
    name = "simulated"

    def __init__(self):
        pynq.Device.__init__(self, self.name)
        self.capabilities = {"MEMORY_MAPPED": True}
        self.board = None
        self.pages = {}
        for address, value in SETTINGS["registers"].items():
            self.mmap(int(address), 4)[0] = value
        atexit.register(self.record, "at_exit.json")

    def record(self, name):
        values = {address: int(self.mmap(int(address), 4)[0]) for address in SETTINGS["registers"]}
        (FOLDER / name).write_text(json.dumps(values))

    def mmap(self, address, length):
        if address == SETTINGS["control_address"]:
            return tinynumpy.ndarray(shape=(length // 4,), dtype="u4", hook=self)
        page = self.pages.setdefault(address // PAGE, np.zeros(PAGE // 4, np.uint32))
        return page[address % PAGE // 4 :][: length // 4]

    def read(self, offset, length):
        # A real clock runs between reads. Without this, a slow simulation would meet the wall-time limits.
        value = self.board.poll(offset, AWAITED[offset], 0) if offset in AWAITED else self.board.read(offset)
        return value.to_bytes(length, "little")

    def write(self, offset, data):
        self.board.write(offset, int.from_bytes(data, "little"))

    def shutdown(self):
        """PYNQ's asks the kernel about the design that is loaded."""

    def download(self, bitstream, parser=None):
        """A build folder that holds a simulation.json has a design of its own."""
        own = Path(bitstream.bitfile_name).with_name("simulation.json")
        self.loaded = json.loads(own.read_text()) if own.exists() else SETTINGS
        super().download(bitstream, parser)

    def _xrt_download(self, data):
        self.record("at_load.json")
        self.board = SimulatedBoard(Path(self.loaded["simulator"]), Path(self.loaded["design"]), stall=0.1)
        self.board.inject(Fault[SETTINGS["fault"]])

    def allocate(self, shape, dtype, **options):
        buffer = super().allocate(shape, dtype, **options)
        buffer.freed = True  # Or PYNQ would unmap it, and call XRT.
        return buffer

    def allocate_bo(self, size, index, cacheable):
        return self.board.allocate(size)

    def map_bo(self, buffer):
        return buffer.data

    def get_device_address(self, buffer):
        return buffer.address

    def flush(self, buffer, offset, pointer, size):
        self.board.store(buffer.address + offset, buffer.data[offset:][:size].data)

    def invalidate(self, buffer, offset, pointer, size):
        self.board.load(buffer.address + offset, buffer.data[offset:][:size].data)


pynq.ps.CPU_ARCH = SETTINGS["machine"]
global_state.STATE_DIR = FOLDER
embedded_device.Path = lambda path: FOLDER if path == "/lib/firmware" else Path(path)
fpga.FPGA_MANAGER = FOLDER
pynq.Device.active_device = SimulatedZynq()
