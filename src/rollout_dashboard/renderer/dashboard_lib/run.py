"""An open run: its manifest, index, notes and metrics, kept up to date on request."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from .context.metrics import Metrics
from .index.index import Index
from .index.query import Filter
from .index.selection import Selection, rowid_of
from .index.units import signature
from .manifest import ManifestError
from .manifest_file import ManifestProvider
from .notes import Notes, notes_path
from .question import Question
from .rollout import digest
from .watch import Pace, Watch

T = TypeVar("T")
_TICK_SECONDS = 0.4
_LIVE_SECONDS = 180
_CACHE_FAULTS = ("malformed", "not a database", "disk", "readonly", "unable to open", "no such t")


class Run:
    def __init__(self, root: Path, manifests: ManifestProvider, home: Path | None = None) -> None:
        """`home` is where the manifest lies, if not in `root`. Raises ManifestError."""
        self.root = root
        self.error: str | None = None  # why an edit to the manifest has not taken effect
        self.uncovered: list[str] = []
        self.notes = Notes(notes_path(root, home or root))
        self._manifests = manifests
        self._lock, self._metrics_lock = threading.RLock(), threading.Lock()
        self._closed = threading.Event()
        self._survey_pace, self._uncovered_pace = Pace(0.3), Pace(0.003, 2)
        self._rebuilds = 0
        self.index = Index(root, self._noted)
        try:
            self.manifest = manifests.current()
            self.metrics = Metrics(root, self.manifest.section("metrics"))
            self.recovering(self._survey)
        except BaseException:
            self.index.close()
            raise

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.index.close()

    def select(
        self, question: Question, query: str | None = None
    ) -> AbstractContextManager[Selection]:
        query = question.query if query is None else query
        return self.index.select(query, client=question.text("client"), patience=question.patience)

    def follow(self) -> None:
        """From now on, keep up with the files."""
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def is_live(self) -> bool:
        return time.time() - self._watch.written_ns / 1e9 < _LIVE_SECONDS

    def stamp(self) -> str:
        """Changes when anything outside the index does."""
        names = (self.manifest.section(name).get("file") for name in ("metrics", "config"))
        files = [self.notes.path, *(self.root / name for name in names if name)]
        facts = self._rebuilds, id(self.manifest), self.index.survey.problems, self.uncovered
        return digest(repr((facts, [signature(file) for file in files])))

    def fresh_metrics(self, patience: float) -> Metrics:
        """Metrics are read only once somebody asks, since a large file is slow to parse."""
        metrics, deadline = self.metrics, time.monotonic() + patience
        with self._metrics_lock:
            metrics.refresh()
            while not metrics.complete and time.monotonic() < deadline:
                metrics.refresh()
        return metrics

    def detached_notes(self, chosen: Selection) -> set[str]:
        """The keys of notes whose rollout is gone, or was rewritten."""

        def is_attached(key: str) -> bool:
            rowid = rowid_of(chosen.db, key)
            rollout = chosen.loader.load(rowid) if rowid and chosen.row(rowid) else None
            return notes[key].is_about(rollout.messages) if rollout else not chosen.complete

        notes = self.notes.current()
        return chosen.remembered(
            ("detached", signature(self.notes.path), chosen.complete),
            lambda: {key for key in notes if not is_attached(key)},
            of_whole_run=True,
        )

    def recovering(self, task: Callable[[], T]) -> T:
        """Do a task. If the cache turns out damaged or full, build another and do it again."""
        while True:
            index = self.index
            try:
                return task()
            except sqlite3.Error as error:
                with self._lock:
                    if index is self.index:
                        is_fault = index.failure or any(w in str(error) for w in _CACHE_FAULTS)
                        if not is_fault or self._rebuilds >= 2 or self._closed.is_set():
                            raise
                        self._rebuild()

    def _rebuild(self) -> None:
        self._rebuilds += 1
        self.index.close(discard=True)
        self.index = Index(self.root, self._noted, temporary=self._rebuilds > 1)
        self.recovering(self._survey)

    def _noted(self, wanted: Filter) -> list[str]:
        with self.index.select() as everything:
            detached = self.detached_notes(everything)
        notes = self.notes.current().values()
        return [note.key for note in notes if note.satisfies(wanted) and note.key not in detached]

    def _survey(self) -> None:
        with self._lock, self._survey_pace.timing():
            started = time.time_ns()
            self.index.synchronise(self.manifest.sources)
            self._watch = Watch(self.root, self.index.survey.watched, started)

    def _follow(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            try:
                self.recovering(self._tick)
            except Exception as error:
                self.error = f"New data cannot be followed: {error}"

    def _tick(self) -> None:
        before = self.manifest
        try:
            self.manifest, self.error = self._manifests.current(), None
        except ManifestError as error:
            self.error = str(error)
        if any(
            self.manifest.section("metrics").get(key) != before.section("metrics").get(key)
            for key in ("file", "x_axis", "series")
        ):
            self.metrics = Metrics(self.root, self.manifest.section("metrics"))
        if self.manifest.sources != before.sources or (
            self._survey_pace.is_due and (self.index.survey.is_behind or self._watch.has_changed())
        ):
            self._survey()
        if not self.error and (self._uncovered_pace.is_due or self.manifest is not before):
            with self._uncovered_pace.timing():
                self.uncovered = self._manifests.uncovered(self.root, self.index.survey.watched)
