"""Every form of a file of elements gives the same orbits, and a bad entry costs only itself."""

import csv
import io
import json
from xml.sax.saxutils import escape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sgp4.api import Satrec
from sgp4.exporter import export_omm
from sgp4.io import fix_checksum
from skysieve import SkySieveError
from skysieve.host.io.headers.instants import DAY
from skysieve.host.orbits.element_files import read_elements
from skysieve.host.orbits.elements import Satellite, from_tle
from skysieve.host.orbits.observer import states
from skysieve.scenes.orbits import as_tle, random_orbits
from support.orbits import NOW

TLE = as_tle(random_orbits(range(101, 104), NOW / DAY, np.random.default_rng(3)))
LINES = TLE.splitlines()
SATRECS = list(map(Satrec.twoline2rv, LINES[1::3], LINES[2::3]))
OMMS = [export_omm(each, name) for each, name in zip(SATRECS, LINES[::3], strict=True)]
_METADATA = ("OBJECT_NAME", "OBJECT_ID", "CENTER_NAME", "REF_FRAME", "TIME_SYSTEM", "MEAN_ELEMENT_THEORY")


def as_csv(omms=OMMS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(omms[0]), **dialect)
    writer.writeheader()
    writer.writerows(omms)
    return text.getvalue()


def as_xml(omms=OMMS, root="<ndm>"):
    def part(omm, is_metadata):
        return "".join(
            f"<{k}>{escape(str(v))}</{k}>\n" for k, v in omm.items() if (k in _METADATA) == is_metadata
        )

    segments = (
        f"<omm><body><segment><metadata>{part(omm, True)}</metadata>"
        f"<data><meanElements>{part(omm, False)}</meanElements></data></segment></body></omm>"
        for omm in omms
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}{"".join(segments)}</ndm>'


def as_kvn(omms=OMMS):
    def line(name, value):
        return f"{name:20}= {value}{' [deg]' * (name == 'INCLINATION')}\n"

    return "".join("CCSDS_OMM_VERS  = 2.0\n" + "".join(map(line, omm, omm.values())) for omm in omms)


FORMS = {
    "TLE": TLE,
    "TLE as Space-Track names it": TLE.replace("MADE-UP", "0 MADE-UP"),
    "TLE from Windows": "\ufeff" + TLE.replace("\n", "  \r\n\r\n"),
    "TLE pasted from a page": "# Pasted\n" + "".join(f"   {line}\n".replace(" ", "\xa0") for line in LINES),
    "TLE with no checksums": "\n".join(line[:68] for line in LINES),
    "CelesTrak's JSON": json.dumps(OMMS),
    "Space-Track's JSON": json.dumps(
        [{k: str(v) for k, v in omm.items()} | {"DECAY_DATE": None} for omm in OMMS]
    ),
    "CSV": as_csv(),
    "quoted CSV": as_csv(quoting=csv.QUOTE_ALL),
    "joined CSV": as_csv(OMMS[:1]) + as_csv(OMMS[1:]),
    "CSV from a spreadsheet": "Elements\n\n"
    + as_csv(delimiter=";").replace(".", ",").replace("-01T", "-01 "),
    "XML": as_xml(),
    "XML with a namespace": as_xml(root='<ndm xmlns="urn:ccsds:schema:ndmxml">'),
    "KVN": as_kvn(),
}


def read(tmp_path, text):
    (path := tmp_path / "elements").write_text(text, newline="")
    return read_elements(path)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_orbits(tmp_path, form):
    elements, problems = read(tmp_path, FORMS[form])
    assert not problems
    assert [each.satellite for each in elements] == [
        Satellite(number, f"MADE-UP {number}", f"25 {500 + number}A") for number in (101, 102, 103)
    ]
    day = np.array([NOW / DAY + 3])
    for each, satrec in zip(elements, SATRECS, strict=True):
        assert states(each.satrec, day)[0] == pytest.approx(states(satrec, day)[0], abs=0.001)


def test_tles_need_no_names_and_may_mix(tmp_path):
    elements, _ = read(tmp_path, "\n".join(LINES[1:6] + LINES[7:]))
    assert [each.satellite.name for each in elements] == [None, "MADE-UP 102", None]


def test_large_numbers_and_whole_seconds_are_read(tmp_path):
    alpha = [fix_checksum(line.replace("00101", "T0001")) for line in LINES[1:3]]
    assert read(tmp_path, "\n".join(alpha))[0][0].satellite.number == 270001
    omm = OMMS[0] | {"NORAD_CAT_ID": 799_501_234, "EPOCH": "2026-01-01T01:00:00"}
    assert read(tmp_path, json.dumps(omm))[0][0].satellite.number == 799_501_234


@given(st.integers(1, 2), st.integers(2, 68), st.sampled_from("0123456789X"))
def test_a_garbled_digit_is_never_used(place, column, digit):
    lines = LINES[:3]
    if (
        lines[place][column].isdigit()
        and digit != lines[place][column]
        and (digit, lines[place][column]) != ("X", "0")
    ):
        lines[place] = lines[place][:column] + digit + lines[place][column + 1 :]
        with pytest.raises(ValueError, match=f"line {place}"):
            from_tle(*lines)


def spoiled(**changes):
    return [OMMS[0], OMMS[1] | changes, OMMS[2]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n".join([*LINES[:5], *LINES[6:]]), "line 5 (MADE-UP 102) is left out, as it has no line 2"),
        ("\n".join([*LINES[:4], *LINES[5:]]), "line 5 (00102) is left out, as it has no line 1"),
        (TLE.replace(LINES[5], LINES[5][:40]), "line 2 does not have a TLE's columns"),
        (TLE.replace(LINES[5], LINES[2]), "different objects"),
        (as_csv(spoiled(MEAN_MOTION="fast")), "line 3 (MADE-UP 102) is left out, as MEAN_MOTION is 'fast'"),
        (as_csv(spoiled(EPOCH="1/13/2026 1:00")), "has no seconds"),
        (as_csv().replace("MADE-UP 102", "MADE,UP"), "more cells"),
        (
            json.dumps(spoiled(ECCENTRICITY=1.5)),
            "entry 2 (MADE-UP 102) is left out, as its elements are of no",
        ),
        (json.dumps(spoiled(MEAN_MOTION=float("nan"))), "not a number"),
        (json.dumps(spoiled(MEAN_MOTION=-1)), "no orbit"),
        (json.dumps([OMMS[0], 7, OMMS[2]]), "no fields"),
        (as_xml(spoiled(MEAN_ELEMENT_THEORY="DSST")), "DSST"),
        (as_xml(spoiled(EPHEMERIS_TYPE=4)), "SGP4-XP"),
    ],
    ids=range(13),
)
def test_a_bad_entry_is_named_and_the_rest_are_used(tmp_path, text, said):
    elements, (problem,) = read(tmp_path, text)
    assert [each.satellite.number for each in elements] == [101, 103] and said in problem


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds no TLE"),
        ("No GP data found", "it starts 'No GP data found'"),
        ("<html><body>Log in</body></html>", "holds no TLE"),
        (json.dumps(OMMS)[:-30], "cut off"),
        (as_xml()[:-30], "cut off"),
        (TLE.encode("utf-16-le").decode(), "save it as UTF-8"),
        ("\n".join(" ".join(line.split()) for line in LINES), "no entry can be used"),
    ],
    ids=range(7),
)
def test_a_file_of_no_use_says_why(tmp_path, text, said):
    with pytest.raises(SkySieveError, match=said):
        read(tmp_path, text)
