"""A bundle's whole design: its compiled network inside the fixed RTL."""

import shutil
from pathlib import Path

from ..host.inference.bundle import Bundle
from .board import Board
from .compiler.network import compile_network
from .configuration import CONFIGURATION, configuration
from .design import RTL, Design


def generate_design(
    bundle: Bundle, board: Board, folder: Path, *, dsp: bool = False, unroll: bool = True
) -> Design:
    """Write every source of `sieve_accelerator` into `folder`. The options are `compile_network`'s."""
    folder.mkdir(parents=True, exist_ok=True)
    network = compile_network(bundle, board, folder, dsp=dsp, unroll=unroll)
    (folder / CONFIGURATION).write_text(
        configuration(bundle, axi_data_width=board.axi_data_width, cycles_per_tile=network.cycles_per_tile)
    )
    fixed = [path for part in (".", "conditioner", "shell") for path in sorted((RTL / part).glob("*.sv"))]
    fixed.append(RTL / "nodes" / "lap_counter.sv")
    for path in fixed:
        shutil.copyfile(path, folder / path.name)
    # The network may use the core's buffers too.
    names = dict.fromkeys([CONFIGURATION, *network.sources, *(path.name for path in fixed)])
    packages_first = sorted(names, key=lambda name: not name.endswith("_pkg.sv"))
    (folder / "files.f").write_text("\n".join(packages_first) + "\n")
    return Design(folder)
