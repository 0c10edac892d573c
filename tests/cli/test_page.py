import base64
import io
import re
import socket
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from skysieve.cli.main import main
from support.cameras import TAN, stamped
from support.frames import sky_with
from support.streams import POINTS, follow, wait_for

READ_PICTURE = """
    const picture = document.getElementById("picture"), canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [picture.naturalWidth, picture.naturalHeight];
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return canvas.toDataURL().split(",")[1];
"""


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night").mkdir()


def served_port(capsys):
    return int(re.search(r"the page is at http://127\.0\.0\.1:(\d+)/\n", capsys.readouterr().err)[1])


def test_the_page_follows_the_frames_in_a_browser(browser, capsys):
    def text(name):
        return browser.find_element("id", name).text

    def camera():
        browser.get(f"http://127.0.0.1:{served_port(capsys)}/")
        wait_for(lambda: "fullres-lite on the cpu engine" in text("detector"))
        assert text("caption") == "Waiting for the first frame."
        for count, (name, place) in enumerate(
            (("a", (100, 30)), ("<img src=x onerror=alert(1)>", (20, 60))), 1
        ):
            fits.writeto(f"night/{name}.fits", sky_with([place], snr=30), stamped(**TAN))
            wait_for(lambda name=name: text("caption") == f"night/{name}.fits, frame 0: 1 found")
            assert [text(name) for name in ("frames", "detections", "dropped")] == [
                str(count),
                str(count),
                "0",
            ]
            assert re.fullmatch(r"point .* 21:00:01.000 1[45][09]\.\d+ -[12][09]\.\d+", text("rows"))
            picture = np.asarray(
                Image.open(io.BytesIO(base64.b64decode(browser.execute_script(READ_PICTURE))))
            )
            assert np.argwhere(picture[..., 0] != picture[..., 1]).mean(axis=0) == pytest.approx(place[::-1])
        assert browser.get_log("browser") == [] and not text("stopped")

    assert follow(["night", "--serve", "0", *POINTS], camera) == 130
    wait_for(lambda: "has stopped" in text("stopped"))


def test_it_serves_only_its_own_paths_to_its_own_name(capsys):
    def status(port, path, host):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={"Host": host})
        with connection.getresponse() as response:
            return response.status

    def camera():
        port = served_port(capsys)
        asked = [("/status.json", f"localhost:{port}"), ("/../job.py", "127.0.0.1"), ("/", "other.invalid")]
        assert [status(port, *request) for request in asked] == [200, 404, 403]

    follow(["night", "--serve", "0", *POINTS], camera)


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["stream", "night", "--serve", str(taken.getsockname()[1]), *POINTS]) == 1
    assert "Address already in use" in capsys.readouterr().err
