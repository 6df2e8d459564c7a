"""Hand work to worker processes: searches first, then indexing, then derived columns."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..core import limits
from ..files.record import Problem
from ..manifest import Source
from . import families
from .cores import usable_cores
from .ingest import CHUNK_BYTES
from .jobs import abandon_job
from .schema import connect, transaction
from .terms import Term
from .worker import Worker, WorkerDied

_MOST_WORKERS = 32
_MOST_JOBS_AT_ONCE = 100
_JOBS_BEFORE_SPARE = 24  # its start would otherwise take a core from the first screen
_POLL_SECONDS = 0.03  # a running job may leave jobs for the other workers
_IDLE_SECONDS = 120
_PATIENCE_SECONDS = 3  # a search that nobody asks about for this long is dropped
_MOST_CHUNKS_AT_ONCE = 200
SLOW_REGEX = (
    f"The regular expression took over {limits.REGEX_SECONDS} s on one batch of rollouts. "
    "Simplify it: nested repeats such as (a+)+ are the usual cause."
)


@dataclass
class Search:
    terms: dict[int, Term]
    waiting: deque[tuple[int, int]] = field(default_factory=deque)  # chunk ids and their sizes
    running: dict[tuple[int, ...], int] = field(default_factory=dict)  # batches and their sizes
    asked: float = 0
    clients: set[str] = field(default_factory=set)
    error: str | None = None

    @property
    def has_regex(self) -> bool:
        return any(term.is_regex for term in self.terms.values())

    def is_busy(self) -> bool:
        return bool(self.waiting or self.running) and not self.error


@dataclass
class Derivation:
    """One kind of derived.py's work. Once its chunks are done, one worker finishes it."""

    kind: str
    waiting: deque[tuple[int, int]] = field(default_factory=deque)  # chunk ids and their sizes
    running: set[int] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    needs_finishing: bool = False
    is_finishing: bool = False
    is_awaited: bool = False  # somebody is waiting, so it may take every worker
    error: str | None = None

    def is_busy(self) -> bool:
        is_working = self.waiting or self.running or self.needs_finishing or self.is_finishing
        return bool(is_working) and not self.error


def worker_count(cores: int) -> int:
    """One more than the cores, since at any time about one is waiting to write or for its job."""
    return min(cores + 1, _MOST_WORKERS)


class Pool:
    def __init__(self, database: str, root: Path) -> None:
        self.sources: dict[str, Source] = {}
        self.is_surveyed = False
        self.paused_until = 0.0  # no indexing job starts before this monotonic time
        self.failure: sqlite3.Error | None = None  # the cache cannot be used any more
        self.changed = threading.Condition()  # guards all state, and is notified after each job
        self._database = database
        self._searches: dict[tuple[int, ...], Search] = {}
        self._derivations: dict[str, Derivation] = {}
        self._deriving = 0  # workers
        self._busy = self._jobs_done = 0
        self._taken: set[int] = set()
        self._closed = self._is_drained = False
        self._is_first_idle = True
        # The page and the training job next door come before all workers but the first. That one
        # keeps the first screen and searches going on a machine that has no core to spare.
        self._workers = [
            Worker(database, root, is_low_priority=number > 0)
            for number in range(worker_count(usable_cores()))
        ]
        self._workers[0].ready()  # it loads while the run is still being looked over
        self._threads = [
            threading.Thread(target=self._serve, args=(worker,), daemon=True)
            for worker in self._workers
        ]
        for thread in self._threads:
            thread.start()

    def is_indexing(self) -> bool:
        return not self._is_drained and not self.failure

    def wake(self) -> None:
        """Say that there may be new jobs."""
        with self.changed:
            self._is_drained = False
            self.changed.notify_all()

    def pause(self, seconds: float) -> None:
        """Do no indexing for a moment. Only the first call counts, so reloads do not add up."""
        if not self.paused_until:
            self.paused_until = time.monotonic() + seconds
            for worker in self._workers:
                worker.pause(seconds)

    def search(self, terms: dict[int, Term], chunks: list[tuple[int, int]], client: str) -> Search:
        """Ask for chunks to be scanned. This ends the same client's previous search."""
        with self.changed:
            search = self._searches.setdefault(tuple(terms), Search(terms))
            for other in self._searches.values():
                if client and other is not search and client in other.clients:
                    other.clients.remove(client)
                    other.asked = other.asked if other.clients else 0
            if search.error and search.error != SLOW_REGEX and not search.running:
                del self._searches[tuple(terms)]  # said once; the next asking starts afresh
            search.clients.add(client)
            search.asked = time.monotonic()
            running = {chunk for batch in search.running for chunk in batch}
            search.waiting = deque(pair for pair in chunks if pair[0] not in running)
            self.changed.notify_all()
            return search

    def derive(
        self, kind: str, chunks: list[tuple[int, int]], files: dict[str, str], *, is_awaited: bool
    ) -> Derivation:
        """Ask for derived columns. Work that nobody awaits is left unfinished, which is cheap."""
        with self.changed:
            work = self._derivations.setdefault(kind, Derivation(kind))
            if work.error and is_awaited and not work.running:
                del self._derivations[kind]  # said once; the next asking starts afresh
            work.waiting = deque(pair for pair in chunks if pair[0] not in work.running)
            work.files = files
            work.is_awaited |= is_awaited
            work.needs_finishing |= is_awaited and not work.is_finishing
            self.changed.notify_all()
            return work

    def close(self) -> None:
        with self.changed:
            self._closed = True
            self.changed.notify_all()
        for worker, thread in zip(self._workers, self._threads, strict=True):
            while thread.is_alive():
                worker.kill()
                thread.join(0.05)

    def _serve(self, worker: Worker) -> None:
        try:
            with closing(connect(self._database)) as db:
                while not self._closed:
                    self._do_next(worker, db)
        except sqlite3.Error as error:
            self.failure = error
        finally:
            worker.stop()
            self.wake()

    def _do_next(self, worker: Worker, db: sqlite3.Connection) -> None:
        with self.changed:
            is_first = worker is self._workers[0]
            # While the first is idle, the work is left to it, since it is never kept waiting.
            may_help = not self._is_first_idle and (
                worker.is_started or self._needs_another(worker)
            )
            is_needed = is_first or may_help
            is_paused = time.monotonic() < self.paused_until
            work = self._next_work(worker, db, is_paused) if is_needed else None
            if work is None:
                is_polling = is_needed and (bool(self._taken) or is_paused)
                seconds = _POLL_SECONDS if is_polling else _IDLE_SECONDS
                if not self._closed and not self.changed.wait(seconds) and not is_polling:
                    worker.stop()
                return
            self._busy += 1
            self._is_first_idle &= not is_first
            self.changed.notify_all()
        try:
            work()
        finally:
            with self.changed:
                self._busy -= 1
                self._is_first_idle |= is_first

    def _needs_another(self, worker: Worker) -> bool:
        """A process starts only when all the others are busy, so that a small run takes few."""
        is_spare = len(self._workers) > 2 and worker is self._workers[-1]
        if is_spare and self._jobs_done < _JOBS_BEFORE_SPARE:
            return False
        return self._busy >= sum(other.is_started for other in self._workers)

    def _next_work(
        self, worker: Worker, db: sqlite3.Connection, is_paused: bool
    ) -> Callable[[], None] | None:
        if scan := self._next_scan() or (worker is self._workers[0] and self._unfinished_scan()):
            return partial(self._scan, worker, *scan)
        if not is_paused and (jobs := self._next_jobs(db)):
            return partial(self._index, worker, db, jobs)
        if derivation := self._next_derivation():
            return partial(self._derive, worker, *derivation)
        return None

    def _next_scan(self) -> tuple[Search, list[int], int] | None:
        cutoff = time.monotonic() - _PATIENCE_SECONDS
        self._searches = {
            key: s for key, s in self._searches.items() if s.asked > cutoff or s.running or s.error
        }
        wanted = [s for s in self._searches.values() if s.waiting and s.asked > cutoff]
        search = next((s for s in reversed(wanted) if not s.error), None)
        if search is None:
            return None
        chunks, size = _take_batch(search.waiting)
        search.running[tuple(chunks)] = size
        return search, chunks, size

    def _unfinished_scan(self) -> tuple[Search, list[int], int] | None:
        """A batch that a worker of low priority may sit on for seconds. Scanning twice is harmless,
        except with a regex, which may never end."""
        for search in self._searches.values():
            if search.running and not (search.error or search.has_regex):
                chunks, size = next(iter(search.running.items()))
                return search, list(chunks), size
        return None

    def _next_derivation(self) -> tuple[Derivation, list[int]] | None:
        """Chunks to visit or, with none, work to finish."""
        is_quiet = not self._taken and not any(s.running for s in self._searches.values())
        for work in sorted(self._derivations.values(), key=lambda work: not work.is_awaited):
            # Background work gives way to indexing and searches, and leaves half the workers free.
            has_room = work.is_awaited or (is_quiet and self._deriving < len(self._workers) // 2)
            may_finish = work.needs_finishing and not work.running
            if has_room and not (work.error or work.is_finishing) and (work.waiting or may_finish):
                chunks, _ = _take_batch(work.waiting)
                work.running.update(chunks)
                if not chunks:
                    work.needs_finishing, work.is_finishing = False, True
                self._deriving += 1
                return work, chunks
        return None

    def _next_jobs(self, db: sqlite3.Connection) -> list[int]:
        """The newest job, and small ones after it. Batches start short, so that text shows soon."""
        if not self.is_surveyed:  # jobs left by an earlier process may be for files that are gone
            return []
        most = min(1 + self._jobs_done // len(self._workers), _MOST_JOBS_AT_ONCE)
        newest_first = "SELECT id, bytes FROM jobs ORDER BY unit DESC, start DESC LIMIT ?"
        jobs: list[int] = []
        total = 0
        for job, size in db.execute(newest_first, (len(self._taken) + most,)).fetchall():
            if job not in self._taken:
                if jobs and (len(jobs) == most or total + size > 1.5 * CHUNK_BYTES):
                    break
                jobs.append(job)
                total += size
        if jobs:
            self._taken.update(jobs)
            return jobs
        if not self._taken and not self._is_drained:
            with transaction(db):
                families.settle(db)
            self._is_drained, self._jobs_done = True, 0
            self.changed.notify_all()
        return []

    def _scan(self, worker: Worker, search: Search, chunks: list[int], size: int) -> None:
        try:
            specs = {number: term.spec for number, term in search.terms.items()}
            worker.ask(self.sources, scan=chunks, terms=specs, batches=max(1, size // CHUNK_BYTES))
        except WorkerDied:
            killed = "The search process was killed. Try again."
            search.error = SLOW_REGEX if search.has_regex else killed
        with self.changed:
            search.running.pop(tuple(chunks), None)
            self.changed.notify_all()

    def _derive(self, worker: Worker, work: Derivation, chunks: list[int]) -> None:
        try:
            worker.ask(self.sources, derive=work.kind, chunks=chunks, files=work.files)
        except WorkerDied:
            work.error = f"The process that computes {work.kind}* columns was killed. Try again."
        with self.changed:
            self._deriving -= 1
            work.running.difference_update(chunks)
            if not chunks:
                work.is_finishing = work.is_awaited = False
            self.changed.notify_all()

    def _index(self, worker: Worker, db: sqlite3.Connection, jobs: list[int]) -> None:
        if not self._try_jobs(worker, jobs):
            for job in jobs:  # once may be chance; again, and alone, is the file's doing
                if not self._try_jobs(worker, [job]) and not self._closed:
                    reason = "The reader was killed, probably for lack of memory. Split the file."
                    abandon_job(db, job, Problem(reason))
        with self.changed:
            self._taken.difference_update(jobs)
            self._jobs_done += len(jobs)
            self._is_drained = False
            self.changed.notify_all()

    def _try_jobs(self, worker: Worker, jobs: list[int]) -> bool:
        """False if the worker died."""
        try:
            if not self._closed:
                worker.ask(self.sources, index=jobs)
        except WorkerDied:
            return False
        return True


def _take_batch(waiting: deque[tuple[int, int]]) -> tuple[list[int], int]:
    """Enough chunks to be worth a worker's while, and their size."""
    chunks: list[int] = []
    size = 0
    while waiting and size < CHUNK_BYTES and len(chunks) < _MOST_CHUNKS_AT_ONCE:
        chunk, chunk_size = waiting.popleft()
        chunks.append(chunk)
        size += chunk_size
    return chunks, size
