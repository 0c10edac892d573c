"""The tests of the RTL can fail: each of these faults, put into a copy of it, is caught."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import skysieve

ROOT = Path(skysieve.__file__).parent
#: The file, its text, the faulty text, and the test that must notice.
FAULTS = {
    "a threshold that is one off": (
        "peak_picker.sv", "middle1 >= key_of(threshold)", "middle1 > key_of(threshold)",
        "test_core.py::test_pickers[peak_picker-16-31-3]",
    ),
    "a beat dropped in a stall": (
        "stream_register.sv", "<= s_axis_tvalid || !s_axis_tready", "<= s_axis_tvalid && s_axis_tready",
        "test_core.py::test_buffers[stream_register-parameters1]",
    ),
    "a negation without its carry": (
        "conditioner/compander.sv", " + EXCESS_BITS'(excess < 0)", "",
        "test_core.py::test_conditioner[2-32-33-32-32-3-0]",
    ),
    "an event past the buffer's end": (
        "shell/event_writer.sv", "found >= capacity", "found > capacity",
        "test_shell.py::test_bench[4-64]",
    ),
    "a product cut off and not rounded": (
        "nodes/strip_gate.sv", " + product_t'(2 ** (BITS - 2))", "",
        "test_compiler_blocks.py::test_operators_equal_their_modules_at_every_limit",
    ),
    "a mean cut off and not rounded": (
        "sky_memory.sv", " + MEAN_BITS'(halves3[0])", "", "test_core.py::test_sky_memory[2]",
    ),
    "a divisor that counts cropped cells": (
        "nodes/strip_mean.sv", " && kept1)", ")", "test_core.py::test_a_whole_core_with_a_reference_plane",
    ),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_still_has_its_place(fault):
    file, right, *_ = FAULTS[fault]
    assert (ROOT / "hw/rtl" / file).read_text().count(right) == 1


@pytest.mark.full
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_caught(tmp_path, fault):
    file, right, wrong, test = FAULTS[fault]
    copy = shutil.copytree(ROOT, tmp_path / "skysieve", ignore=shutil.ignore_patterns(".*", "build"))
    source = copy / "hw/rtl" / file
    source.write_text(source.read_text().replace(right, wrong))
    command, env = (
        [sys.executable, "-m", "pytest", "-m", "full or not full", f"tests/hw/{test}"],
        {**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    done = subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True)
    # Only a bench that ran prints this summary, so a copy that does not compile is no catch.
    assert done.returncode == 1 and "FAIL=" in done.stdout and "FAIL=0" not in done.stdout, done.stdout[
        -3000:
    ]
