from contextlib import closing

import pytest
from skysieve.host.errors import SkySieveError
from skysieve.host.run.ledger import Ledger
from skysieve.host.tracking.summaries import End, Summaries, Summary

BATCHES = [b"heading\n", b"one\n", b"", b"three, a\nthree, b\n"]


def tracks_of(number):
    end = End("a", number, 0, 0, None, None, None, None)
    return Summaries({number: Summary(number, 1, end, end)})


def write(path, options=None):
    """Go on to the end from wherever the last run stopped, and return how many batches it had done."""
    with closing(Ledger(path, options or {}, resume=True)) as ledger:
        done = len(list(ledger.marks()))
        with ledger.open_output() as output:
            for number in range(done, len(BATCHES)):
                ledger.commit(output, BATCHES[number], [[number]], tracks_of(number))
        assert ledger.last_track == 3
    return done


def test_a_kill_at_any_byte_loses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    path, record = tmp_path / "a.csv", tmp_path / ".a.csv.ledger"
    write(path)
    heading, *entries = record.read_bytes().splitlines(keepends=True)
    for number, (entry, batch) in enumerate(zip(entries, BATCHES, strict=True)):
        for written in range(len(entry + batch) + 1):
            record.write_bytes(b"".join([heading, *entries[:number], entry[:written]]))
            path.write_bytes(b"".join([*BATCHES[:number], batch[: max(written - len(entry), 0)]]))
            assert write(path) == number + (written == len(entry + batch))
            assert path.read_bytes() == b"".join(BATCHES) and write(path) == len(BATCHES)


@pytest.mark.parametrize(
    "edited", [b"mine", b"heading\nONE\nthree, a\nthree, b\n", b"".join(BATCHES) + b"mine\n"]
)
def test_a_file_that_was_edited_is_left_alone(tmp_path, edited):
    write(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_bytes(edited)
    with pytest.raises(SkySieveError, match="was changed since the last run"):
        write(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == edited


def test_a_deleted_file_starts_afresh(tmp_path):
    write(tmp_path / "a.csv")
    (tmp_path / "a.csv").unlink()
    assert (write(tmp_path / "a.csv"), write(tmp_path / "a.csv")) == (0, 4)


def test_other_options_are_refused(tmp_path):
    write(tmp_path / "a.csv", {"--threshold": "0.5"})
    with pytest.raises(SkySieveError, match=r"other options \(--threshold 0.5\)"):
        write(tmp_path / "a.csv", {"--threshold": ""})
