"""The manual's commands and examples run, a page at a time, in a folder with the files that they name.

A comment before a block says `full` if it takes minutes, or `not run:` and why.
"""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from skysieve.cli.main import make_parser
from skysieve.scenes.sequences import simulate_sequence
from support.cameras import TAN, stamped
from support.frames import sky_with
from support.overhead import save, village, write_coco
from support.videos import SHAPE, star_frames, write_video

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (full|not run).*?-->\n *)?```(sh|python)\n(.*?)```", re.DOTALL)
#: This environment is already set up, so make is told to leave it alone.
MAKE = [
    "make",
    "-f",
    ROOT / "Makefile",
    f"BIN={BIN}",
    *(f"-o.venv/has-{x}" for x in ("base", "train", "hw", "report")),
]


def blocks(page, *speeds):
    found = BLOCK.findall(page.read_text())
    return [(language, textwrap.dedent(code)) for speed, language, code in found if speed in speeds]


def run_blocks(chosen, folder):
    for name, seed in (("night", 3), ("other-night", 5)):
        (folder / name).mkdir()
        for number, frame in enumerate(simulate_sequence(seed, width=320, height=240)):
            fits.writeto(folder / name / f"{number}.fits", frame.pixels, stamped(2 * frame.time, **TAN))
    fits.writeto(folder / "extra.fits", sky_with([(40, 50)]))
    fits.writeto(folder / "dark.fits", sky_with(shape=(240, 320)))
    write_video(folder / "sky.mp4", star_frames(12, lambda n: [(20 + 30j + 4 * n, 20)])[0], codec="mpeg4")
    Image.fromarray(np.indices(SHAPE)[0] > 110).save(folder / "horizon.png")
    save(folder / "harbour.png", village(0, 320, 256)[0])
    write_coco(folder / "ships/labels.json", folder / "ships", [village(seed) for seed in range(16)])
    (folder / "host").symlink_to(ROOT / "host")
    (folder / "nwpu-vhr10").symlink_to(ROOT.parent / "shared/data/nwpu-vhr10")
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for language, code in chosen:
        script = f'make() {{ command {shlex.join(map(str, MAKE))} "$@"; }}\n{code}'
        command = ["bash", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr[-3000:]}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "")], ids=lambda page: page.name)
def test_the_quick_examples_run(page, tmp_path):
    run_blocks(blocks(page, ""), tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "full")], ids=lambda page: page.name)
def test_the_long_examples_run(page, tmp_path, request):
    if "nwpu-vhr10/" in page.read_text():
        request.getfixturevalue("exams")
    run_blocks(blocks(page, "full"), tmp_path)


def test_the_other_commands_at_least_parse():
    lines = [
        line for page in PAGES for _, code in blocks(page, "full", "not run") for line in code.splitlines()
    ]
    commands = [
        words[words.index("skysieve") + 1 :]
        for line in lines
        if "skysieve" in (words := line.split("#")[0].split())
    ]
    assert len(commands) > 10
    for words in commands:
        make_parser().parse_args(words)
    targets = {line.split()[1] for line in lines if line.startswith("make ")}
    assert targets <= set(re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                target
            )
