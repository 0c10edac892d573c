"""`--serve`: a read-only web page with the latest frame and the counts."""

import ipaddress
import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from itertools import islice
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from ..errors import SkySieveError
from ..record import Record
from ..writers.preview import marked_png
from ..writers.tables import named_rows

_LONGEST_SIDE = 1280
_ROWS_SHOWN = 20


class Page:
    """A run's web page. A picture is drawn only when a browser asks, so an unwatched page costs nothing."""

    def __init__(
        self,
        address: tuple[str, int],
        description: str,
        counts: Callable[[], dict[str, float]],
        *,
        colour: bool,
    ) -> None:
        self._description, self._counts, self._colour = description, counts, colour
        self._latest: tuple[float, Record] | None = None
        self._drawn: tuple[float, bytes] | None = None
        self._drawing = threading.Lock()
        try:
            self._server = _Server(address, self)
        except OSError as error:
            raise SkySieveError(
                f"cannot serve on {address[0]}, port {address[1]}: {error.strerror}"
            ) from error
        host, port = self._server.socket.getsockname()[:2]
        self.is_private = ipaddress.ip_address(host).is_loopback
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def show(self, record: Record) -> None:
        self._latest = self._counts()["frames"], record

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path: str) -> tuple[str, bytes] | None:
        """Return the content type and the content at this URL path, or None if there is none."""
        if path == "/":
            return "text/html; charset=utf-8", (files(__package__) / "page.html").read_bytes()
        if path == "/status.json":
            return "application/json", json.dumps(self._status()).encode()
        if path == "/frame.png" and (latest := self._latest):
            with self._drawing:
                if not self._drawn or self._drawn[0] != latest[0]:
                    self._drawn = (
                        latest[0],
                        marked_png(
                            latest[1].frame, latest[1].listed(), colour=self._colour, longest=_LONGEST_SIDE
                        ),
                    )
                return "image/png", self._drawn[1]
        return None

    def _status(self) -> dict[str, Any]:
        latest = None
        if self._latest:
            serial, record = self._latest
            rows = list(islice(named_rows(record), _ROWS_SHOWN))
            latest = {
                "serial": serial,
                "file": record.name,
                "frame": record.frame.index,
                "count": len(record.rows),
                "rows": rows,
            }
        return {
            "detector": self._description,
            **self._counts(),
            "latest": latest,
        }


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], page: Page) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.page = page
        super().__init__(address, _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser went away
            super().handle()

    def do_GET(self) -> None:
        # Another site can reach a loopback port by pointing its own name there.
        if self.server.page.is_private and not _is_loopback(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost")
        elif not (answer := self.server.page.answer(self.path.partition("?")[0])):
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", answer[0])
            self.send_header("Content-Length", str(len(answer[1])))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(answer[1])

    def log_message(self, *_: Any) -> None:
        pass


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
