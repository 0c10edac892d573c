"""Build folders as a board reads them, made without place-and-route."""

import json
import struct

from skysieve.host.board.build_folder import BITSTREAM, BUNDLE, REPORT
from skysieve.hw.board import load_board

#: Only the sync word: on the simulated board, the design is the simulator's.
CONFIGURATION = bytes.fromhex("aa995566")


def write_build(folder, bundle, board="pynq-z2", **changes):
    board = load_board(board)
    bundle.save(folder / BUNDLE)
    header = struct.pack(">h9xhci", 9, 1, b"e", len(CONFIGURATION))
    (folder / BITSTREAM).write_bytes(header + CONFIGURATION)
    report = {
        "model": bundle.name,
        "bundle_hash": bundle.hash,
        "board": board.name,
        "family": board.family,
        "control_address": board.control_address,
        "axi_data_width": board.axi_data_width,
        "clock_mhz": 100,
        "cycles_per_frame": 1234,
    }
    (folder / REPORT).write_text(json.dumps(report | changes))
    return folder
