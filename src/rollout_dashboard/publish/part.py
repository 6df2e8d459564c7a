"""Write one part of a run's rollouts. Parts are independent, so processes can share them."""

from __future__ import annotations

import itertools
import operator
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.analysis.listing import group_query
from ..renderer.dashboard_lib.analysis.previews import Template, prompt_aids, sharpen_preview
from ..renderer.dashboard_lib.core.failure import Failure
from ..renderer.dashboard_lib.core.rollout import jsonable
from ..renderer.dashboard_lib.formats.tokens.facts import token_facts
from ..renderer.dashboard_lib.index.query import AllOf, quote
from ..renderer.dashboard_lib.index.schema import connect, transaction
from ..renderer.dashboard_lib.index.selection import Memo, Selection
from ..renderer.dashboard_lib.index.site_tables import ChunkLoader
from ..renderer.dashboard_lib.index.sql import Compiler
from ..renderer.dashboard_lib.index.summary import LONGEST_FACT, MOST_ITEMS, logged_values
from ..renderer.dashboard_lib.manifest import Source
from .disclosure import Disclosure
from .scrub import Removed
from .store import Shards, Store, encoded, encoded_with_messages

# What a part is told of each rollout. Only the publisher's own connection has the public labels,
# and what was measured need not be found again.
ENTRY_COLUMNS = (
    "chunk",
    "rowid",
    "id",
    "group",
    "task",
    "measure.answer",
    "measure.correct",
    "measure.tokens",
)
Entry = tuple[Any, ...]
_Fields = dict[str, Any]


@dataclass
class Setup:
    """What all parts have in common."""

    database: str
    root: Path
    sources: dict[str, Source]
    templates: dict[str, Template]  # by source
    disclosure: Disclosure
    shard_bytes: dict[str, int]  # of `traces` and of `rows`


@dataclass
class Written:
    """What a part left in its folder, and what it found."""

    count: int
    starts: dict[str, list[int]]  # of the shards of `traces` and of `rows`, within the part
    pieces: dict[str, int]  # as `Store.parts`
    logged: bytes  # each rollout's logged values, as a JSON list
    logged_fields: set[str]
    removed: Removed


def write_part(setup: Setup, entries: list[Entry], folder: Path) -> Written:
    """Write the rollouts' bodies and rows as shards in `folder`."""
    store, logged = Store(folder), []
    shards = {name: Shards(store, name, size) for name, size in setup.shard_bytes.items()}
    with (
        closing(connect(setup.database)) as db,
        transaction(db, "DEFERRED"),
        setup.disclosure.scrubber.recording() as removed,
    ):
        for rollout in _rollouts(setup, db, entries):
            row, body = setup.disclosure.rollout(*rollout)
            shards["traces"].add(body, encoded_with_messages)
            shards["rows"].add(row)
            logged.append(logged_values(body["meta"], LONGEST_FACT, MOST_ITEMS))
    for each in shards.values():
        each.flush()
    starts = {name: each.starts for name, each in shards.items()}
    fields = {name for values in logged for name in values}
    return Written(len(entries), starts, store.parts, encoded(logged), fields, removed)


def _rollouts(
    setup: Setup, db: sqlite3.Connection, entries: list[Entry]
) -> Iterator[tuple[_Fields, _Fields]]:
    """Each rollout's row, which lists show, and its body, which the reader adds."""
    loader = ChunkLoader(db, setup.root, setup.sources)
    everything = _everything(db, loader)
    for chunk, grouped in itertools.groupby(entries, operator.itemgetter(0)):
        loader.read_ahead(chunk)
        of_chunk = list(grouped)
        rows = everything.rows(entry[1] for entry in of_chunk)
        for row, (_, rowid, *labels, answer, matches, tokens) in zip(rows, of_chunk, strict=True):
            stored, rollout = loader.unit_of(rowid), loader.load(rowid)
            if not (stored and rollout):
                raise Failure("A file was rewritten while it was being published. Publish again.")
            row["id"], row["group"], row["task"] = labels
            template = setup.templates[row["source"]]
            sharpen_preview(row, template, loader, rowid)
            body = {
                "format": stored.source.format,
                "file": stored.unit.path,
                "meta": jsonable(rollout.meta, brief=True),
                "messages": rollout.messages,
                "detail": rollout.detail,
                "has_tokens": tokens is not None and token_facts(rollout) is not None,
                "answer": None if answer is None else {"text": answer, "matches": matches},
                "group_query": None if row["group"] is None else group_query(row),
                "task_query": None if row["task"] is None else f"task:{quote(row['task'])}",
                **prompt_aids(template, rollout),
            }
            row["prompt"] = body.pop("prompt")
            yield row, body


def _everything(db: sqlite3.Connection, loader: ChunkLoader) -> Selection:
    """A view of a finished index that is good for reading rows, without starting its workers."""
    return Selection(
        db=db,
        where="(1)",
        compiler=Compiler(lambda _: 0, lambda _: (), {}),
        loader=loader,
        node=AllOf(()),
        version=0,
        searched=0,
        complete=True,
        progress=1.0,
        memo=Memo(),
        notes=lambda _: {},
        derived={},
    )
