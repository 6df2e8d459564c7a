"""A worker process, and the handle by which its parent gives it jobs.

Parent and worker exchange lines of JSON, since this package has two import names. The worker
starts isolated, so a `json.py` in the run directory or the working directory cannot reach it.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import queue
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from ..core import limits
from ..manifest import Source, parse_source
from . import ingest
from .jobs import run_jobs
from .loader import Loader, find_matches
from .scan import scan
from .schema import connect
from .terms import Term

_LIBRARY = Path(__file__).resolve().parent.parent
_NICENESS = 10
_PAUSE = b"pause "
_BOOTSTRAP = """
import importlib, importlib.util, sys
(library, niceness), sys.path[:] = sys.argv[1:3], sys.argv[3:]
spec = importlib.util.spec_from_file_location("dashboard_lib", library + "/__init__.py")
sys.modules["dashboard_lib"] = importlib.util.module_from_spec(spec)
importlib.import_module("dashboard_lib.index.worker").main(int(niceness))
"""


class WorkerDied(Exception):
    """The process ended in the middle of a job: it ran out of time or memory, or was killed."""


class Worker:
    """One process, started on first use. One thread at a time may ask."""

    def __init__(self, database: str, root: Path, *, is_low_priority: bool = False) -> None:
        self._database, self._root, self._is_low_priority = database, root, is_low_priority
        self._process: subprocess.Popen[bytes] | None = None
        self._sources: dict[str, Source] | None = None

    @property
    def is_started(self) -> bool:
        return self._process is not None

    def ready(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = self._start()
        return self._process

    def ask(self, sources: dict[str, Source], **job: Any) -> Any:
        process = self.ready()
        assert process.stdin and process.stdout
        if sources is not self._sources:
            entries = {recipe: {**s.entry, "name": s.name} for recipe, s in sources.items()}
            job["setup"] = [self._database, str(self._root), entries]
            self._sources = sources
        try:
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
        except (OSError, ValueError):
            self.stop()
            raise WorkerDied from None
        if "cache_error" in answer:
            raise sqlite3.DatabaseError(answer["cache_error"])
        return answer["result"]

    def pause(self, seconds: float) -> None:
        """Have a long indexing job rest, if one is under way. Safe from any thread."""
        if (process := self._process) and process.stdin:
            with contextlib.suppress(OSError, ValueError):
                process.stdin.write(b"%b%f\n" % (_PAUSE, seconds))
                process.stdin.flush()

    def kill(self) -> None:
        """Safe from any thread. An `ask` under way raises WorkerDied."""
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        process, self._process, self._sources = self._process, None, None
        if process:
            process.kill()
            with contextlib.suppress(OSError, ValueError), process:
                pass  # closes the pipes and collects the exit status

    def _start(self) -> subprocess.Popen[bytes]:
        unsafe = {os.getcwd(), str(self._root.resolve()), str(_LIBRARY.parent)}
        paths = [path for path in sys.path if os.path.realpath(path) not in unsafe]
        no_bytecode = ["-B"] if sys.dont_write_bytecode else []
        command = [sys.executable, "-I", "-S", *no_bytecode, "-c", _BOOTSTRAP, str(_LIBRARY)]
        command += str(_NICENESS if self._is_low_priority else 0), *paths
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def main(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)  # only now: on a busy machine, the imports would take many seconds
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when we stop
    gc.set_threshold(1_000_000)  # parsing makes many objects and few cycles: collect between jobs
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    session = _Session()
    while True:
        try:
            answer = {"result": session.do(json.loads(jobs.get()))}
        except sqlite3.Error as error:
            answer = {"cache_error": str(error)}
        try:
            sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
            sys.stdout.buffer.flush()
        except OSError:
            os._exit(0)
        gc.collect(0)


def _listen(jobs: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        if line.startswith(_PAUSE):
            ingest.paused_until = time.monotonic() + float(line.removeprefix(_PAUSE))
        else:
            jobs.put(line)
    os._exit(0)  # the parent is gone, however it ended, and so is the need for this job


class _Session:
    def __init__(self) -> None:
        self._silence = os.open(os.devnull, os.O_WRONLY)

    def do(self, job: dict[str, Any]) -> Any:
        if "setup" in job:
            database, root, entries = job["setup"]
            self._db, self._root = connect(database), Path(root)
            self._sources = {recipe: parse_source(entry) for recipe, entry in entries.items()}
        if "index" in job:
            return run_jobs(self._db, self._root, self._sources, job["index"])
        if "derive" in job:
            from . import derive  # only now, so that the first index does not wait for it

            kind, chunks = job["derive"], job["chunks"]
            if not chunks:
                return derive.finish(self._db, kind, job["files"])
            return derive.derive_chunks(self._db, self._root, self._sources, kind, chunks)
        if "compute" in job:
            module, name, arguments = job["compute"]
            function = getattr(importlib.import_module(f"dashboard_lib.{module}"), name)
            return function(Loader(self._db, self._root, self._sources), *arguments)
        terms = {int(number): Term.from_spec(spec) for number, spec in job["terms"].items()}
        if any(term.is_regex for term in terms.values()):
            # A regex cannot be interrupted from Python, but this watchdog runs outside it.
            seconds = limits.REGEX_SECONDS * job.get("batches", 1)
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._silence)
        try:
            if "scan" in job:
                return scan(self._db, self._root, self._sources, terms, job["scan"])
            loader = Loader(self._db, self._root, self._sources)
            rollouts = map(loader.load, job["locate"])
            return [
                find_matches(r, list(terms.values()), job["limit"]) if r else [] for r in rollouts
            ]
        finally:
            faulthandler.cancel_dump_traceback_later()
