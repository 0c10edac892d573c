"""The `rtl` engine runs the real driver against a simulation of the design that goes on the chip."""

import sys
from importlib.metadata import version
from pathlib import Path

from ..host.board.driver import Driver
from ..host.errors import needs_extra
from ..host.inference.bundle import Bundle
from .board import SimulatedBoard

with needs_extra("hw", "the rtl engine"):
    from ..hw.board import load_board
    from ..hw.design import Design
    from .cache import cached_folder
    from .simulator import compile_simulator

PACKAGE = Path(__file__).parent.parent


class RtlEngine(Driver):
    """Simulates `design`, or else the bundle's design for the PYNQ-Z2, with DSPs if `dsp`.

    Each memory channel stalls in a `stall` share of clocks. `seed` decides which clocks those are, and
    the registers' initial values.
    """

    def __init__(
        self,
        bundle: Bundle,
        *,
        design: Design | None = None,
        dsp: bool = False,
        stall: float = 0.0,
        seed: int = 0,
    ) -> None:
        design = design or cached_design(bundle, dsp=dsp)
        super().__init__(
            SimulatedBoard(compile_simulator(design), design.folder, stall=stall, seed=seed), bundle
        )


def cached_design(
    bundle: Bundle, *, board: str = "pynq-z2", dsp: bool = False, unroll: bool = True
) -> Design:
    """Generate the bundle's design, unless the same code has done so before."""

    def generate(folder: Path) -> None:
        print(f"Generating the RTL of {bundle.name}, once for this model", file=sys.stderr)
        # Importing FINN takes seconds, which a cached design does not pay.
        with needs_extra("hw", "the rtl engine"):
            from ..hw.generate import generate_design
        generate_design(bundle, load_board(board), folder, dsp=dsp, unroll=unroll)

    with needs_extra("hw", "the rtl engine"):
        libraries = [version(name) for name in ("finn-plus", "qonnx")]
    inputs: list[Path | str] = [
        bundle.hash,
        repr(load_board(board)),
        str((dsp, unroll)),
        *libraries,
        *_generator_files(),
    ]
    return Design(cached_folder("designs", inputs, generate))


def _generator_files() -> list[Path]:
    """Return the files that decide the RTL: hw without its flows, and the host's tables and settings."""
    files = (path for path in (PACKAGE / "hw").rglob("*") if path.suffix in {".py", ".sv", ".j2", ".patch"})
    hardware = (path for path in files if "flows" not in path.relative_to(PACKAGE).parts)
    return sorted([*hardware, *(PACKAGE / "host" / "inference").rglob("*.py")])
