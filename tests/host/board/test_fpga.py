"""How the fpga engine finds its build. test_fpga_on_pynq.py runs it."""

import sys
from dataclasses import replace

import pytest
from skysieve.host.board import fpga
from skysieve.host.board.fpga import FpgaEngine, built_bundle
from skysieve.host.errors import SkySieveError
from support.build_folders import write_build
from support.stand_in import BUNDLE

OTHER = replace(BUNDLE, name="other", network=b"other")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", [".", "copied", "build/stand-in-pynq-z2"])
def test_the_only_build_at_hand_is_the_default(here, place):
    write_build(here / place, BUNDLE)
    bundle = built_bundle(None)
    assert (bundle.hash, bundle.build.path) == (BUNDLE.hash, here / place)


def test_the_current_folder_comes_before_those_below(here):
    write_build(here, OTHER)
    write_build(here / "below", BUNDLE)
    assert built_bundle(None).name == "other"
    assert built_bundle("stand-in").name == "stand-in"


def test_a_name_stands_for_the_build_whatever_its_tile(here):
    write_build(here / "a", BUNDLE.with_tile(640, 480))
    write_build(here / "b", OTHER)
    assert built_bundle("stand-in").tile.shape == (480, 640)
    with pytest.raises(SkySieveError, match=r"more than one build is at hand \(.*/a, .*/b\): run in the one"):
        built_bundle(None)
    with pytest.raises(SkySieveError, match=r"found no build of fullres here.*make bitstream"):
        built_bundle("fullres")


@pytest.mark.parametrize("model", ["far/away/folder", "far/away/folder/model.sieve"])
def test_a_path_names_a_build_anywhere(here, model):
    folder = write_build(here / "far/away/folder", BUNDLE)
    assert built_bundle(model).build.path == folder


def test_a_loose_bundle_needs_a_build_with_its_hash(here):
    write_build(here, BUNDLE.with_tile(640, 480))
    BUNDLE.save(here / "loose.sieve")
    with pytest.raises(SkySieveError, match=f"found no build of stand-in with the hash {BUNDLE.hash[:16]}"):
        FpgaEngine(built_bundle("loose.sieve"))


def test_an_unfinished_build_is_refused(here):
    write_build(here / "a", BUNDLE, clock_mhz=None)
    with pytest.raises(SkySieveError, match=r"a/report\.json: not a finished build's report"):
        built_bundle("a")
    (here / "a/skysieve.bit").unlink()
    with pytest.raises(SkySieveError, match=r"a: not a build folder: it must hold skysieve\.bit"):
        built_bundle("a")


def test_without_pynq_the_error_says_what_to_do(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynq", None)
    write_build(here, BUNDLE)
    with pytest.raises(SkySieveError, match=r"the fpga engine needs PYNQ .*sudo -i.*--engine cpu"):
        FpgaEngine(BUNDLE)


def test_a_board_is_known_by_its_fpga_manager(here, monkeypatch):
    monkeypatch.setattr(fpga, "FPGA_MANAGER", here / "firmware")
    assert not fpga.on_board()
    (here / "firmware").touch()
    assert fpga.on_board()
