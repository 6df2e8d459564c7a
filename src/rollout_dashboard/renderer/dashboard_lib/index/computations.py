"""Run a slow function of rollouts' text in a process of its own, and keep its result in the index.

The caller goes on meanwhile, a server stays quick to answer, and the next command finds it done.
"""

from __future__ import annotations

import functools
import json
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.failure import Failure
from ..manifest import Source
from .cores import usable_cores
from .loader import Loader
from .schema import connect, scalar, transaction
from .worker import Worker, WorkerDied

SMALLEST_RUN_BYTES = 24 * limits.MB  # below this, starting a process costs more than it saves
_MOST_PROCESSES, _RESULTS_KEPT = 4, 64
_LIBRARY = Path(__file__).resolve().parent.parent


class Computations:
    """The processes of one index."""

    def __init__(self, database: str, root: Path) -> None:
        self._database, self._root = database, root
        self._room = threading.Semaphore(min(usable_cores(), _MOST_PROCESSES))
        self._workers: set[Worker] = set()
        self._is_closed = False

    def start(
        self, sources: dict[str, Source], function: Callable[..., Any], arguments: list[Any]
    ) -> Callable[[], Any]:
        """Begin `function(loader, *arguments)`. Returns a function that waits for the result.

        Arguments and result are plain JSON data. The result may depend on nothing but the
        arguments and the rollouts that are loaded.
        """
        with closing(connect(self._database)) as db:
            size, *chunks = db.execute(
                "SELECT total(bytes), max(id), count(*) FROM chunks"  # an id is never used again
            ).fetchone()
            if size < SMALLEST_RUN_BYTES:
                return functools.partial(self._compute_here, sources, function, arguments)
            module = function.__module__.rpartition("dashboard_lib.")[2]
            call = module, function.__name__, arguments
            key = blake2b(json.dumps([call, chunks, _code_digest()]).encode()).hexdigest()
            if kept := scalar(db, "SELECT result FROM computations WHERE key = ?", (key,)):
                return lambda: json.loads(kept)
        future = Future[Any]()
        threading.Thread(target=self._ask, args=(future, sources, call, key), daemon=True).start()
        return future.result

    def close(self) -> None:
        """Stop what is under way. Whoever waits for it gets an error."""
        self._is_closed = True
        for worker in list(self._workers):
            worker.kill()

    def _compute_here(
        self, sources: dict[str, Source], function: Callable[..., Any], arguments: list[Any]
    ) -> Any:
        with closing(connect(self._database)) as db:
            return function(Loader(db, self._root, sources), *arguments)

    def _ask(self, future: Future[Any], sources: dict[str, Source], call: Any, key: str) -> None:
        worker = Worker(self._database, self._root)
        try:
            with self._room:
                worker.ready()
                self._workers.add(worker)
                if self._is_closed:
                    raise WorkerDied
                result = worker.ask(sources, compute=call)
            with closing(connect(self._database)) as db:
                _keep(db, key, result)
            future.set_result(result)
        except WorkerDied:
            closed = sqlite3.OperationalError("the index was closed")
            killed = Failure("A process that reads the rollouts' text was killed. Try again.")
            future.set_exception(closed if self._is_closed else killed)
        except Exception as error:
            future.set_exception(error)
        finally:
            self._workers.discard(worker)
            worker.stop()


def _keep(db: sqlite3.Connection, key: str, result: Any) -> None:
    with transaction(db):
        row = key, json.dumps(result)
        newest = db.execute("INSERT OR REPLACE INTO computations VALUES (?, ?)", row).lastrowid
        db.execute("DELETE FROM computations WHERE rowid <= ? - ?", (newest, _RESULTS_KEPT))


@functools.cache
def _code_digest() -> str:
    """The index is named by the code that reads rollouts. A result depends on the rest too."""
    state = blake2b()
    for file in sorted(_LIBRARY.rglob("*.py")):
        state.update(file.read_bytes())
    return state.hexdigest()
