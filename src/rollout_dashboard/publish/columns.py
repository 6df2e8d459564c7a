"""Every column of the registry, as a blob that the page loads when a filter or a table needs it.

`columns/index` describes them. A column's `blob` holds its value for each rollout, in the order of
the files. Logged columns share one blob, which listing.py writes from the published metadata.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from ..renderer.dashboard_lib.analysis.columns import description
from ..renderer.dashboard_lib.columns import registry
from ..renderer.dashboard_lib.columns.registry import BUILT_IN, LISTS, LOGGED, Column
from ..renderer.dashboard_lib.index import site_tables
from ..renderer.dashboard_lib.index.selection import Selection
from ..renderer.dashboard_lib.index.summary import ITEM_SEPARATOR
from .disclosure import Disclosure
from .store import Store

# Rows hold these already, under these names. They are too long to publish twice.
_IN_ROWS = {"preview": "preview", "prompt_preview": "prompt"}
_OF_SOURCES = ("source", "run")
_VALUES_REMEMBERED = 4096


def write_plain_columns(chosen: Selection, store: Store) -> None:
    """The blobs of those of our own columns that need no scrubbing."""
    present = {column.name for column in chosen.columns()}
    names = {"columns/source": "source"}  # by blob
    for place, column in enumerate(_fixed_columns()):
        if column.name not in present or not _is_plain(column):
            continue
        if column.origin == "note":
            store.put_list(f"columns/{place}", _stored(chosen, column))
        else:
            names[f"columns/{place}"] = column.name
    store.put_columns(list(names), site_tables.stored_rows(chosen, list(names.values())))


def write_columns(
    chosen: Selection, store: Store, disclosure: Disclosure, logged_fields: set[str]
) -> set[str]:
    """The other blobs, and the index. Returns the columns whose values are public.

    `logged_fields` are the published metadata's names.
    """
    present = {
        column.name: column
        for column in chosen.columns()
        if column.origin != "logged" or column.name.removeprefix(LOGGED) in logged_fields
    }
    fixed = _fixed_columns()
    own = [column for column in present.values() if column.origin in ("logged", "user")]
    entries: list[dict[str, Any]] = []
    for column in [*fixed, *own]:
        if not disclosure.shows_name(column):
            continue
        entry: dict[str, Any] = description(column) | {
            "is_filter": column.is_filter,
            "is_list": column.name in LISTS,
            "is_listed": column.name in present,
        }
        if not disclosure.shows_values(column):
            entry |= {"is_withheld": True, "is_listed": False}
        elif column.name in _IN_ROWS:
            entry["row_field"] = _IN_ROWS[column.name]
        elif column.name in _OF_SOURCES:
            entry["source_field"] = "name" if column.name == "source" else column.name
        elif column.name in present and column.origin != "logged":
            blob = entry["blob"] = f"columns/{len(entries)}"
            if column.origin == "user" or not _is_plain(column):
                store.put_list(blob, _values(chosen, column, disclosure))
        entries.append(entry)
    store.put("columns/index", entries)
    public = {entry["name"] for entry in entries if "is_withheld" not in entry}
    sources = site_tables.sources_with_rollouts(chosen).values()
    public |= {LOGGED + field for source in sources for field in source["aliases"]}
    disclosure.learn_columns(public, [c.name for c in chosen.columns() if c.name not in public])
    return public


def _fixed_columns() -> list[Column]:
    """Those of every run. A query may name one that is empty in this run."""
    return [*BUILT_IN.values(), *map(registry.measured_column, registry.measures())]


def _is_plain(column: Column) -> bool:
    """Whether the values are public as they are. The index was given the public labels."""
    return column.type != "text" or column.name in ("key", *Disclosure.LABELS)


def _values(chosen: Selection, column: Column, disclosure: Disclosure) -> Iterator[Any]:
    values = _stored(chosen, column)
    if _is_plain(column):
        return values
    return map(
        functools.lru_cache(_VALUES_REMEMBERED, typed=True)(
            functools.partial(disclosure.cell, column)
        ),
        values,
    )


def _stored(chosen: Selection, column: Column) -> Iterator[Any]:
    if column.origin != "note":
        return (value for (value,) in site_tables.stored_rows(chosen, [column.name]))
    found = (value for (value,) in chosen.values([column.name]))
    if column.name in LISTS:
        return (value and value.replace(", ", ITEM_SEPARATOR) for value in found)
    return map(int, found) if column.type == "boolean" else found
