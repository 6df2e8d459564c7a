"""The index's tables, and connections to them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A rollout's rowid is its unit's id, then its position: a unit's rows are one range.
POSITION_BITS = 41
POSITION_MASK = (1 << POSITION_BITS) - 1

FLAGS = {"error": 1, "truncated": 2, "looping": 4, "malformed": 8, "empty": 16}
IS_FLAGGED = f"flags & {sum(FLAGS.values())}"
ADVANTAGE_LOGGED = 32
UNIFORM = 64  # its siblings all have its score

ROLLOUT_COLUMNS = (
    "source, step, grp, task, score, chars, turns, flags, advantage, id, chunk, abandoned"
)
# `abandoned` is 0, or the number of the attempt that a resumed run left behind.
SURVIVING = "r.abandoned = 0"
FAMILY = "source, step, grp, task, abandoned"  # the rollouts among which an advantage is derived

TABLES = f"""
CREATE TABLE state (version INTEGER);
INSERT INTO state VALUES (0);
-- `build` tells this index from one built before it; `survey` changes with its units.
CREATE TABLE origin (root BLOB, build INTEGER, survey INTEGER);
-- With several runs open, `name` begins with the run's. `own_name` is as that run alone has it.
CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT UNIQUE, run TEXT, own_name TEXT);
-- `recipe` stands for how the unit is read. `progress` lets a grown file be continued.
-- While a unit is read again, its chunks up to `outdated` stand in for those still to come.
CREATE TABLE units (
    id INTEGER PRIMARY KEY, recipe TEXT, tag TEXT, source INTEGER, unit TEXT, fingerprint TEXT,
    storage TEXT, progress TEXT, episodes INTEGER, outdated INTEGER);
CREATE INDEX units_by_tag ON units (tag);
-- Work still to do: a byte range of a unit or, without one, whatever changed in it.
-- A range of a JSON array lists its `records`, which cannot be found from the middle of the file.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, unit INTEGER, start INTEGER, stop INTEGER, bytes INTEGER,
    records TEXT);
CREATE INDEX jobs_by_unit ON jobs (unit, start);
-- Rollouts that were stored together, and are searched together.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, unit INTEGER, start INTEGER, stop INTEGER,
    lines INTEGER, bytes INTEGER, plain INTEGER, first INTEGER, last INTEGER);
CREATE INDEX chunks_by_unit ON chunks (unit, start);
CREATE TABLE problems (
    unit INTEGER, chunk INTEGER, file TEXT, line INTEGER, reason TEXT, waiting INTEGER,
    count INTEGER);
CREATE INDEX problems_by_unit ON problems (unit);

CREATE TABLE rollouts (rowid INTEGER PRIMARY KEY, {ROLLOUT_COLUMNS});
CREATE INDEX rollouts_by_family ON rollouts ({FAMILY}, score, chars, turns, flags);
CREATE INDEX flagged_rollouts ON rollouts (source, step, flags) WHERE {IS_FLAGGED};
CREATE TABLE details (rowid INTEGER PRIMARY KEY, start, length, preview, prompt);
CREATE TABLE facts (rowid INTEGER PRIMARY KEY, tools TEXT, meta TEXT);
CREATE TABLE bodies (rowid INTEGER PRIMARY KEY, chunk INTEGER, body BLOB);
CREATE INDEX bodies_by_chunk ON bodies (chunk);
CREATE TABLE blocks (rowid INTEGER PRIMARY KEY, data BLOB); -- see blocks.py
-- Every stored form of a rollout that has an identity. The first of each is in `rollouts`.
CREATE TABLE copies (rowid INTEGER PRIMARY KEY, {ROLLOUT_COLUMNS}, identity);
CREATE INDEX copies_by_identity ON copies (source, identity);
-- Families whose members span chunks, or have changed, since their advantages were derived.
-- A row without a group says that the source's order of steps has changed.
CREATE TABLE unsettled ({FAMILY});
CREATE TABLE step_order (
    chunk INTEGER PRIMARY KEY, unit INTEGER, source INTEGER, first INTEGER, first_step, last_step,
    deepest_drop, size INTEGER, blocks TEXT);
CREATE INDEX step_order_by_unit ON step_order (unit);
CREATE TABLE step_sums (chunk INTEGER, source INTEGER, step, rollouts, scored, score, chars, turns);
CREATE INDEX step_sums_by_chunk ON step_sums (chunk);
CREATE TABLE resumes (source INTEGER, from_step, reached_step, rollouts INTEGER, spans TEXT);

CREATE TABLE terms (id INTEGER PRIMARY KEY AUTOINCREMENT, spec TEXT UNIQUE);
CREATE TABLE scanned (term INTEGER, chunk INTEGER, PRIMARY KEY (term, chunk)) WITHOUT ROWID;
CREATE TABLE hits (term INTEGER, rollout INTEGER, PRIMARY KEY (term, rollout)) WITHOUT ROWID;
CREATE TABLE computations (key TEXT UNIQUE, result TEXT); -- see computations.py
"""


def connect(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA synchronous = OFF")  # a cache that is damaged is built again
    db.execute("PRAGMA wal_autocheckpoint = 1000")
    db.execute("PRAGMA journal_size_limit = 8000000")
    return db


@contextmanager
def transaction(db: sqlite3.Connection, mode: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
    if db.in_transaction:
        yield db
        return
    db.execute(f"BEGIN {mode}")
    try:
        yield db
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def scalar(db: sqlite3.Connection, sql: str, params: Any = ()) -> Any:
    row = db.execute(sql, params).fetchone()
    return row[0] if row else None


def storable(value: Any) -> Any:
    """SQLite refuses lone surrogates. They are lost from labels only, never from messages."""
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-8", "replace").decode()
    return value
