from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def exams():
    """Frames that are not ours to ship, where a checkout has them beside it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the exam data is not at {folder}")
    return folder


@pytest.fixture
def browser(tmp_path):
    from support.browser import open_browser

    with open_browser(tmp_path / "browser-profile") as driver:
        yield driver
