import os
import sys
from pathlib import Path

import nbformat
from astropy.io import fits
from IPython.core.interactiveshell import InteractiveShell
from support.cameras import rows, stamped
from support.frames import sky_with
from traitlets.config import Config

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "board.ipynb"


def test_the_boards_notebook_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    Path("frames").mkdir()
    fits.writeto("frames/a.fits", sky_with([(100, 30)], snr=30), stamped())
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))
    results = [shell.run_cell(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    assert all(result.success for result in results) and results[1].result.data.startswith(b"\x89PNG")
    assert "point at " in capsys.readouterr().out
    assert [row["time_utc"] for row in rows(Path("night.csv").read_text())] == ["2024-03-05T21:00:01.000000"]
