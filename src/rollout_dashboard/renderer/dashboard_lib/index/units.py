"""The index's record of a run's units, and bringing it in line with the files."""

from __future__ import annotations

import json
import os
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files.record import Problem, problem_from
from ..files.streams import without_compression
from ..files.tree import Tree
from ..formats.base import Unit
from ..formats.table import units_of
from ..manifest import Source
from ..rollout import digest
from .batch import forget
from .schema import storable, transaction

# How a unit's rollouts are found again: in the file as it lies, or in the index.
LINES, ARRAY, CACHED = "lines", "array", "cached"
Signature = tuple[int, int, int] | None  # modified, size and inode; None when the file is missing


@dataclass(frozen=True)
class StoredUnit:
    id: int
    source: Source
    source_id: int
    unit: Unit
    storage: str | None
    progress: dict[str, Any] | None


@dataclass
class Survey:
    """What one look at the run found."""

    problems: list[Problem] = field(default_factory=list)
    watched: dict[str, int | None] = field(default_factory=dict)  # path -> when it was modified
    links: set[str] = field(default_factory=set)
    is_behind: bool = False  # a unit changed while it was being read


def recipe_of(source: Source) -> str:
    """Stands for how a source is read. Its patterns only choose the files."""
    how = source.name, source.format, source.fields, source.records, source.where, source.unique
    return digest(json.dumps([how, source.join], sort_keys=True))


def load_unit(db: sqlite3.Connection, sources: dict[str, Source], unit: int) -> StoredUnit | None:
    row = db.execute(
        "SELECT recipe, source, unit, storage, progress FROM units WHERE id = ?", (unit,)
    ).fetchone()
    if row is None or row[0] not in sources:
        return None
    path, files, name = json.loads(row[2])
    progress = json.loads(row[4] or "null")
    return StoredUnit(
        unit, sources[row[0]], row[1], Unit(path, tuple(files), name), row[3], progress
    )


def signature(path: str | Path) -> Signature:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def synchronise(db: sqlite3.Connection, root: Path, sources: dict[str, Source]) -> Survey:
    """Queue a job for each new or changed unit, and drop the units that are gone."""
    survey, tree = Survey(), Tree(root)
    known = {
        (recipe, tag): (unit, fingerprint)
        for unit, recipe, tag, fingerprint in db.execute(
            "SELECT id, recipe, tag, fingerprint FROM units"
        )
    }
    changes, readers = [], Counter[str]()
    for recipe, source in sources.items():
        for unit in _units(tree, source, survey.problems):
            name = without_compression(unit.path)
            readers[name] += 1  # two sources may read one file, and each needs keys of its own
            tag = digest(name if readers[name] == 1 else f"{name}#{readers[name]}")
            signatures = {file: signature(f"{root}/{file}") for file in unit.files or (unit.path,)}
            survey.watched.update({file: s and s[0] for file, s in signatures.items()})
            fingerprint = digest(repr((signatures, unit.source_name)), 8)
            stored_id, stored_fingerprint = known.pop((recipe, tag), (None, None))
            if fingerprint != stored_fingerprint:
                size = sum(s[1] for s in signatures.values() if s)
                changes.append(_Change(stored_id, recipe, tag, source, unit, fingerprint, size))
    if changes or known:
        with transaction(db):
            for unit_id, _ in known.values():
                forget(db, unit_id)
                db.execute("DELETE FROM jobs WHERE unit = ?", (unit_id,))
                db.execute("DELETE FROM units WHERE id = ?", (unit_id,))
            survey.is_behind = not all([_queue(db, change) for change in changes])  # noqa: C419
    survey.watched.update(tree.seen)
    survey.links = tree.links
    return survey


@dataclass
class _Change:
    id: int | None
    recipe: str
    tag: str
    source: Source
    unit: Unit
    fingerprint: str
    size: int


def _units(tree: Tree, source: Source, problems: list[Problem]) -> list[Unit]:
    try:
        found = list(units_of(tree, source))
    except Exception as error:
        found = [problem_from(error)]
    if not found and not source.entry.get("optional"):
        reason = f"No file matches yet. If one should, correct {source.name!r} in run.json."
        found = [Problem(reason, waiting=True)]
    for problem in found:
        if isinstance(problem, Problem):
            problem.file = problem.file or source.patterns[0]
            problems.append(problem)
    return [unit for unit in found if isinstance(unit, Unit)]


def _queue(db: sqlite3.Connection, change: _Change) -> bool:
    """False if the unit is being read: a file that never stops growing must still be finished."""
    if db.execute("SELECT 1 FROM jobs WHERE unit = ?", (change.id,)).fetchone():
        return False
    unit = change.unit
    name = storable(unit.source_name or change.source.name)
    db.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?)", (name,))
    if change.id is None:
        change.id = db.execute(
            "INSERT INTO units (recipe, tag) VALUES (?, ?)", (change.recipe, change.tag)
        ).lastrowid
    db.execute(
        "UPDATE units SET source = (SELECT id FROM sources WHERE name = ?), unit = ?,"
        " fingerprint = ? WHERE id = ?",
        (
            name,
            json.dumps([unit.path, unit.files, unit.source_name]),
            change.fingerprint,
            change.id,
        ),
    )
    db.execute("INSERT INTO jobs VALUES (NULL, ?, NULL, NULL, ?)", (change.id, change.size))
    return True
