"""One HTTP request: guard it, route it, and send the answer.

This module loads little, so that the page is on its way while the rest of the library loads.
routes.py is imported once the run is open.
"""

from __future__ import annotations

import contextlib
import gzip
import re
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, unquote

from ..core import limits
from ..core.output import to_json
from . import assets
from .first_screen import first_answers, page_with_code
from .guards import Guard, Refusal

if TYPE_CHECKING:
    from ..runs.run import Run

_OPENING_SECONDS = 1.5
_SMALLEST_COMPRESSED, _PIECE = 1024, limits.MB
_API = re.compile(r"/api/([a-z]+)(?:/([^/]+))?\Z")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server_version, sys_version = "rollout-dashboard", ""
    timeout = 60  # for a client that has stalled
    disable_nagle_algorithm = True
    opening: Future[Run]
    guard: Guard
    _cookie: str | None = None

    def do_GET(self) -> None:
        self._respond(self._get)

    def do_HEAD(self) -> None:
        self._respond(self._get)

    def do_POST(self) -> None:
        self._respond(self._post)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: the page polls, and URLs may hold the token."""

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self.close_connection = True
        self._send_json(code, {"error": message or self.responses[code][0]})

    def _respond(self, route: Callable[[str, dict[str, str]], None]) -> None:
        path, _, search = self.path.partition("?")
        params = dict(parse_qsl(search))
        self._cookie, self._has_begun = None, False
        try:
            self.guard.check_host(self.headers)
            self._cookie = self.guard.check_token(self.headers, params.get("token"))
            route(unquote(path), params)
        except (ConnectionError, TimeoutError):
            self.close_connection = True
        except Exception as error:
            # An unread body would be taken for the next request.
            self.close_connection = self.close_connection or self._has_begun or route == self._post
            if not self._has_begun:
                self._send_error(error)

    def _get(self, path: str, params: dict[str, str]) -> None:
        if api := _API.search(path):
            self._send_answer(api[1], api[2], params)
        elif asset := assets.asset_named(path):
            body = (assets.RENDERER / asset).read_bytes()
            self._send_page(body) if asset == "index.html" else self._send_asset(asset, body)
        elif "." not in path.rpartition("/")[2] and "/api/" not in path and not path.endswith("/"):
            # A proxy's prefix without its slash, against which relative URLs would go astray.
            search = "".join(self.path.partition("?")[1:])
            place = f"./{quote(path.rpartition('/')[2])}/{quote(search, safe='?&=%+')}"
            self._send(307, "text/plain", b"", {"Location": place})
        else:
            raise Refusal(404, "The dashboard serves only its own page and API.")

    def _send_asset(self, name: str, body: bytes) -> None:
        """The browser asks each time whether its copy is current, so an edit shows on reload."""
        headers = {"ETag": f'W/"{zlib.crc32(body):x}-{len(body):x}"', "Cache-Control": "no-cache"}
        media_type = assets.MEDIA_TYPES[PurePosixPath(name).suffix]
        if headers["ETag"] in self.headers.get("If-None-Match", ""):
            self._begin(304, media_type, headers)
        else:
            self._send(200, media_type, body, headers)

    def _send_page(self, page: bytes) -> None:
        """The code goes out at once, so that the browser compiles it while the run is opened."""
        nonce = secrets.token_urlsafe(16)
        headers = {"Content-Security-Policy": assets.content_security_policy(page, nonce)}
        with_code = page_with_code(page.decode("utf-8", "replace"), nonce)
        if with_code is None:
            self._send(200, "text/html", page, headers)
            return

        def pieces() -> Iterator[str]:
            yield with_code
            # If the run is slow to open or has a fault, the page asks for itself and says so.
            with contextlib.suppress(Exception):
                yield first_answers(self.opening.result(_OPENING_SECONDS))

        self._stream("text/html", pieces(), headers, flush=True)

    def _send_answer(self, name: str, key: str | None, params: dict[str, str]) -> None:
        run = self.opening.result()
        from . import routes

        if name != "export":
            self._send_json(200, routes.get(run, name, key, params))
            return
        with routes.download(run, params) as (file, media_type, pieces):
            headers = {"Content-Disposition": f'attachment; filename="{file}"'}
            self._stream(media_type, pieces, headers)

    def _post(self, path: str, params: dict[str, str]) -> None:
        length = self.headers.get("Content-Length") or "0"
        if not (length.isascii() and length.isdigit()):
            raise Refusal(400, f"Content-Length must be a whole number, not {length[:40]!r}.")
        if (size := int(length.lstrip("0")[:17] or 0)) > limits.MB:
            raise Refusal(413, "A note may be 1 MB at most. Shorten it.")
        body = self.rfile.read(size)
        self.guard.check_write(self.headers)
        if not path.endswith(("/api/notes", "/api/reading")):
            raise Refusal(405, "Only api/notes and api/reading take a POST.")
        run = self.opening.result()
        from . import routes

        self._send_json(200, routes.post(run, path.rpartition("/")[2], body))

    def _send_error(self, error: Exception) -> None:
        if isinstance(error, Refusal):
            self._send_json(error.status, {"error": str(error)})
            return
        self.opening.result()
        from . import routes

        self._send_json(*routes.explained(error))

    def _stream(
        self,
        media_type: str,
        pieces: Iterable[str | bytes],
        headers: dict[str, str],
        *,
        flush: bool = False,
    ) -> None:
        """In chunks, so that a download that is cut short shows as failed."""
        packer = zlib.compressobj(1, wbits=31)
        encoding = {"Content-Encoding": "gzip"} if self._takes_gzip else {}
        self._begin(200, media_type, headers | encoding | {"Transfer-Encoding": "chunked"})
        if self.command == "HEAD":
            return
        for piece in pieces:
            data = piece if isinstance(piece, bytes) else piece.encode("utf-8", "backslashreplace")
            if encoding:
                data = packer.compress(data) + (packer.flush(zlib.Z_SYNC_FLUSH) if flush else b"")
            self._send_chunk(data)
        self._send_chunk(packer.flush() if encoding else b"")
        self.wfile.write(b"0\r\n\r\n")

    def _send_chunk(self, data: bytes) -> None:
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send_json(self, status: int, value: dict[str, Any]) -> None:
        text = to_json(value, as_ascii=True)
        if len(text) <= _PIECE:
            self._send(status, "application/json", text.encode(), {})
        else:  # the browser takes in one piece while the next is compressed
            pieces = (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))
            self._stream("application/json", pieces, {})

    def _send(self, status: int, media_type: str, body: bytes, headers: dict[str, str]) -> None:
        if len(body) >= _SMALLEST_COMPRESSED and self._takes_gzip:
            body, headers = gzip.compress(body, 1), headers | {"Content-Encoding": "gzip"}
        self._begin(status, media_type, headers | {"Content-Length": str(len(body))})
        if self.command != "HEAD":
            self.wfile.write(body)

    def _begin(self, status: int, media_type: str, headers: dict[str, str]) -> None:
        self._has_begun = True
        self.send_response(status)
        standard = {
            "Content-Type": f"{media_type}; charset=utf-8",
            "Content-Security-Policy": assets.content_security_policy(),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
        for name, value in (standard | headers).items():
            self.send_header(name, value)
        if self._cookie:
            self.send_header("Set-Cookie", self._cookie)
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()

    @property
    def _takes_gzip(self) -> bool:
        return hasattr(self, "headers") and "gzip" in self.headers.get("Accept-Encoding", "")
