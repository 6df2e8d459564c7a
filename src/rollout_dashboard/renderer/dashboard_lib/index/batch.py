"""Rollouts and problems on their way into the index, as one chunk."""

from __future__ import annotations

import sqlite3
from typing import Any

from .. import limits
from ..files.record import Problem, problem_from
from ..rollout import Rollout
from . import families
from .bodies import pack
from .schema import ADVANTAGE_LOGGED, POSITION_BITS, POSITION_MASK, storable
from .summary import ITEM_SEPARATOR, facts_json, summarise


class Batch:
    def __init__(self, unit: int, source: int) -> None:
        self.unit = unit
        self.bytes = 0
        # The span of the file that holds these rollouts, when they are read where they lie.
        self.start: int | None = None
        self.stop: int | None = None
        self.lines = 0
        self.plain = True  # see prefilter.is_plain
        self._source, self._base = source, unit << POSITION_BITS
        self._rows: list[list[Any]] = []
        self._copies: list[list[Any]] = []
        self._details: list[tuple[Any, ...]] = []
        self._facts: list[tuple[Any, ...]] = []
        self._bodies: list[tuple[int, bytes]] = []
        self._problems: list[Problem] = []
        self._unlisted = 0

    def add_problem(self, problem: Problem) -> None:
        if len(self._problems) < limits.PROBLEMS_LISTED:
            self._problems.append(problem)
        else:
            self._unlisted += 1

    def add(self, rollout: Rollout, start: int = 0, length: int = 0) -> None:
        """Keep the span of a rollout's record or, without one, the rollout itself."""
        rowid, meta = self._base + rollout.position, rollout.meta
        try:
            chars, turns, flags, preview, prompt, tools = summarise(rollout)
            if not length:
                body, size, plain = pack(rollout)
                self._bodies.append((rowid, body))
                self.bytes, self.plain = self.bytes + size, self.plain and plain
        except Exception as error:
            self.add_problem(problem_from(error))
            return
        advantage = None
        if meta or tools:
            self._facts.append((rowid, ITEM_SEPARATOR.join(dict.fromkeys(tools)), facts_json(meta)))
            logged = meta.get("advantage")
            if isinstance(logged, (int, float)) and abs(logged) < 1e300:
                advantage, flags = float(logged), flags | ADVANTAGE_LOGGED
        row = [rowid, self._source, rollout.step, rollout.group, rollout.task, rollout.score]
        row += chars, turns, flags, advantage, rollout.id
        if rollout.identity is None:
            self._rows.append(row)
        else:
            self._copies.append([*row, rollout.identity])
        self._details.append((rowid, start, length, preview, prompt))

    def store(self, db: sqlite3.Connection, *, replaces: bool = False) -> None:
        """Write the batch. With `replaces`, rollouts at the same positions may be there already."""
        rowids = [detail[0] for detail in self._details]
        if replaces:
            for rowid in rowids:
                forget_rollouts(db, rowid, rowid)
        chunk = db.execute(
            "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self.unit, self.start, self.stop, self.lines, self.bytes, self.plain, *_span(rowids)),
        ).lastrowid
        sizes = families.derive_advantages(self._rows)
        _insert(db, f"rollouts VALUES ({'?, ' * 11}{chunk})", self._rows)
        _insert(db, f"copies VALUES ({'?, ' * 11}{chunk}, ?)", self._copies)
        _insert(db, "details VALUES (?, ?, ?, ?, ?)", self._details)
        _insert(db, "facts VALUES (?, ?, ?)", self._facts)
        _insert(db, f"bodies VALUES (?, {chunk}, ?)", self._bodies)
        problems: list[Any] = [[p.file, p.line, p.reason, p.waiting, 1] for p in self._problems]
        if self._unlisted:
            problems[-1][-1] += self._unlisted
        _insert(db, f"problems VALUES ({self.unit}, {chunk}, ?, ?, ?, ?, ?)", problems)
        families.note_relatives(db, sizes)
        families.elect(db, {(self._source, storable(row[-1])) for row in self._copies})
        db.execute("UPDATE state SET version = version + 1")


def forget(db: sqlite3.Connection, unit: int, start: int | None = None) -> None:
    """Remove what was read from a unit, or from one offset of a JSON Lines file onwards."""
    base = unit << POSITION_BITS
    chunks = "FROM chunks WHERE unit = :unit AND (:start IS NULL OR start >= :start)"
    params = {"unit": unit, "start": start}
    if db.execute(f"SELECT 1 {chunks}", params).fetchone():
        forget_rollouts(db, base + (start or 0), base + POSITION_MASK)
        of_chunks = f"chunk IN (SELECT id {chunks})"
        db.execute(f"DELETE FROM problems WHERE unit = :unit AND {of_chunks}", params)
        db.execute(
            f"DELETE FROM scanned WHERE term IN (SELECT id FROM terms) AND {of_chunks}", params
        )
        db.execute(f"DELETE {chunks}", params)
        db.execute("UPDATE state SET version = version + 1")


def forget_rollouts(db: sqlite3.Connection, first: int, last: int) -> None:
    within, span = "BETWEEN ? AND ?", (first, last)
    identities = set(db.execute(f"SELECT source, identity FROM copies WHERE rowid {within}", span))
    families.unsettle(db, f"rowid {within}", span)
    for table in "rollouts", "copies", "details", "facts", "bodies":
        db.execute(f"DELETE FROM {table} WHERE rowid {within}", span)
    db.execute(f"DELETE FROM hits WHERE term IN (SELECT id FROM terms) AND rollout {within}", span)
    families.elect(db, identities)


def _span(rowids: list[int]) -> tuple[int | None, int | None]:
    return min(rowids, default=None), max(rowids, default=None)


def _insert(db: sqlite3.Connection, target: str, rows: list[Any]) -> None:
    if not rows:
        return
    sql = f"INSERT OR REPLACE INTO {target}"
    try:
        db.executemany(sql, rows)
    except UnicodeEncodeError:
        db.executemany(sql, [list(map(storable, row)) for row in rows])
