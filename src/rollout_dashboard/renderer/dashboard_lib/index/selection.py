"""The rollouts that match a query, in one consistent view of the index."""

from __future__ import annotations

import dataclasses
import json
import sqlite3
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from .loader import Loader
from .query import AllOf, Node, conditions, is_only_about, parse_query, terms_in
from .schema import ADVANTAGE_LOGGED, FLAGS, POSITION_BITS, POSITION_MASK, scalar
from .sql import Compiler
from .terms import Term

T = TypeVar("T")
_SHALLOW_ROWS = 1_000  # past this, sorting once and keeping the order beats sorting for each page
_ROW = f"""
    SELECT r.rowid, u.tag, r.id, s.name, r.step, r.grp, r.task, r.score, r.advantage, r.turns,
        r.chars, r.flags, d.preview, d.prompt
    FROM rollouts r CROSS JOIN details d ON d.rowid = r.rowid
    CROSS JOIN sources s ON s.id = r.source CROSS JOIN units u ON u.id = r.rowid >> {POSITION_BITS}
"""


class Memo:
    """The latest results. Their keys say which state of the index they are of."""

    def __init__(self, size: int = 24) -> None:
        self._size, self._results, self._lock = size, dict[Any, Any](), threading.Lock()

    def get(self, key: Any, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._results:
                found: T = self._results.pop(key)
                self._results[key] = found
                return found
        result = compute()
        with self._lock:
            self._results[key] = result
            while len(self._results) > self._size:
                del self._results[next(iter(self._results))]
        return result


@dataclass
class Selection:
    """`where` and `params` select from `rollouts r`; see schema.py for its columns."""

    db: sqlite3.Connection
    where: str
    compiler: Compiler
    loader: Loader
    node: Node
    version: int
    searched: int  # chunks that the text terms have been tried on
    complete: bool
    progress: float
    memo: Memo

    @property
    def params(self) -> dict[str, Any]:
        return self.compiler.params

    @property
    def is_everything(self) -> bool:
        return not self.where.strip("(1)")

    @property
    def status(self) -> dict[str, Any]:
        return {"complete": self.complete, "progress": round(self.progress, 3)}

    @property
    def wanted(self) -> list[Term]:
        """The text terms worth highlighting."""
        return list(dict.fromkeys(terms_in(self.node, wanted_only=True)))

    def highlighting(self, query: str) -> Selection:
        """The same rollouts with another query's terms to highlight, which starts no search."""
        return dataclasses.replace(self, node=parse_query(query))

    def query(self, sql: str, **params: Any) -> sqlite3.Cursor:
        return self.db.execute(sql, self.params | params)

    def remembered(self, name: Any, compute: Callable[[], T], *, of_whole_run: bool = False) -> T:
        state = () if of_whole_run else (self.where, tuple(self.params.values()), self.searched)
        return self.memo.get((name, self.version, state), compute)

    def count(self) -> int:
        sql = f"SELECT count(*) FROM rollouts r WHERE {self.where}"
        return self.remembered("count", lambda: int(scalar(self.db, sql, self.params)))

    def rowids(self, sort: str = "", offset: int = 0, limit: int | None = None) -> Iterable[int]:
        sql = f"SELECT r.rowid FROM rollouts r WHERE {self.where}"
        sql += f" ORDER BY {self.compiler.order(sort, self.source_names())}"
        if limit is None or offset + limit <= _SHALLOW_ROWS:
            bounds = f" LIMIT {-1 if limit is None else limit} OFFSET {offset}"
            return (rowid for (rowid,) in self.query(sql + bounds))
        order = self.remembered(
            ("order", sort), lambda: array("q", (r for (r,) in self.query(sql)))
        )
        return order[offset : offset + limit]

    def row(self, rowid: int) -> dict[str, Any] | None:
        """What lists show of a rollout."""
        found = self.db.execute(f"{_ROW} WHERE r.rowid = ?", (rowid,)).fetchone()
        return found and _row(*found)

    def rows(self, rowids: Iterable[int]) -> list[dict[str, Any]]:
        return [row for rowid in rowids if (row := self.row(rowid))]

    def facts(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each rollout's rowid, and the scalars of its `meta` by dotted name."""
        sql = "SELECT r.rowid, f.meta FROM rollouts r LEFT JOIN facts f ON f.rowid = r.rowid"
        for rowid, meta in self.query(f"{sql} WHERE {self.where} ORDER BY r.rowid"):
            yield rowid, json.loads(meta or "{}")

    def source_names(self) -> dict[int, str]:
        return dict(self.db.execute("SELECT id, name FROM sources"))

    def sources_in_scope(self) -> dict[int, str]:
        """The sources that the query's `source:` terms leave, by id."""
        scope = AllOf(tuple(p for p in conditions(self.node) if is_only_about(p, "source")))
        compiler = dataclasses.replace(self.compiler, params={})
        sql = "SELECT * FROM (SELECT id AS source, name FROM sources) r WHERE "
        return dict(self.db.execute(sql + compiler.where(scope), compiler.params))


def rowid_of(db: sqlite3.Connection, key: str) -> int | None:
    tag, _, position = key.partition("-")
    if not (key.isascii() and position.isdigit() and len(position) < 14):
        return None
    unit = scalar(db, "SELECT id FROM units WHERE tag = ?", (tag,))
    is_valid = unit is not None and int(position) <= POSITION_MASK
    return (unit << POSITION_BITS) + int(position) if is_valid else None


def _row(rowid: int, tag: str, *columns: Any) -> dict[str, Any]:
    *shown, flags, preview, prompt = columns
    names = "id", "source", "step", "group", "task", "score", "advantage", "turns", "chars"
    return {
        "key": f"{tag}-{rowid & POSITION_MASK}",
        **dict(zip(names, shown, strict=True)),
        "advantage_logged": bool(flags & ADVANTAGE_LOGGED),
        "flags": [name for name, bit in FLAGS.items() if flags & bit],
        "preview": preview,
        "prompt": prompt,
    }
