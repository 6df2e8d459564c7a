"""Bring the index in line with the user's files of `my.` values. This runs in a worker.

A value goes to the rollout that has its key and its text. Failing that, it goes to a rollout of
the same step that has its text, since the record has moved. Failing that, it goes to the rollout
that has its key and the same model output, since only the reading of the prompt has changed.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from typing import IO, Any

from ..columns.registry import type_of
from ..columns.user_file import Anchor, Annotation, Removal, parse_line
from ..core import limits
from .ingest import edges_digest
from .keys import rowid_of
from .schema import scalar, storable, transaction

_BYTES_AT_ONCE = limits.MB
_ROWS_AT_ONCE = 5_000
_HASHED = """
    SELECT r.rowid, r.chunk FROM text_hashes h
    CROSS JOIN rollouts r ON r.rowid = h.rowid AND r.chunk = h.chunk
    CROSS JOIN sources s ON s.id = r.source WHERE (:run = '' OR s.run = :run)"""
_IS_FREE = "NOT EXISTS (SELECT 1 FROM user_values WHERE name = :name AND rollout = r.rowid)"


def refresh(db: sqlite3.Connection, user_files: dict[str, str]) -> None:
    """Read what was added to each file, and find the rollouts of values that have lost theirs.

    `user_files` has each run's file by the run's name, which is "" when there is only one run.
    """
    db.execute(
        "UPDATE user_values SET rollout = NULL WHERE rollout IS NOT NULL AND chunk IS NOT"
        " (SELECT chunk FROM rollouts WHERE rowid = rollout)"
    )
    for (run,) in db.execute("SELECT run FROM user_files").fetchall():
        if run not in user_files:
            _forget(db, run)
    for run, path in user_files.items():
        try:
            with open(path, "rb") as stream:
                _read(db, run, stream)
        except OSError as error:
            _forget(db, run)
            if os.path.lexists(path):
                db.execute("INSERT INTO user_problems VALUES (?, NULL, ?)", (run, error.strerror))
    if scalar(db, "SELECT 1 FROM user_values WHERE rollout IS NULL"):
        db.execute("CREATE INDEX IF NOT EXISTS rollouts_by_text ON text_hashes (text_hash)")
        for find in _by_key_and_text, _by_text, _by_key_and_output:
            _reattach(db, find)


def _forget(db: sqlite3.Connection, run: str) -> None:
    with transaction(db):
        for table in "user_files", "user_problems", "user_values":
            db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))


def _read(db: sqlite3.Connection, run: str, stream: IO[bytes]) -> None:
    known = "SELECT covered, lines, edges FROM user_files WHERE run = ?"
    covered, number, edges = db.execute(known, (run,)).fetchone() or (0, 0, "")
    if edges != edges_digest(stream, covered):  # the file was replaced or edited, not appended to
        _forget(db, run)
        covered = number = 0
    stream.seek(covered)
    while lines := stream.readlines(_BYTES_AT_ONCE):
        if not lines[-1].endswith(b"\n"):  # still being written, or torn by a kill
            lines.pop()
        if not lines:
            return
        with transaction(db):
            for line in lines:
                number, covered = number + 1, covered + len(line)
                if line.strip():
                    _apply(db, run, number, line)
            progress = run, covered, number, edges_digest(stream, covered)
            db.execute("INSERT OR REPLACE INTO user_files VALUES (?, ?, ?, ?)", progress)
        stream.seek(covered)


def _apply(db: sqlite3.Connection, run: str, number: int, line: bytes) -> None:
    try:
        entry = parse_line(line)
    except (ValueError, RecursionError) as error:
        db.execute("INSERT INTO user_problems VALUES (?, ?, ?)", (run, number, str(error)))
        return
    if isinstance(entry, Removal):
        removed = [(run, storable(field)) for field in entry.fields]
        db.executemany("DELETE FROM user_values WHERE run = ? AND name = ?", removed)
    else:
        _insert(db, run, entry)


def _insert(db: sqlite3.Connection, run: str, entry: Annotation) -> None:
    anchor = Anchor(*map(storable, entry.anchor))
    place = _by_key_and_text(db, {"run": run, **anchor._asdict()}) or (None, None)
    db.executemany(
        "INSERT OR REPLACE INTO user_values VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (run, storable(name), None if v is None else type_of(v), storable(v), *anchor, *place)
            for name, v in entry.values.items()
        ],
    )


def _reattach(db: sqlite3.Connection, find: Callable[..., Any]) -> None:
    """Try one way of finding a rollout on every detached value, the newest first."""
    names = "id", "run", "name", "key", "step", "text_hash", "output_hash"
    page = f"SELECT {', '.join(names)} FROM user_values WHERE rollout IS NULL AND id < ?"
    page += f" ORDER BY id DESC LIMIT {_ROWS_AT_ONCE}"
    last = 1 << 62
    while rows := db.execute(page, (last,)).fetchall():
        last = rows[-1][0]
        with transaction(db):
            for row in rows:
                if place := find(db, dict(zip(names, row, strict=True))):
                    _attach(db, row, place)


def _attach(db: sqlite3.Connection, row: Any, place: tuple[int, int]) -> None:
    """Of two values of one column for one rollout, the later stays."""
    number, _, name, *_ = row
    rival = scalar(
        db, "SELECT id FROM user_values WHERE name = ? AND rollout = ?", (name, place[0])
    )
    if rival and rival > number:
        db.execute("DELETE FROM user_values WHERE id = ?", (number,))
        return
    attach = "UPDATE OR REPLACE user_values SET rollout = ?, chunk = ? WHERE id = ?"
    db.execute(attach, (*place, number))


def _by_key_and_text(db: sqlite3.Connection, value: dict[str, Any]) -> Any:
    """A line written by hand may have no hash, and then its key is enough."""
    sql = f"{_HASHED} AND h.rowid = :rowid AND :text_hash IN ('', h.text_hash)"
    return db.execute(sql, value | {"rowid": rowid_of(db, value["key"])}).fetchone()


def _by_key_and_output(db: sqlite3.Connection, value: dict[str, Any]) -> Any:
    sql = f"{_HASHED} AND h.rowid = :rowid AND h.output_hash = :output_hash AND {_IS_FREE}"
    return db.execute(sql, value | {"rowid": rowid_of(db, value["key"])}).fetchone()


def _by_text(db: sqlite3.Connection, value: dict[str, Any]) -> Any:
    """Rollouts with identical text are handed out in order, one to each annotated key."""
    same = f"{_HASHED} AND h.text_hash = :text_hash AND coalesce(r.step = :step, 1)"
    # A key that was annotated twice must not spread its older value to an identical rollout.
    has_key = "(SELECT key FROM user_values WHERE name = :name AND rollout = r.rowid) = :key"
    free = f"{same} AND {_IS_FREE} ORDER BY h.rowid DESC LIMIT 1"
    taken = db.execute(f"{same} AND {has_key}", value).fetchone()
    return taken or db.execute(free, value).fetchone()
