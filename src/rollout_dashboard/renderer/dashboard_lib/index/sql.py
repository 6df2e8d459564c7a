"""Turn a parsed query, and a sort key, into SQL over `rollouts r`. Run text is only ever bound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..manifest import suggestion
from .query import NUMBER_FIELDS, AllOf, Filter, Node, Not, QueryError
from .schema import FLAGS, UNIFORM, storable
from .summary import ITEM_SEPARATOR, fact_name
from .terms import Term

_LABEL_COLUMNS = {"group": "r.grp", "task": "r.task", "id": "r.id"}
SORT_KEYS = (*NUMBER_FIELDS, *_LABEL_COLUMNS, "source")


@dataclass
class Compiler:
    term_id: Callable[[Term], int]
    rowids: Callable[[Filter], Iterable[int]]  # for what only keys can answer: notes and `key:`
    aliases: dict[str, str]  # a record's own name for a field -> ours, as `reward` -> `score`
    params: dict[str, Any] = field(default_factory=dict)

    def where(self, node: Node) -> str:
        if isinstance(node, Term):
            return f"r.rowid IN (SELECT rollout FROM hits WHERE term = {self.term_id(node)})"
        if isinstance(node, Filter):
            return f"({self._filter(node)})"
        if isinstance(node, Not):  # a null fails a test, and so passes its negation
            return f"(({self.where(node.inner)}) IS NOT 1)"
        joint = " AND " if isinstance(node, AllOf) else " OR "
        return f"({joint.join(map(self.where, node.parts)) or '1'})"

    def order(self, sort: str, source_names: dict[int, str]) -> str:
        """Nulls go last either way. Ties keep the order of the files."""
        name, direction = sort.removeprefix("-"), " DESC" if sort.startswith("-") else ""
        if not name:
            return f"r.rowid{direction}"
        if name == "source":  # ranks spare a look-up of the name for every row
            ranked = enumerate(sorted(source_names, key=source_names.__getitem__))
            cases = " ".join(f"WHEN {source} THEN {rank}" for rank, source in ranked)
            return f"CASE r.source WHEN NULL THEN 0 {cases} END{direction}, r.rowid"
        if name.startswith("meta."):
            column = f"(SELECT {self._fact(name)} FROM facts WHERE rowid = r.rowid)"
            if alias := self.aliases.get(name[5:]):
                column = f"coalesce({column}, {_column(alias)})"
        elif name in SORT_KEYS:
            column = _column(name)
        else:
            raise QueryError(
                f"Cannot sort by {name!r}.{suggestion(name, [*SORT_KEYS, 'meta.NAME'])}"
            )
        natural = f"length({column}){direction}, " if name in _LABEL_COLUMNS else ""
        nulls_last = "" if direction else f"{column} IS NULL, "
        return f"{nulls_last}{natural}{column}{direction}, r.rowid"

    def _bind(self, value: Any) -> str:
        name = f"p{len(self.params)}"
        self.params[name] = storable(value)
        return f":{name}"

    def _filter(self, node: Filter) -> str:
        name = node.field
        if name in ("key", "tag") or (name == "is" and node.text in ("starred", "noted")):
            return f"r.rowid IN ({', '.join(map(str, self.rowids(node)))})"
        if name == "is":
            bit = {**FLAGS, "uniform": UNIFORM}.get(node.text)
            return f"r.flags & {bit} != 0" if bit else "r.score IS NULL"
        if name == "source":
            return f"r.source IN (SELECT id FROM sources WHERE {self._label('name', node)})"
        if name == "tool":
            return f"r.rowid IN (SELECT rowid FROM facts WHERE {self._item('tools', node)})"
        if name.startswith("meta."):
            return self._meta(node)
        return self._field(name, node)

    def _field(self, name: str, node: Filter) -> str:
        if node.text == "none" and not node.is_quoted:
            return f"{_column(name)} IS NULL"
        if name in NUMBER_FIELDS:
            return self._number(_column(name), node) if node.numbers else "0"
        if node.operator != "=":
            return self._number(f"CAST({_column(name)} AS REAL)", node)
        return self._label(_column(name), node)

    def _number(self, column: str, node: Filter) -> str:
        if node.operator != "..":
            return f"{column} {node.operator} {self._bind(node.numbers[0])}"
        ends = zip((">=", "<="), node.numbers, strict=True)
        return " AND ".join(f"{column} {op} {self._bind(n)}" for op, n in ends if n is not None)

    def _label(self, column: str, node: Filter) -> str:
        """A quoted value is exact. A bare one ignores case, and `*` in it stands for anything."""
        if node.is_quoted:
            return f"{column} = {self._bind(node.text)}"
        return f"{column} LIKE {self._bind(_like(node))} ESCAPE '\\'"

    def _item(self, column: str, node: Filter) -> str:
        edge = f"char({ord(ITEM_SEPARATOR)})"
        pattern = self._bind(f"%{ITEM_SEPARATOR}{_like(node)}{ITEM_SEPARATOR}%")
        return f"{column} != '' AND {edge} || {column} || {edge} LIKE {pattern} ESCAPE '\\'"

    def _fact(self, name: str) -> str:
        path = f'$."{fact_name(name[5:])}"'
        return f"json_extract(meta, {self._bind(path)})"

    def _meta(self, node: Filter) -> str:
        value = self._fact(node.field)
        alias = self.aliases.get(node.field[5:])
        if node.text == "none" and not node.is_quoted:
            absent = f"r.rowid NOT IN (SELECT rowid FROM facts WHERE {value} IS NOT NULL)"
            return f"{absent} AND {self._field(alias, node)}" if alias else absent
        truth = {"true": 1, "false": 0}.get(node.text.lower())
        if node.numbers:  # CSV cells stay text, and compare as numbers when they spell one
            as_number = f"CAST({value} AS REAL)"
            test = f"{self._number(as_number, node)} AND {value} NOT GLOB '*[^0-9.eE+-]*'"
            test += f" AND {value} GLOB '*[0-9]*'"
        else:
            test = self._item(value, node) + ("" if truth is None else f" OR {value} = {truth}")
        found = f"r.rowid IN (SELECT rowid FROM facts WHERE {test})"
        if alias and truth is not None:
            node = Filter(node.field, "=", str(truth), (truth,))
        return f"{found} OR {self._field(alias, node)}" if alias else found


def _column(name: str) -> str:
    return _LABEL_COLUMNS.get(name, f"r.{name}")


def _like(node: Filter) -> str:
    escaped = re.sub(r"[%_\\]", r"\\\g<0>", node.text)
    return escaped if node.is_quoted else escaped.replace("*", "%")
