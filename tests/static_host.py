"""A plain file server on loopback, as a static host would be."""

import functools
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextmanager
def hosting(site):
    """The URL of a folder that is served under a sub-path."""
    with listening(functools.partial(_Quiet, directory=site.parent)) as url:
        yield f"{url}{site.name}/"


def ask(page, route, **params):
    """A complete answer from whichever back end the page has, or {"refused": status}."""
    return page.evaluate(
        """async ([route, params]) => {
          const { get } = await import("./dashboard_lib/web/backend.js");
          try {
            for (;;) {
              const answer = await get(route, params);
              if (answer.complete !== false) return answer;
            }
          } catch (error) {
            return { refused: error.status, message: error.message };
          }
        }""",
        [route, params],
    )
