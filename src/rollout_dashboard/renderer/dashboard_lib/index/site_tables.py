"""Whole-run tables for a published site, which filters and groups in the browser."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from ..columns.registry import measures
from ..core.rollout import Rollout
from .derived import identifier
from .loader import Loader
from .scan import chunk_rollouts
from .schema import POSITION_BITS
from .selection import Selection

_LONGEST_SHORT_PROMPT = 120


class ChunkLoader(Loader):
    """For a pass over every rollout, which would otherwise open a file for each."""

    _chunk: int | None = None
    _ahead: dict[int, Rollout] | None = None

    def read_ahead(self, chunk: int) -> None:
        """Hold this chunk's rollouts in the place of the last one's."""
        if chunk != self._chunk:
            self._chunk, self._ahead = chunk, None
            self._ahead = dict(chunk_rollouts(self._db, self._root, self._sources, chunk))

    def load(self, rowid: int) -> Rollout | None:
        return (self._ahead or {}).get(rowid) or super().load(rowid)


def stored_rows(chosen: Selection, names: list[str]) -> Iterator[tuple[Any, ...]]:
    """Some columns for every rollout, in the order of the files, and as the index keeps them.

    A boolean is 0 or 1, a list is one text, and `source` is the source's number.
    """
    compiler = dataclasses.replace(chosen.compiler, params={})
    direct = {name: f"m.{identifier(name)}" for name in measures()} | {"source": "r.source"}
    values = ", ".join(direct.get(name) or compiler.value(name) for name in names)
    # One join is quicker than a look-up for each measure.
    joined = "LEFT JOIN measures m ON m.rowid = r.rowid AND m.chunk = r.chunk"
    sql = f"SELECT {values} FROM rollouts r {joined} ORDER BY r.rowid"
    return iter(chosen.db.execute(sql, compiler.params))


def group_keys(chosen: Selection) -> Iterator[tuple[Any, ...]]:
    """Every rollout's source number, step, group and attempt, in the order of the files."""
    return iter(chosen.query("SELECT source, step, grp, abandoned FROM rollouts ORDER BY rowid"))


def group_scores(chosen: Selection) -> Iterator[tuple[Any, ...]]:
    """Every group's source number, step, name and attempt, then its mean score and its spread."""
    columns = "source, step, grp, abandoned, avg(score), max(score) - min(score)"
    return iter(chosen.query(f"SELECT {columns} FROM rollouts GROUP BY 1, 2, 3, 4"))


def sources_with_rollouts(chosen: Selection) -> dict[int, dict[str, Any]]:
    """By number, each one's names, its run, and its records' own names for our columns."""
    found = chosen.query(
        "SELECT s.id, name, own_name, run, recipe FROM sources s"
        " JOIN (SELECT source, min(rowid) AS first FROM rollouts GROUP BY 1) r ON r.source = s.id"
        f" JOIN units u ON u.id = r.first >> {POSITION_BITS}"
    )
    aliases = chosen.compiler.aliases_by_recipe
    return {
        number: {"name": name, "own_name": own, "run": run, "aliases": aliases.get(recipe, {})}
        for number, name, own, run, recipe in found
    }


def short_prompts(chosen: Selection) -> Iterator[str]:
    """The distinct prompts that are short enough to pass for a name."""
    is_short = f"length(prompt) <= {_LONGEST_SHORT_PROMPT} AND NOT instr(trim(prompt), ' ')"
    found = chosen.query(f"SELECT DISTINCT prompt FROM details WHERE {is_short}")
    return (prompt.strip() for (prompt,) in found)


def indexed_bytes(chosen: Selection) -> int:
    """About how much text the run has."""
    return int(chosen.query("SELECT total(bytes) FROM chunks").fetchone()[0])
