"""The rollouts themselves: their bodies and rows in shards, their metadata and their groups.

A rollout's number is its place in the order of the files.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..renderer.dashboard_lib.analysis.listing import group_query
from ..renderer.dashboard_lib.analysis.previews import template_of
from ..renderer.dashboard_lib.columns.registry import USER
from ..renderer.dashboard_lib.core import limits
from ..renderer.dashboard_lib.index import site_tables
from ..renderer.dashboard_lib.index.selection import Selection
from ..renderer.dashboard_lib.index.summary import ITEM_SEPARATOR
from ..renderer.dashboard_lib.runs.question import Question
from ..renderer.dashboard_lib.runs.run import Run
from .columns import write_columns, write_plain_columns
from .disclosure import Disclosure
from .part import ENTRY_COLUMNS, Entry, Setup
from .store import Store
from .writers import Writers

Progress = Callable[[str, float], None]

# With these, a site of any size stays under the 20,000 files that Cloudflare Pages takes.
_MOST_BODY_SHARDS, _MOST_ROW_SHARDS, _MOST_PARTS = 5_000, 4_000, 1_000
_ROW_BYTES = 600
# A part's last shard is not full, so a part holds many.
SMALLEST_PART, _SHARDS_IN_PART = 12 * limits.MB, 12


class Listing:
    """Call `start`, do what does not need the scrubber to have seen the text, then `finish`."""

    def __init__(self, run: Run, store: Store, disclosure: Disclosure, writers: Writers) -> None:
        self._run, self._store, self._disclosure, self._writers = run, store, disclosure, writers
        self.user_columns = 0  # whose values were published

    def start(self, shard_bytes: int) -> None:
        """Wait for the measures, set the writers going, and write what needs no scrubbing."""
        run = self._run
        with run.select(Question(), columns=["*"]) as chosen:
            size, of_rows = site_tables.indexed_bytes(chosen), chosen.count() * _ROW_BYTES
            sizes = {
                "traces": max(shard_bytes, size // _MOST_BODY_SHARDS),
                "rows": max(limits.MB // 8, of_rows // _MOST_ROW_SHARDS),
            }
            part_bytes = _SHARDS_IN_PART * sizes["traces"], of_rows // _MOST_PARTS
            for entries in _parts(chosen, max(SMALLEST_PART, *part_bytes)):
                self._writers.add(entries)
            self._sources = site_tables.sources_with_rollouts(chosen)
            templates = {s["name"]: template_of(chosen, s["name"]) for s in self._sources.values()}
            place = run.index.path, run.root, run.index.sources
            self._setup = Setup(*place, templates, self._disclosure, sizes)
            self._writers.start(self._setup, range(self._writers.count))
            _write_groups(chosen, self._store)
            write_plain_columns(chosen, self._store)

    def finish(self, progress: Progress) -> dict[str, Any]:
        """Returns what the page needs to find its way among the rollouts."""
        self._writers.wait(lambda share: progress("Writing rollouts", share))
        if again := self._learn_from_parts():
            self._writers.start(self._setup, again)
            self._writers.wait(lambda share: progress("Redacting", share))
        starts: dict[str, list[int]] = {name: [] for name in self._setup.shard_bytes}
        logged_fields: set[str] = set()
        count = 0

        def gather_each() -> Iterator[bytes]:
            nonlocal count
            for number in range(self._writers.count):
                part, folder = self._writers.written(number), self._writers.folder(number)
                for name, own_starts in part.starts.items():
                    for shard, start in enumerate(own_starts):
                        old, new = f"{name}/{shard}", f"{name}/{len(starts[name])}"
                        self._store.move_in(folder, old, new, part.pieces.get(old, 1))
                        starts[name].append(count + start)
                count += part.count
                logged_fields.update(part.logged_fields)
                yield part.logged

        self._store.put_joined("columns/meta", gather_each())
        with self._run.select(Question(), columns=["*"]) as chosen:
            written = write_columns(chosen, self._store, self._disclosure, logged_fields)
        self.user_columns = sum(name.startswith(USER) for name in written)
        return {"count": count, **starts, "sources": self._sources, "separator": ITEM_SEPARATOR}

    def _learn_from_parts(self) -> list[int]:
        """Tell the scrubber what the parts took out. Returns those that must be written again.

        Where something was taken out of a rollout, its excerpts are cleared of every key that the
        run has shown so far, and a part did not know the keys of the parts before it.
        """
        again, has_met_keys = [], False
        for number in range(self._writers.count):
            removed = self._writers.written(number).removed
            if has_met_keys and (removed.credentials or removed.paths):
                again.append(number)
            has_met_keys = has_met_keys or bool(removed.keys)
            self._disclosure.scrubber.learn(removed)
        return again


def _parts(chosen: Selection, part_bytes: int) -> Iterator[list[Entry]]:
    """The rollouts in order. A part ends where a chunk does, since a chunk is read whole."""
    part: list[Entry] = []
    size = 0
    for values in chosen.values([*ENTRY_COLUMNS, "chars"]):
        if size >= part_bytes and values[0] != part[-1][0]:
            yield part
            part, size = [], 0
        part.append(values[:-1])
        size += values[-1] + _ROW_BYTES
    if part:
        yield part


def _write_groups(chosen: Selection, store: Store) -> None:
    """`groups` has each group's figures, and the column `family` each rollout's place in it."""
    names, has_resumed = chosen.source_names(), chosen.has_resumed
    places: dict[tuple[Any, ...], int] = {}

    def groups() -> Iterator[list[Any]]:
        for source, step, group, attempt, *figures in site_tables.group_scores(chosen):
            places[source, step, group, attempt] = len(places)
            flags = ["abandoned"] if attempt else []
            row = {"source": names[source], "step": step, "group": group, "flags": flags}
            query = group_query(row, has_resumed=has_resumed)
            yield [step, group, *figures, query]

    store.put_list("groups", groups())
    families = site_tables.group_keys(chosen)
    store.put_list("columns/family", (places[family] for family in families))
