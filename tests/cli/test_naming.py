"""From frames with no WCS to named observations, and from a table to the same."""

import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import skysieve
from astropy.io import fits
from astropy.table import Table
from ccsds_ndm import Tdm
from skysieve.cli.main import main
from skysieve.host.astrometry.earth import to_vectors
from skysieve.host.io import read_frames
from skysieve.host.io.headers.instants import Reading, to_instant, utc_text
from skysieve.host.pipeline import Pipeline
from skysieve.host.stages import cameras
from skysieve.scenes.orbits import as_tle
from skysieve.scenes.passes import FIRST_NUMBER, LAG, MAGNITUDE, MOUNTS, SITE, simulate_pass
from support.cameras import TAN, rows
from support.orbits import NOW, by_skyfield, overhead, shifted, track_of
from support.true_skies import sky, true_wcs
from support.videos import write_video

GEO = 35786
LOCATION = ["--location", ",".join(map(str, SITE))]
NAMED = ["--link", "--catalog", "night/elements.tle"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def written_pass(tmp_path_factory):
    night = tmp_path_factory.mktemp("night")
    assert main(["simulate", "--pass", "fixed", "--out", str(night)]) == 0
    return night


@pytest.fixture
def night(written_pass):
    return Path(shutil.copytree(written_pass, "night"))


def table_of(capsys, *arguments, status=0):
    capsys.readouterr()
    assert main(list(arguments)) == status
    said = capsys.readouterr()
    return rows(said.out), said.err


def read_iod(path):
    """The number, instant, unit vector and magnitude of each line, by the format's columns."""
    for line in Path(path).read_text().splitlines():
        instant = to_instant(Reading.of(datetime.strptime(line[23:40], "%Y%m%d%H%M%S%f")), "UTC")
        ra, dec = 15 * int(line[47:49]) + int(line[49:54]) / 4000, int(line[55:57]) + int(line[57:61]) / 6000
        magnitude = int(line[66:70]) / 10 if line[66:] else None
        yield int(line[:5]), instant, to_vectors(np.array([ra, dec * int(line[54] + "1")])), magnitude


def across_track(satrec, lines):
    """In degrees."""
    instants, vectors = (np.array([line[column] for line in lines]) for column in (1, 2))
    normals = np.cross(by_skyfield(satrec, instants), by_skyfield(satrec, instants + 0.1))
    return np.degrees(np.abs((vectors * normals).sum(axis=1)) / np.linalg.norm(normals, axis=1))


@pytest.mark.parametrize("mount", MOUNTS)
def test_frames_with_no_wcs_give_iod_lines_with_the_right_number(mount):
    assert main(["simulate", "--pass", mount, "--out", "night"]) == 0
    assert "CTYPE1" not in fits.getheader("night/0000.fits")
    assert main(["detect", "night", *NAMED, "--out", "night.iod"]) == 0
    named = [line for line in read_iod("night.iod") if line[0] < 90000]
    assert [line[0] for line in named] == [FIRST_NUMBER] * 8
    assert across_track(simulate_pass(0, mount=mount).orbits[0], named).max() < 0.5 * MOUNTS[mount][0] / 800
    assert np.median([line[3] for line in named]) == pytest.approx(MAGNITUDE, abs=0.11)


def test_the_table_the_tracks_and_the_unknown_are_written_and_identify_agrees(night, capsys):
    table, said = table_of(capsys, "detect", "night", *NAMED, "--tracks", "t.csv", "--unknown", "unknown.iod")
    named = [row for row in table if row["norad_id"]]
    assert {(row["norad_id"], row["object_name"]) for row in named} == {("80001", "MADE-UP 80001")}
    assert np.median([float(row["in_track_s"]) for row in named]) == pytest.approx(LAG, abs=0.03)
    assert all(int(row["wcs_stars"]) > 200 and float(row["wcs_residual_arcsec"]) < 20 for row in table)
    assert "is 80001 (MADE-UP 80001)" in said and "unknown: track" in said and "stars matched" in said
    assert sorted(row["norad_id"] for row in rows(Path("t.csv").read_text())) == ["", "80001"]
    unknown = list(read_iod("unknown.iod"))
    assert len(unknown) == len(table) - len(named) == 8 and {line[0] for line in unknown} <= {90001, 90002}

    for name in ("early.csv", "early.ecsv", "early.jsonl"):
        assert main(["detect", "night", "--link", "--solve", "--out", name]) == 0
        later, _ = table_of(capsys, "identify", name, "--catalog", "night/elements.tle", *LOCATION)
        assert [{**row, "in_track_s": "", "cross_track_deg": ""} for row in later] == [
            {**row, "in_track_s": "", "cross_track_deg": ""} for row in table
        ]
    for out in ("later.iod", "later.ecsv"):
        assert main(["identify", name, "--catalog", "night/elements.tle", *LOCATION, "--out", out]) == 0
    assert main(["detect", "night", *NAMED, "--out", "direct.iod"]) == 0
    assert Path("later.iod").read_text() == Path("direct.iod").read_text()
    assert set(Table.read("later.ecsv")["norad_id"].compressed()) == {FIRST_NUMBER}


def test_tdm_has_names_and_magnitudes_with_the_unknown_last(night):
    assert main(["detect", "night", *NAMED, "--out", "night.tdm"]) == 0
    known, unknown = Tdm.from_file("night.tdm").body.segments
    assert known.metadata.participant_2 == "80001" and unknown.metadata.participant_2.startswith("UNKNOWN")
    magnitudes = [each.value for each in known.data.observations if each.keyword == "MAG"]
    assert len(magnitudes) == 8 and np.median(magnitudes) == pytest.approx(MAGNITUDE, abs=0.11)


@pytest.mark.parametrize("link", [["--link"], []])
def test_workers_a_stream_and_python_give_the_serial_rows(night, capsys, link):
    options = ["night", *link, "--catalog", "night/elements.tle"]
    serial, _ = table_of(capsys, "detect", *options)
    assert sum(row["norad_id"] == "80001" for row in serial) >= 7  # with no --link, as lone streaks
    assert table_of(capsys, "detect", *options, "--jobs", "2")[0] == serial
    assert table_of(capsys, "stream", *options)[0] == serial
    table = skysieve.detect("night", link=bool(link), catalog="night/elements.tle", location=SITE)
    assert [str(each) for each in table["norad_id"].filled(0)] == [row["norad_id"] or "0" for row in serial]


def test_a_slow_live_camera_is_not_taken_for_stopped_while_its_frames_wait_to_be_linked(night, monkeypatch):
    now, named = [0.0], []
    monkeypatch.setattr(cameras, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with closing(Pipeline(skysieve.Config(link=True, catalog="night/elements.tle"))) as pipeline:
        for record in pipeline.read(
            frame for path in sorted(night.glob("*.fits")) for frame in read_frames(path)
        ):
            record.read_at = now[0] = now[0] + 30
            named += [*pipeline.process([record]), *pipeline.finish(only_silent=True)]
        now[0] += 1000
        named += pipeline.finish(only_silent=True)
    assert sum(bool(row.identity and row.identity.satellite) for each in named for row in each.rows) == 8


def test_a_restarted_stream_keeps_the_names_of_its_tracks(night):
    Path("later").mkdir()
    late = [path.rename("later" / Path(path.name)) for path in sorted(night.glob("*.fits"))[5:]]
    command = ["stream", "night", *NAMED, "--out", "t.csv", "--tracks", "tracks.csv"]
    assert main(command) == 0
    for path in late:
        path.rename(night / path.name)
    assert main(command) == 0
    assert [row["norad_id"] for row in rows(Path("t.csv").read_text())].count("80001") == 8
    assert {(row["norad_id"], row["rows"]) for row in rows(Path("tracks.csv").read_text())} == {
        ("80001", "8"),
        ("", "8"),
    }


def test_solving_is_implied_only_where_a_position_is_needed(night, capsys):
    assert not any(row["ra_deg"] for row in table_of(capsys, "detect", "night/0003.fits")[0])
    assert all(row["ra_deg"] for row in table_of(capsys, "detect", "night/0003.fits", "--field", "14")[0])
    _, said = table_of(capsys, "detect", "night/0003.fits", "--no-solve", "--out", "a.iod", status=1)
    assert "needs a time and a sky position" in said
    fits.writeto("night/cloud.fits", np.full((600, 800), 500, np.uint16), fits.getheader("night/0000.fits"))
    assert main(["detect", "night", "--out", "b.iod"]) == 0  # a cloudy frame has nothing to place


def test_with_no_site_the_rows_are_kept_and_the_cure_is_named(night, capsys):
    for path in night.glob("*.fits"):
        fits.delval(path, "SITELAT")
    table, said = table_of(capsys, "detect", "night", *NAMED, status=1)
    assert len(table) == 16 and said.count("give --location") == 1
    assert any(row["norad_id"] for row in table_of(capsys, "detect", "night", *NAMED, *LOCATION)[0])


def test_the_catalogue_overrules_a_header_that_names_another_of_its_objects():
    assert main(["simulate", "--pass", "tracking", "--out", "night"]) == 0
    for path in Path("night").glob("*.fits"):
        fits.setval(path, "NORAD", value=FIRST_NUMBER + 1)
    assert main(["detect", "night", *NAMED, "--out", "night.iod"]) == 0
    assert {line[0] for line in read_iod("night.iod") if line[0] < 90000} == {FIRST_NUMBER}


def test_a_saturated_or_cut_object_has_no_magnitude():
    streaks = [([100 + 100j, 140 + 120j], 4.0), ([300 + 200j, 330 + 240j], -2), ([380 + 30j, 520 + 80j], 3)]
    fits.writeto("frame.fits", sky(true_wcs(), more=streaks).clip(0, 4095))
    table = skysieve.detect("frame.fits", solve=True)
    table.sort("x")
    assert table["mag"][0] == pytest.approx(4, abs=0.1) and list(table["mag"].mask) == [False, True, True]


def test_a_video_gives_a_few_named_normal_points_both_ways(capsys):
    satrec, rate = overhead(7, 1500), 10
    places = [row.place for row in track_of(satrec, step=1 / rate, rows=45)]
    wcs = true_wcs(places[22], 10, shape=(240, 320))
    spots = [complex(*map(float, wcs.world_to_pixel_values(*place))) for place in places]
    frames = [sky(wcs, stars=60, more=[([spot] * 2, 6.0)], seed=n) for n, spot in enumerate(spots)]
    write_video("sky.mkv", [frame + 500 for frame in frames], rate=rate)
    Path("e.tle").write_text(as_tle([satrec]))
    detect, naming = ["detect", "sky.mkv", "--start", utc_text(NOW) + "Z"], ["--catalog", "e.tle", *LOCATION]
    assert (
        main([*detect, *naming, "--out", "direct.iod"]) == main([*detect, "--solve", "--out", "t.csv"]) == 0
    )
    assert main(["identify", "t.csv", *naming, "--out", "later.iod"]) == 0
    for path in ("direct.iod", "later.iod"):
        lines = list(read_iod(path))
        assert 3 <= len(lines) <= 6 and {line[0] for line in lines} == {7}
        assert across_track(satrec, lines).max() < 0.5 * 10 / 320


def write_tracks(tracks, path="tracks.csv"):
    lines = (
        f"{label},{utc_text(row.instant)},{row.place[0]:.6f},{row.place[1]:.6f}\n"
        for label, track in tracks.items()
        for row in track
    )
    Path(path).write_text(text := "track,time_utc,ra_deg,dec_deg\n" + "".join(lines))
    return text


IDENTIFY = ["identify", "tracks.csv", "--catalog", "e.tle", *LOCATION]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "My night\n\n" + text.replace(",", ";").replace(".", ",").replace("T", " ") + ";;;\n",
        lambda text: text.replace(",", "\t").replace("time_utc", "Time UTC"),
        lambda text: "".join(f"{line},\n" for line in text.splitlines()),
        lambda text: "\n".join(text.splitlines()[:1] + text.splitlines()[:0:-1]),
        lambda text: "\n".join(map(json.dumps, rows(text))),
    ],
)
@pytest.mark.parametrize("labels", [(1, 2), (0, 1), ("A", "B 7")])
def test_a_bare_table_is_named_however_it_was_saved(capsys, saved, labels):
    one, other = overhead(11), overhead(12, 1500, seed=1)
    Path("e.tle").write_text(as_tle([one]))
    text = write_tracks(dict(zip(labels, map(track_of, (one, other)), strict=True)))
    Path("tracks.csv").write_text(saved(text), newline="")
    table, said = table_of(capsys, *IDENTIFY)
    assert {(row["track"], row["norad_id"]) for row in table} == {
        (str(labels[0]), "11"),
        (str(labels[1]), ""),
    }
    assert f"unknown: track {labels[1]} " in said and len(table) == 10


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("dec_deg", "dec"), "needs the columns"),
        (
            ("2026-01-01T01:00:02.000000", "01/02/2026 01:00:02"),
            "line 3: time_utc is '01/02/2026 01:00:02', which could",
        ),
        (("2026-01-01T01:00:02.000000", "2026-01-01 01:00"), "has no seconds"),
        (("02.000000,", "02.000000,12h"), "line 3: ra_deg is '12h"),
        (("02.000000,", "02.000000,1,"), "line 3: it has more cells"),
    ],
)
def test_a_bad_table_is_refused_by_its_line(capsys, change, said):
    Path("e.tle").write_text(as_tle([overhead()]))
    Path("tracks.csv").write_text(write_tracks({1: track_of(overhead())}).replace(*change))
    assert (
        said in table_of(capsys, *IDENTIFY, "--out", "out.csv", status=1)[1] and not Path("out.csv").exists()
    )


def test_identify_keeps_its_input_and_users_text_stays_text(capsys):
    satrec = overhead()
    Path("e.tle").write_text(
        as_tle([satrec]).replace("MADE-UP 1", "=1+1") + "1 00002U garbled, and far too short\n"
    )
    text = write_tracks({1: track_of(satrec)}).replace("\n", ",-3.5\n").replace("-3.5", "My Note", 1)
    Path("tracks.csv").write_text(text)
    table, said = table_of(capsys, *IDENTIFY)
    assert (table[0]["object_name"], table[0]["my_note"]) == ("'=1+1", "-3.5") and "e.tle: line 4" in said
    assert (
        "write to another" in table_of(capsys, *IDENTIFY, "--out", "tracks.csv", "--overwrite", status=1)[1]
    )
    assert Path("tracks.csv").read_text() == text


def test_joined_tables_and_a_stray_row_spread_no_name(capsys):
    one, other = overhead(11), overhead(12, GEO, seed=1)
    Path("e.tle").write_text(as_tle([one, other]))
    stray = track_of(other, start=NOW + 20, rows=1)
    write_tracks({1: track_of(one, rows=9) + stray + track_of(other, start=NOW + 86400, step=30, rows=2)})
    assert [row["norad_id"] for row in table_of(capsys, *IDENTIFY)[0]] == ["11"] * 9 + ["", "12", "12"]


@pytest.mark.parametrize("broken", [{"CD1_1": "wide"}, {"CTYPE2": "DEC--XYZ"}])
def test_a_frame_whose_wcs_is_unusable_is_solved(broken):
    pixels = sky(true_wcs(), more=[([100 + 100j, 160 + 130j], 3)])
    fits.writeto("frame.fits", pixels, fits.Header(TAN | broken))
    assert list(skysieve.detect("frame.fits", solve="missing")["wcs_source"]) == ["solved"]


def test_a_southern_site_is_not_taken_for_an_option(capsys):
    Path("e.tle").write_text(as_tle([overhead()]))
    write_tracks({1: track_of(overhead())})
    assert "33.9000° S" in table_of(capsys, *IDENTIFY[:4], "--location", "-33.9,-170,10")[1]


@pytest.mark.parametrize("clock", [0, 1.7, -3])
def test_a_wrong_clock_is_told_from_the_satellites(capsys, clock):
    satrecs = [overhead(number, 700 + 100 * number, seed=number) for number in range(1, 7)]
    Path("e.tle").write_text(as_tle(satrecs))
    errors = np.random.default_rng(0).normal(0, 0.15, 6)
    truths = (shifted(each, 9, error) for each, error in zip(satrecs, errors, strict=True))
    write_tracks({number: track_of(each, clock=clock) for number, each in enumerate(truths, 1)})
    suggestion = table_of(capsys, *IDENTIFY)[1].partition("if so, add ")[2].split(" ")[0]
    assert bool(suggestion) == bool(clock) and float(suggestion or 0) == pytest.approx(-clock, abs=0.15)
    table, said = table_of(capsys, *IDENTIFY, "--time-offset", suggestion or "0")
    assert "clock" not in said and max(abs(float(row["in_track_s"])) for row in table) < 0.4
