"""Start the server from a command line: the copied `dashboard.py`, or `rollout-dash serve`."""

from __future__ import annotations

import argparse
import errno
import os
import secrets
import signal
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..core import own_files
from ..core.failure import Failure
from ..core.output import printable
from .guards import Guard, is_loopback
from .handler import Handler

if TYPE_CHECKING:  # `serve` prints the URL and sends the page before these are loaded
    from ..runs.manifest_file import ManifestFile
    from ..runs.run import Run

DEFAULT_PORT = 8765
_PORTS_TRIED = 50
_REST_SECONDS = 60
# Python handles a signal only between sleeps, if it came just before one or to another thread.
_SIGNAL_CHECK_SECONDS = 0.25
# A thread that wakes from a system call waits this long for a busy one. At Python's 5 ms, the page
# would wait until detection was over. Short turns waste time once many threads are asking.
_OPENING_TURN_SECONDS, _SERVING_TURN_SECONDS = 0.0002, 0.002
_EVERY_ADDRESS = ("0.0.0.0", "::", "")


def add_server_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=_port, metavar="N", help=f"default: {DEFAULT_PORT}, or the next free one")
    add("--host", default="127.0.0.1", metavar="H", help="beyond loopback, a token is required")
    add("--open", action="store_true", help="open the page in a browser")
    add("--token", nargs="?", const="", metavar="T", help="require this token, or a random one")
    add("--tokenizer", type=Path, metavar="FILE", help="a tokenizer.json, to decode token ids")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="also answer to this host name, such as a proxy's",
    )


def main(home: Path) -> int:
    """The copied dashboard: obey the manifest that lies beside it."""
    from ..manifest import ManifestError
    from ..runs.manifest_file import Several
    from ..runs.run import Run

    parser = argparse.ArgumentParser(description="Serve this run's rollouts.")
    parser.add_argument("others", nargs="*", metavar="DIR", help="detected runs to show beside it")
    add_server_options(parser)
    options = parser.parse_args()
    try:
        paths = [home / own_files.MANIFEST, *map(_manifest_of, options.others)]
        runs = Several([_described_by(path) for path in paths])
        serve(lambda: Run(runs.root, runs, runs.root if options.others else home), options)
    except (ManifestError, Failure) as error:
        print(printable(str(error)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    return 0


def _manifest_of(folder: str) -> Path:
    from ..runs.manifest_file import manifest_in

    if path := manifest_in(Path(folder).expanduser().resolve()):
        return path
    raise Failure(f"{folder} has no run.json. Run `rollout-dash detect {folder}` first.")


def _described_by(path: Path) -> tuple[Path, ManifestFile]:
    from ..manifest import load_manifest
    from ..runs.manifest_file import ManifestFile

    root = Path(os.path.normpath(path.parent / str(load_manifest(path).data.get("root") or ".")))
    if not root.is_dir():
        raise Failure(f"The run is not at {root}. Correct `root` in {path}.")
    return root, ManifestFile(path, root)


def serve(open_run: Callable[[], Run], options: argparse.Namespace) -> None:
    """Serve until interrupted. The page can load while the run is still being opened."""
    token = token_for(options.host, options.token)
    guard, opening = Guard(options.host, options.allow_host, token), Future["Run"]()
    handler = type("RunHandler", (Handler,), {"opening": opening, "guard": guard})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.setswitchinterval(_OPENING_TURN_SECONDS)
    with _bind(options.host, options.port, handler) as server, suppress(KeyboardInterrupt):
        url = _url(options.host, server.socket.getsockname()[1], token)
        print(url, flush=True)
        threading.Thread(target=server.serve_forever, args=(_REST_SECONDS,), daemon=True).start()
        if options.open:
            import webbrowser

            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        with open_run() as run:
            run.tokenizer = options.tokenizer
            run.follow()
            opening.set_result(run)
            name = printable(run.manifest.run_id)
            print(f"Serving {name}. Press Ctrl-C to stop.", file=sys.stderr, flush=True)
            while True:
                time.sleep(_SIGNAL_CHECK_SECONDS)
                if run.is_all_open.is_set():
                    sys.setswitchinterval(_SERVING_TURN_SECONDS)


@contextmanager
def serving_in_background(run: Run, port: int) -> Iterator[str]:
    """Serve a run that is already open, on loopback, from a thread. Gives the page's URL."""
    host, opened = "127.0.0.1", Future["Run"]()
    opened.set_result(run)
    handler = type("RunHandler", (Handler,), {"opening": opened, "guard": Guard(host, [], None)})
    with _bind(host, port, handler) as server:
        run.follow()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield _url(host, server.socket.getsockname()[1], None)
        finally:
            server.shutdown()


def token_for(host: str, asked: str | None) -> str | None:
    """`asked` is empty for a bare --token."""
    is_needed = asked is not None or not is_loopback(host)
    return (asked or secrets.token_urlsafe(18)) if is_needed else None


class _Server(socketserver.ThreadingTCPServer):
    # Not http.server.HTTPServer, which looks up the host's name: that can hang on a cluster node.
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there, it would share a port that is in use
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The handler answers its own errors. What is left is a client that has gone."""


def _bind(host: str, port: int | None, handler: type) -> _Server:
    _Server.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    ports = range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]
    for candidate in ports:
        try:
            return _Server((host, candidate), handler)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                reason = f"Cannot listen on {host}, port {candidate}: {error.strerror}."
                raise Failure(f"{reason} Choose another --host or --port.") from None
    raise Failure(f"Port {ports[0]} is in use. Choose another with --port.")


def _url(host: str, port: int, token: str | None) -> str:
    name = {"127.0.0.1": "localhost", **dict.fromkeys(_EVERY_ADDRESS, socket.gethostname())}
    shown = name.get(host, f"[{host}]" if ":" in host else host)
    return f"http://{shown}:{port}/" + (f"?token={quote(token, safe='')}" if token else "")


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)
