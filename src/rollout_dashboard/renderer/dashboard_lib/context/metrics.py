"""A run's metrics: described from a peek, then read in full and kept up to date."""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..files.containers import Container, sniff
from ..files.record import Problem, problem_from
from ..values import to_number
from .columns import Columns, columns_of
from .metrics_file import BLOCK_BYTES, Batch, MetricsFile
from .rows import ROW_NUMBER, Row, step_rank

_SECONDS_PER_REFRESH = 0.2
_ROWS_AT_ONCE = 200
_PEEKED_BATCHES = 4
_LARGEST_PEEKED_DOCUMENT = 16 * limits.MB
_NAMED_AS_METRICS = re.compile(r"metric|history|loss|progress|curve|train.*log", re.IGNORECASE)


def describe_metrics(root: Path, relative_path: str) -> dict[str, Any] | None:
    """The manifest's `metrics` entry for a file, from its head and tail; None if it has none."""
    path = root / relative_path
    try:
        rows, is_log = _peek(path)
        x_axis = _x_axis(rows, is_named=bool(_NAMED_AS_METRICS.search(path.name)))
        if x_axis is None:
            return None
        columns = Columns(x_axis)
        columns.add(rows)
    except Exception:  # whatever cannot be read is not offered as metrics
        return None
    varying = [name for name, series in columns.series.items() if not series.is_constant]
    is_guess = is_log or step_rank(x_axis) is None
    if not columns.series or (is_guess and x_axis != ROW_NUMBER and len(rows) * len(varying) < 2):
        return None
    return {"file": relative_path, "x_axis": x_axis, "series": varying or list(columns.series)}


def _peek(path: Path) -> tuple[list[Row], bool]:
    is_large = path.stat().st_size > _LARGEST_PEEKED_DOCUMENT
    if is_large and path.name != "trainer_state.json" and sniff(path) is Container.DOCUMENT:
        return [], False
    file = MetricsFile(path)
    with closing(file.batches()) as head:
        batches = list(islice(head, _PEEKED_BATCHES))
    if len(batches) == _PEEKED_BATCHES and file.skip_to_tail(2 * BLOCK_BYTES):
        with closing(file.batches()) as tail:
            batches += islice(tail, _PEEKED_BATCHES)
    return [row for batch in batches for row in batch if isinstance(row, dict)], file.is_log


def _x_axis(rows: list[Row], *, is_named: bool) -> str | None:
    """The likeliest step by name; else the first whole number that rises, among other numbers."""
    numbers = {
        name: found
        for name, column in columns_of(rows[:2000])
        if (found := [number for number in map(to_number, column) if number is not None])
    }
    ranks = {name: rank for name in numbers if (rank := step_rank(name)) is not None}
    if ranks:
        most = max(len(numbers[name]) for name in ranks)
        return min(
            ranks,
            key=lambda n: (len(numbers[n]) < most / 2, len(set(numbers[n])) == 1, ranks[n]),
        )
    for name, values in numbers.items():
        rises = len(values) > 2 and all(a < b and b.is_integer() for a, b in pairwise(values))
        if rises and name and len(numbers) > 2:
            return name
    return ROW_NUMBER if is_named and len(rows) > 2 and numbers else None


class _Fingerprint(NamedTuple):
    inode: int = 0
    size: int = 0
    modified: int = 0

    @classmethod
    def of(cls, path: Path) -> _Fingerprint:
        try:
            status = os.stat(path)
        except OSError:
            return cls()
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Metrics:
    """The series of the manifest's `metrics` file. One thread refreshes; any may read."""

    def __init__(self, root: Path, section: dict[str, Any]) -> None:
        self.file: str | None = section.get("file")
        self.complete = self.file is None
        self._root = root
        self._x_axis: str | None = str(section["x_axis"]) if section.get("x_axis") else None
        listed = section.get("series")
        self._listed = list(map(str, listed)) if isinstance(listed, list) else []
        self._lock = threading.Lock()
        self._shown = self._filling = Columns(self.x_axis)
        self._problems: list[Problem] = []
        self._reader: MetricsFile | None = None
        self._batches: Iterator[Batch] | None = None
        self._fingerprint: _Fingerprint | None = None

    @property
    def x_axis(self) -> str:
        return self._x_axis or "step"

    @property
    def names(self) -> list[str]:
        """Every series: first those that the manifest lists, in its order."""
        with self._lock:
            found = self._shown.series
            return list(dict.fromkeys([*(n for n in self._listed if n in found), *found]))

    @property
    def problems(self) -> list[Problem]:
        with self._lock:
            problems = [*self._problems, *self._shown.problems()]
        return [Problem(p.reason, p.line, self.file, p.waiting) for p in problems]

    def series(self, name: str) -> dict[str, Any]:
        """`x`, `y` and `points` (the count before thinning). An unknown name has no points."""
        with self._lock:
            series = self._shown.series.get(name)
            return series.shown() if series else {"x": [], "y": [], "points": 0}

    def refresh(self) -> bool:
        """Read what is new, for a fraction of a second at most. True if anything changed."""
        if self.file is None:
            return False
        try:
            if self._batches is None and not self._start(self.file):
                return False
            self._read_some()
        except Exception as error:
            self._fail(problem_from(error), keep_series=not isinstance(error, OSError))
        return True

    def _start(self, file: str) -> bool:
        """Begin or continue a reading, if the file has changed."""
        path, reader, before = self._root / file, self._reader, self._fingerprint
        now = self._fingerprint = _Fingerprint.of(path)
        if now == before:
            return False
        has_grown = before is not None and before.inode == now.inode and before.size < now.size
        if reader and has_grown and reader.can_continue():
            self._problems = [problem for problem in self._problems if not problem.waiting]
        else:
            is_live = bool(reader and has_grown and reader.took_unfinished_line)
            reader = self._reader = MetricsFile(path, trust_last_line=not is_live)
            self._x_axis = self._x_axis or (describe_metrics(self._root, file) or {}).get("x_axis")
            self._filling, self._problems = Columns(self.x_axis), []
            if not self._shown.series:
                self._shown = self._filling
        self._batches = reader.batches()
        return True

    def _read_some(self) -> None:
        deadline = time.monotonic() + _SECONDS_PER_REFRESH
        rows: list[Row] = []
        self.complete = False
        for batch in self._batches or ():
            for item in batch:
                if isinstance(item, dict):
                    rows.append(item)
                elif len(self._problems) < limits.PROBLEMS_LISTED:
                    self._problems.append(item)
            is_late = time.monotonic() > deadline
            if is_late or len(rows) >= _ROWS_AT_ONCE:
                self._add(rows)
                rows = []
            if is_late:
                return
        self._add(rows)
        # A document caught while it is being rewritten leaves the last whole one on show.
        is_torn = (
            self._reader and self._reader.is_document and any(p.waiting for p in self._problems)
        )
        if not is_torn:
            self._shown = self._filling
        self._batches, self.complete = None, True

    def _add(self, rows: list[Row]) -> None:
        with self._lock:
            self._filling.add(rows)

    def _fail(self, problem: Problem, *, keep_series: bool) -> None:
        self._shown = self._filling if keep_series else Columns(self.x_axis)
        self._problems = [*self._problems, problem] if keep_series else [problem]
        self._reader, self._batches, self.complete = None, None, True
