import json
import zipfile
from dataclasses import replace

import pytest
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.bundle import Bundle
from support.stand_in import BUNDLE


def saved_with(tmp_path, **changes):
    path = tmp_path / "model.sieve"
    BUNDLE.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_saved_bundle_opens_equal(tmp_path):
    assert Bundle.load(saved_with(tmp_path)) == BUNDLE


def test_the_hash_follows_what_decides_the_output_and_nothing_else():
    changed = [BUNDLE.with_tile(64, 64), replace(BUNDLE, network=b"x"), replace(BUNDLE, kernel=b"x")]
    assert len({bundle.hash for bundle in [BUNDLE, *changed]}) == 4
    assert replace(BUNDLE, name="other", card={"a": 1}).hash == BUNDLE.hash


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 99}, "format 99 is newer"),
        ({"conditioner": {"strip": 16}}, "do not match its hash"),
        ({"tile": None}, "not a readable bundle"),
    ],
)
def test_an_altered_bundle_is_refused(tmp_path, changes, message):
    with pytest.raises(SkySieveError, match=message):
        Bundle.load(saved_with(tmp_path, **changes))


def test_a_cut_off_bundle_is_refused(tmp_path):
    path = saved_with(tmp_path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(SkySieveError, match="not a readable bundle"):
        Bundle.load(path)


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(
        SkySieveError, match=r"fulres: neither .* \(fullres, fullres-lite, fullres-s3od, s3od, s3od-streaks\)"
    ):
        Bundle.load("fulres")
