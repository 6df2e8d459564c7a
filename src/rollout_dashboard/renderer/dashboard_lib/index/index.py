"""One run's index: kept in step with the files by workers, and queried from any thread."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import json
import queue
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ..columns.registry import LOGGED, MEASURED, USER, canonical
from ..core.failure import Failure
from ..manifest import Source
from . import derived
from .cache import Slot
from .computations import Computations
from .keys import rowids_of
from .loader import Loader, find_matches
from .note_columns import Noted, note_value
from .pool import SLOW_REGEX, Pool
from .query import AllOf, Filter, Node, QueryError, conditions, filters_in, parse_query, terms_in
from .schema import FAMILY, ROLLOUT_COLUMNS, connect, scalar, transaction
from .selection import Memo, Selection
from .sql import Compiler, add_functions
from .terms import Term
from .units import Survey, recipe_of, synchronise
from .worker import Worker, WorkerDied

NotedKeys = Callable[[Filter], Iterable[str]]
_TERMS_KEPT = 256  # above the most that one query may have
_ROWS_AT_ONCE = 5_000
_ALIASED_FIELDS = ("id", "score", "step", "group", "task", "advantage")


class Index:
    def __init__(self, root: Path, noted: NotedKeys, *, temporary: bool = False) -> None:
        self.survey = Survey()
        self.expects_more = False  # sources are yet to be added, so no answer is complete
        # Each run's file of `my.` values, by the run's name, which is "" if it is alone.
        self.user_files: dict[str, Path] = {}
        self.attached_notes: Callable[[Selection], Mapping[int, Noted]] = lambda _: {}
        self._root, self._noted = root, noted
        self._slot = Slot(root, temporary=temporary)
        self.was_built_before = self._slot.is_reused
        self._pool = Pool(self._slot.path, root)
        self._idle_connections: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        self._memo = Memo()
        self._regex_worker, self._regex_lock = Worker(self._slot.path, root), threading.Lock()
        self._computations = Computations(self._slot.path, root)
        self._measured_version = 0
        self._measures_lock = threading.Lock()
        self._aliases: dict[str, dict[str, str]] = {}
        self._most_pending = 0
        self._is_closed = False
        self._narrowed: sqlite3.Connection | None = None

    @property
    def failure(self) -> sqlite3.Error | None:
        return self._pool.failure

    @property
    def path(self) -> str:
        """The SQLite file, for another process to read."""
        return self._slot.path

    @property
    def sources(self) -> dict[str, Source]:
        """The manifest's sources, by the recipe that `units` knows them by."""
        return self._pool.sources

    def close(self, *, discard: bool = False) -> None:
        self._is_closed = True
        self._pool.close()
        self._regex_worker.stop()
        self._computations.close()
        if self._narrowed:
            self._narrowed.close()
        with suppress(queue.Empty):
            while True:
                self._idle_connections.get_nowait().close()
        self._slot.release(discard=discard)

    def synchronise(self, sources: Iterable[Source]) -> None:
        """Look at the files, and start on whatever changed."""
        recipes = {recipe_of(source): source for source in sources}
        if list(recipes.items()) != list(self._pool.sources.items()):
            self._aliases = {
                recipe: {
                    spec: name
                    for name in _ALIASED_FIELDS
                    if isinstance(spec := source.fields.get(name), str)
                }
                for recipe, source in recipes.items()
            }
            self._pool.sources = recipes
        with self._connection() as db:
            derived.create_tables(db)
            self.survey = synchronise(db, self._root, recipes)
        self._pool.is_surveyed = True
        self._pool.wake()

    @contextmanager
    def select(
        self, query: str = "", *, client: str = "", patience: float = 0, columns: Iterable[str] = ()
    ) -> Iterator[Selection]:
        """What matches so far, after waiting up to `patience` seconds for all of it.

        Text terms start a search, which goes on for as long as somebody keeps asking. `columns`
        names those that will be read, so that they are computed: `*` or `measure.*` will do.
        """
        node, deadline = parse_query(query), time.monotonic() + patience
        tested = (part.field for part in filters_in(node) if not part.field.startswith(LOGGED))
        names = [*tested, *map(canonical, columns)]
        with self._connection() as db:
            terms = self._register(db, list(terms_in(node)))
            if MEASURED in derived.kinds_for(names):
                self._prepare_measures(db)
            while True:
                # A narrowed index has one connection. A snapshot held on it would hide the
                # workers' progress from a selection made inside this one, for ever.
                with nullcontext() if self._narrowed else transaction(db, "DEFERRED"):
                    selection, is_busy = self._selection(db, node, terms, client, names)
                    if selection.complete or time.monotonic() >= deadline:
                        yield selection
                        return
                self._wait(is_busy, deadline)

    def pause(self, seconds: float) -> None:
        """Leave the cores to the browser for a moment, once."""
        self._pool.pause(seconds)

    def measure_in_background(self) -> None:
        """Start on the measures of whatever is indexed, before anybody asks for them."""
        with self._connection() as db:
            version = scalar(db, "SELECT version FROM state")
            if version == self._measured_version:
                return
            self._measured_version = version  # so that a broken measure fails this only once
            self._prepare_measures(db)
            if chunks := derived.backlog(db, MEASURED, {}).chunks:
                self._pool.derive(MEASURED, chunks, {}, is_awaited=False)

    def compute(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Begin a slow function of rollouts' text. `Computations.start` says how."""
        return self._computations.start(self.sources, function, list(arguments))

    def narrow(self, rowids: Iterable[int], relabel: Callable[[str | None], str | None]) -> None:
        """From now on, answer as if the run had only these rollouts, under other labels.

        A temporary table hides the real one from a single connection, so the cache is unchanged,
        and only one thread may ask.
        """
        db = self._connect()
        db.create_function("relabel", 1, functools.lru_cache(4096)(relabel))
        db.execute(f"CREATE TEMP TABLE rollouts (rowid INTEGER PRIMARY KEY, {ROLLOUT_COLUMNS})")
        columns = re.sub(r"\b(grp|task|id)\b", r"relabel(\1)", ROLLOUT_COLUMNS)
        with transaction(db, "DEFERRED"):
            rest = iter(rowids)
            while batch := list(itertools.islice(rest, _ROWS_AT_ONCE)):
                db.execute(
                    f"INSERT INTO temp.rollouts SELECT rowid, {columns} FROM main.rollouts"
                    " WHERE rowid IN (SELECT value FROM json_each(?))",
                    (json.dumps(batch),),
                )
            db.execute(f"CREATE INDEX temp.rollouts_by_family ON rollouts ({FAMILY}, score)")
            db.execute("CREATE INDEX temp.rollouts_by_task ON rollouts (task)")
        self._narrowed, self._memo = db, Memo()

    def locate(self, chosen: Selection, rowids: list[int], limit: int) -> list[list[Any]]:
        """Where the selection's text terms match in each rollout."""
        if not any(term.is_regex for term in chosen.wanted):
            rollouts = (chosen.loader.load(r) if chosen.wanted else None for r in rowids)
            return [find_matches(r, chosen.wanted, limit) if r else [] for r in rollouts]
        specs = dict(enumerate(term.spec for term in chosen.wanted))
        with self._regex_lock:  # a runaway regex can be stopped only in a process of its own
            try:
                found: list[list[Any]] = self._regex_worker.ask(
                    self._pool.sources, locate=rowids, terms=specs, limit=limit
                )
            except WorkerDied:
                raise QueryError(SLOW_REGEX) from None
        return found

    def _wait(self, is_busy: Callable[[], bool], deadline: float) -> None:
        with self._pool.changed:
            self._pool.changed.wait_for(
                lambda: not is_busy(), min(1.0, max(0, deadline - time.monotonic()))
            )
        time.sleep(0.002)

    def _connect(self) -> sqlite3.Connection:
        db = connect(self._slot.path)
        add_functions(db)
        db.create_function("note_value", 2, note_value)
        return db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self.failure or self._is_closed:
            raise self.failure or sqlite3.OperationalError("the index was closed")
        if self._narrowed:
            yield self._narrowed
            return
        try:
            db = self._idle_connections.get_nowait()
        except queue.Empty:
            db = self._connect()
        try:
            yield db
        finally:
            if self._idle_connections.qsize() < 4 and not self._is_closed:
                self._idle_connections.put(db)
            else:
                db.close()

    def _register(self, db: sqlite3.Connection, terms: list[Term]) -> dict[Term, int]:
        """Each term's id. Hits are kept, so asking again only searches what is new."""
        find = "SELECT id FROM terms WHERE spec = ?"
        if any(scalar(db, find, (term.spec,)) is None for term in terms):
            with transaction(db):
                oldest = scalar(db, f"SELECT max(id) - {_TERMS_KEPT} FROM terms") or 0
                for table, column in ("hits", "term"), ("scanned", "term"), ("terms", "id"):
                    db.execute(f"DELETE FROM {table} WHERE {column} <= ?", (oldest,))
                specs = [(term.spec,) for term in terms]
                db.executemany("INSERT OR IGNORE INTO terms VALUES (NULL, ?)", specs)
        return {term: scalar(db, find, (term.spec,)) for term in terms}

    def _prepare_measures(self, db: sqlite3.Connection) -> None:
        with self._measures_lock:
            derived.prepare_measures(db)

    def _selection(
        self,
        db: sqlite3.Connection,
        node: Node,
        terms: dict[Term, int],
        client: str,
        names: list[str],
    ) -> tuple[Selection, Callable[[], bool]]:
        """The selection as the index stands, and a test of whether work on it goes on."""
        if self.failure:
            raise self.failure
        expects_more = self.expects_more  # read first, since the view may be from before they come
        pending, jobs = db.execute("SELECT total(bytes), count(*) FROM jobs").fetchone()
        self._most_pending = max(self._most_pending, pending) if jobs else 0
        compiler = Compiler(terms.__getitem__, lambda f: self._rowids(db, f), self._aliases)
        selection = Selection(
            db=db,
            where=compiler.where(node),
            compiler=compiler,
            loader=Loader(db, self._root, self._pool.sources),
            node=node,
            version=scalar(db, "SELECT version FROM state"),
            searched=0,
            complete=not (expects_more or jobs or scalar(db, "SELECT 1 FROM unsettled")),
            progress=1 - pending / self._most_pending if self._most_pending else 1.0,
            memo=self._memo,
            notes=self.attached_notes,
            derived={},
        )
        is_indexed = selection.complete
        busy = [self._derive(selection, k, names, is_indexed) for k in derived.kinds_for(names)]
        if terms:
            busy.append(self._search(selection, terms, client))
        tests = [test for test in busy if test] or [self._pool.is_indexing]
        return selection, lambda: any(is_busy() for is_busy in tests)

    def _derive(
        self, selection: Selection, kind: str, names: list[str], is_indexed: bool
    ) -> Callable[[], bool] | None:
        files = {run: str(path) for run, path in self.user_files.items()}
        is_needless = kind == USER and derived.TEXT_HASHES not in names
        if is_needless and not derived.has_user_values(selection.db, files):
            selection.derived[kind] = -1
            return None
        backlog = derived.backlog(selection.db, kind, files)
        selection.derived[kind] = backlog.writes
        if backlog.is_finished:
            return None
        selection.complete = False
        selection.progress *= min(0.99, 1 - len(backlog.chunks) / max(1, backlog.total))
        if kind != LOGGED and any(f.field.startswith(kind) for f in filters_in(selection.node)):
            # What has not been computed is neither a match nor its opposite.
            selection.where += f" AND r.chunk {derived.among_done(kind)}"
        if not (backlog.chunks or is_indexed):  # groups are not known until the index settles
            return None
        work = self._pool.derive(kind, backlog.chunks, files, is_awaited=True)
        if work.error:
            raise Failure(work.error)
        return work.is_busy

    def _search(
        self, selection: Selection, terms: dict[Term, int], client: str
    ) -> Callable[[], bool] | None:
        scanned = [f"IN (SELECT chunk FROM scanned WHERE term = {n})" for n in terms.values()]
        chunks = self._chunks_to_search(selection, scanned)
        unsearched = [(chunk, size) for chunk, size, is_done in chunks if not is_done]
        selection.searched = len(chunks) - len(unsearched)
        search = self._pool.search({n: term for term, n in terms.items()}, unsearched, client)
        if search.error:
            raise QueryError(search.error)
        if not unsearched:
            return None
        # What has not been searched is neither a match nor its opposite.
        selection.where += "".join(f" AND r.chunk {test}" for test in scanned)
        selection.complete = False
        selection.progress *= selection.searched / len(chunks)
        return search.is_busy

    def _chunks_to_search(
        self, selection: Selection, scanned: list[str]
    ) -> list[tuple[int, int, bool]]:
        """Newest first, and only those in which the query's field filters leave a rollout."""
        db, is_done = selection.db, " AND ".join(f"id {test}" for test in scanned)
        chunks = db.execute(
            f"SELECT id, bytes, {is_done} FROM chunks WHERE first IS NOT NULL"
            " ORDER BY unit DESC, start DESC"
        ).fetchall()
        filters = tuple(part for part in conditions(selection.node) if not any(terms_in(part)))
        if not filters:
            return chunks
        compiler = dataclasses.replace(selection.compiler, params={})
        sql = f"SELECT DISTINCT chunk FROM rollouts r WHERE {compiler.where(AllOf(filters))}"
        relevant = selection.remembered(
            ("chunks", sql, *compiler.params.values()),
            lambda: {chunk for (chunk,) in db.execute(sql, compiler.params)},
            of_whole_run=True,
        )
        return [row for row in chunks if row[0] in relevant]

    def _rowids(self, db: sqlite3.Connection, node: Filter) -> list[int]:
        keys = node.text.split(",") if node.field == "key" else self._noted(node)
        return [rowid for key in keys for rowid in rowids_of(db, key)]
