"""The rollouts themselves: bodies and rows in shards, and a column for each field.

A rollout's number is its place in the order of the files. Columns are loaded only when a filter
or a sort needs them.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from ..renderer.dashboard_lib import limits
from ..renderer.dashboard_lib.analysis.listing import group_query
from ..renderer.dashboard_lib.analysis.reading import readable
from ..renderer.dashboard_lib.failure import Failure
from ..renderer.dashboard_lib.index.schema import FLAGS, POSITION_BITS, POSITION_MASK, UNIFORM
from ..renderer.dashboard_lib.index.selection import Selection
from ..renderer.dashboard_lib.index.summary import ITEM_SEPARATOR, facts_json
from .disclosure import Disclosure, Text
from .store import Shards, Store

Progress = Callable[[str, float], None]

# With these, a site of any size stays under the 20,000 files that Cloudflare Pages takes.
_MOST_BODY_SHARDS, _MOST_ROW_SHARDS = 5_000, 4_000
_ROW_BYTES = 600
_IN_ORDER = "FROM rollouts r LEFT JOIN facts f ON f.rowid = r.rowid ORDER BY r.rowid"
_COLUMNS = {
    **{name: f"r.{name}" for name in ("step", "score", "advantage", "turns", "chars", "flags")},
    "id": "r.id",
    "group": "r.grp",
    "task": "r.task",
    "source": "r.source",
    "key": f"(SELECT tag FROM units WHERE id = r.rowid >> {POSITION_BITS})"
    f" || '-' || (r.rowid & {POSITION_MASK})",
}


def write_rollouts(
    chosen: Selection, store: Store, disclosure: Disclosure, progress: Progress, shard_bytes: int
) -> dict[str, Any]:
    """Returns what the page needs to find its way among them."""
    total = chosen.count()
    (size,) = chosen.query("SELECT total(bytes) FROM chunks").fetchone()
    bodies = Shards(store, "traces", max(shard_bytes, int(size) // _MOST_BODY_SHARDS))
    rows = Shards(store, "rows", max(limits.MB // 8, total * _ROW_BYTES // _MOST_ROW_SHARDS))

    def write_each() -> Iterator[dict[str, Any]]:
        for number, rowid in enumerate(chosen.rowids()):
            rollout = readable(chosen, rowid)
            if rollout is None:
                raise Failure("A file was rewritten while it was being published. Publish again.")
            body = disclosure.body(rollout)
            bodies.add(body)
            rows.add(disclosure.answer(chosen.row(rowid)))
            if number % 500 == 0:
                progress("Writing rollouts", number / total)
            yield json.loads(facts_json(body["meta"]))

    store.put_list("columns/meta", write_each())
    bodies.flush()
    rows.flush()
    for name, column in _COLUMNS.items():
        store.put_list(
            f"columns/{name}", (v for (v,) in chosen.query(f"SELECT {column} {_IN_ORDER}"))
        )
    tools = (names or "" for (names,) in chosen.query(f"SELECT f.tools {_IN_ORDER}"))
    is_named = disclosure.text is not Text.NONE  # a model may call a tool by any name
    store.put_list("columns/tool", (disclosure.answer(t) if is_named else "" for t in tools))
    _write_groups(chosen, store)
    return {
        "count": total,
        "traces": bodies.starts,
        "rows": rows.starts,
        "sources": {
            number: name
            for number, name in chosen.source_names().items()
            if chosen.query("SELECT 1 FROM rollouts WHERE source = :n", n=number).fetchone()
        },
        "flags": FLAGS | {"uniform": UNIFORM},
        "separator": ITEM_SEPARATOR,
        "aliases": chosen.compiler.aliases,
    }


def _write_groups(chosen: Selection, store: Store) -> None:
    """`groups` has each group's figures, and the column `family` each rollout's place in it."""
    names = chosen.source_names()
    places: dict[tuple[Any, ...], int] = {}

    def groups() -> Iterator[list[Any]]:
        for source, step, group, *figures in chosen.query(
            "SELECT source, step, grp, avg(score), max(score) - min(score) FROM rollouts"
            " GROUP BY source, step, grp"
        ):
            places[source, step, group] = len(places)
            query = group_query({"source": names[source], "step": step, "group": group})
            yield [step, group, *figures, query]

    store.put_list("groups", groups())
    families = chosen.query(f"SELECT r.source, r.step, r.grp {_IN_ORDER}")
    store.put_list("columns/family", (places[family] for family in families))
