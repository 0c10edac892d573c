"""A design that breaks an RTL assertion, or AXI-Stream's handshake, fails its bench."""

from pathlib import Path

import pytest
from skysieve.hw.design import RTL
from skysieve.sim.bench import run_bench

BENCHES = Path(__file__).with_name("core_benches")


def run_with_fault(folder, top, right, wrong, bench, **options):
    text = (RTL / f"{top}.sv").read_text()
    assert text.count(right) == 1
    (folder / f"{top}.sv").write_text(text.replace(right, wrong))
    parts = [RTL / f"{name}.sv" for name in ("stream_fifo", "raster_position")]
    with pytest.raises((RuntimeError, SystemExit)):
        run_bench(top, [*parts, folder / f"{top}.sv"], BENCHES / bench, build_dir=folder / "build", **options)


def test_a_fifo_that_is_too_shallow_breaks_its_assertion(tmp_path, capfd):
    run_with_fault(tmp_path, "peak_picker", ".DEPTH(COLUMNS)", ".DEPTH(4)", "picker_bench.py")
    assert "Assertion failed in peak_picker.row_above_never_overflows" in capfd.readouterr().out


def test_a_beat_that_changes_during_a_stall_is_noticed(tmp_path, capfd):
    fault = "if (advance) m_axis_tdata", "m_axis_tdata"
    run_with_fault(tmp_path, "stream_register", *fault, "buffer_bench.py", env={"HOLDS": "2"})
    assert "before that was taken" in capfd.readouterr().out
