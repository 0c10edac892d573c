"""The Vivado flow: a self-contained project folder, run here or on another machine."""

import json
import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...host.board.build_folder import BITSTREAM
from ...host.errors import SkySieveError
from ...host.files import write_atomically
from ..board import Board
from ..design import Design
from ..rendering import TEMPLATES, render
from .clock import FMAX_SHARE, choose_clock, required_fmax
from .implementation import Implementation
from .netlist import Resources
from .stages import Step, digest, say
from .top import top_module

COMMAND = ("vivado", "-mode", "batch", "-source", "build.tcl")
CLOCK_PINS = {"zynq7": "FCLKCLK", "zynqmp": "PLCLK"}
MILESTONES = {
    "Command: synth_design": "synthesising",
    "Command: place_design": "placing",
    "Command: route_design": "routing",
}


def is_installed() -> bool:
    return shutil.which(COMMAND[0]) is not None


@dataclass(frozen=True)
class Project:
    """`identity` is a hash of the sources and settings. Vivado copies it into its results."""

    folder: Path
    board: Board
    min_clock_mhz: float
    identity: str

    @classmethod
    def write(cls, design: Design, board: Board, folder: Path, *, min_clock_mhz: float) -> "Project":
        """Write the project for a design that has its top level. Earlier results are left where they are."""
        period_ns = _period_ns(board, min_clock_mhz)
        constraints = render(
            "flows/clock.xdc", period_ns=period_ns, pin=CLOCK_PINS[board.family], share=f"{FMAX_SHARE:.0%}"
        )
        identity = digest([design.folder, constraints, board.part, TEMPLATES / "flows" / "build.tcl.j2"])
        script = render(
            "flows/build.tcl", top=top_module(board), part=board.part, bitfile=BITSTREAM, project=identity
        )
        shutil.rmtree(folder / "rtl", ignore_errors=True)
        shutil.copytree(design.folder, folder / "rtl")
        write_atomically(folder / "clock.xdc", constraints.encode())
        write_atomically(folder / "build.tcl", script.encode())
        return cls(folder, board, min_clock_mhz, identity)

    def is_finished(self) -> bool:
        """Whether Vivado has run to the end on these very sources."""
        results = self.folder / "results"
        try:
            summary = json.loads((results / "summary.json").read_text())
        except (FileNotFoundError, ValueError):
            return False
        return summary["project"] == self.identity and (results / BITSTREAM).exists()

    def implement(self, log: Path) -> Implementation:
        if self.is_finished():
            say("vivado: up to date")
        else:
            say("vivado: started")
            log.unlink(missing_ok=True)
            Step("vivado", self.folder, log).call(COMMAND, milestones=MILESTONES)
            if not self.is_finished():
                raise SkySieveError(f"vivado ended without results (see {log})")
        results = self.folder / "results"
        summary = json.loads((results / "summary.json").read_text())
        fmax_mhz = 1000 / (_period_ns(self.board, self.min_clock_mhz) - summary["slack_ns"])
        return Implementation(
            bitfile=results / BITSTREAM,
            resources=_read_utilization(results / "utilization.rpt"),
            fmax_mhz=fmax_mhz,
            clock_mhz=choose_clock(self.board, fmax_mhz, self.min_clock_mhz),
            tools={"vivado": summary["vivado"]},
        )


def _period_ns(board: Board, min_clock_mhz: float) -> float:
    """In whole picoseconds, as Vivado keeps it, and below the limit, so that zero slack is enough."""
    return (math.ceil(1e6 / required_fmax(board, min_clock_mhz) - 0.5) - 1) / 1000


def _read_utilization(report: Path) -> Resources:
    text = report.read_text()

    def used(row: str) -> float:
        match = re.search(rf"^\| *(?:{row})\*? *\| *([\d.]+) *\|", text, re.MULTILINE)
        if not match:
            raise SkySieveError(f"{report}: no row is named {row.replace('|', ' or ')}")
        return float(match[1])

    return Resources(
        lut=int(used("Slice LUTs|CLB LUTs")),
        flip_flops=int(used("Slice Registers|CLB Registers")),
        dsp=int(used("DSPs")),
        bram18=int(2 * used("Block RAM Tile")),
    )
