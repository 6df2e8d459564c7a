"""The index's record of a run's units, and bringing it in line with the files."""

from __future__ import annotations

import dataclasses
import io
import json
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core import own_files
from ..core.rollout import digest
from ..core.watch import ModifiedTimes
from ..files.record import Problem, problem_from
from ..files.streams import COMPRESSION_SUFFIXES, open_stored, open_utf8, without_compression
from ..files.tree import Tree, join
from ..formats.base import Item, Unit
from ..formats.table import read_unit, units_of
from ..manifest import Source
from .batch import forget
from .blocks import open_blocks
from .schema import scalar, storable, transaction

# How a unit's rollouts are found again: in the file as it lies, in the index's copy of a
# compressed file's lines, or one by one in the index.
LINES, ARRAY, BLOCKS, CACHED = "lines", "array", "blocks", "cached"
Signature = tuple[int, int, int] | None  # modified, size and inode; None when the file is missing
_COMPARED_BYTES = 1 << 16


@dataclass(frozen=True)
class Origin:
    """The run that a source belongs to."""

    run: str
    folder: str  # relative to the index's root
    own_name: str  # the source's name when its run is open alone


def with_origin(source: Source, origin: Origin, name: str) -> Source:
    """A source of one run as the index knows it. Workers are sent its entry, so that holds it."""
    entry = source.entry | {"name": name, "_origin": list(dataclasses.astuple(origin))}
    return dataclasses.replace(source, name=name, entry=entry)


def origin_of(source: Source) -> Origin:
    return Origin(*source.entry.get("_origin", ("", ".", source.name)))


@dataclass(frozen=True)
class StoredUnit:
    id: int
    source: Source
    source_id: int
    unit: Unit  # its paths are relative to the index's root
    storage: str | None
    progress: dict[str, Any] | None

    @property
    def folder(self) -> str:
        return origin_of(self.source).folder

    @property
    def own_unit(self) -> Unit:
        """With paths relative to its own run, so that it reads the same as when that is alone."""
        if self.folder == ".":
            return self.unit
        path, *files = (
            p[len(self.folder) + 1 :] or "." for p in (self.unit.path, *self.unit.files)
        )
        return dataclasses.replace(self.unit, path=path, files=tuple(files))


def read_stored(root: Path, stored: StoredUnit, resume: Any = None) -> Iterator[Item]:
    """Everything in a unit, or what follows the checkpoint `resume`."""
    unit = dataclasses.replace(stored.own_unit, resume=resume)
    for item in read_unit(root / stored.folder, stored.source, unit):
        if isinstance(item, Problem) and item.file:
            item.file = within(stored.folder, item.file)
        yield item


def open_records(db: sqlite3.Connection, root: Path, stored: StoredUnit) -> io.BufferedReader:
    """The bytes that a unit's spans refer to."""
    if stored.storage == BLOCKS:
        return open_blocks(db, stored.id)
    return open_stored(root / stored.unit.path)


def read_at(stream: io.BufferedReader, at: int, length: int) -> bytes:
    """`read` alone would fill the stream's whole buffer for each record."""
    stream.seek(at)
    data = stream.read1(length)
    return data if len(data) == length else data + stream.read(length - len(data))


def within(folder: str, path: str) -> str:
    """A path of the run in `folder`, as seen from the index's root."""
    return folder if path == "." else join(folder, path)


@dataclass
class Survey:
    """What one look at the run found."""

    problems: list[Problem] = field(default_factory=list)
    watched: ModifiedTimes = field(default_factory=ModifiedTimes)
    links: set[str] = field(default_factory=set)
    notes_files: list[str] = field(default_factory=list)
    is_behind: bool = False  # a unit changed while it was being read


def recipe_of(source: Source) -> str:
    """Stands for how a source is read. Its patterns only choose the files."""
    how = source.name, source.format, source.fields, source.records, source.where, source.unique
    return digest(
        json.dumps(
            [how, source.entry.get("text_log"), source.joins, source.entry.get("_origin")],
            sort_keys=True,
        )
    )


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
    survey = Survey()
    known = {
        tag: (unit, sys.intern(recipe), fingerprint)
        for unit, recipe, tag, fingerprint in db.execute(
            "SELECT id, recipe, tag, fingerprint FROM units"
        )
    }
    trees = {(folder := origin_of(s).folder): Tree(root / folder) for s in sources.values()}
    changes, readers, prefix = [], Counter[str](), f"{root}/"
    for recipe, source in sources.items():
        for name, unit in _units(trees[origin_of(source).folder], source, survey.problems):
            readers[name] += 1
            tag = tag_of(name, readers[name])
            signatures = {file: signature(prefix + file) for file in unit.files or (unit.path,)}
            survey.watched.add({file: s and s[0] for file, s in signatures.items()})
            fingerprint = digest(repr((signatures, unit.source_name)), 8)
            stored_id, *state = known.pop(tag, (None, None, None))
            if state != [recipe, fingerprint]:
                size = sum(s[1] for s in signatures.values() if s)
                stored = json.dumps(
                    [unit.path, unit.files, unit.source_name], separators=(",", ":")
                )
                reader = recipe, source, unit.source_name
                changes.append(_Change(stored_id, tag, *reader, stored, fingerprint, size))
    place = os.fsencode(os.path.abspath(root))  # a link may lead to the same index
    if changes or known or scalar(db, "SELECT root FROM origin") != place:
        with transaction(db):
            if not db.execute(
                "UPDATE origin SET (root, survey) = (?, random())", (place,)
            ).rowcount:
                db.execute("INSERT INTO origin VALUES (?, random(), 0)", (place,))
            for unit_id, *_ in known.values():
                forget(db, unit_id)
                db.execute("DELETE FROM jobs WHERE unit = ?", (unit_id,))
                db.execute("DELETE FROM units WHERE id = ?", (unit_id,))
            source_ids: dict[tuple[str, str | None], int] = {}
            queued = [_queue(db, change, source_ids) for change in changes]
            survey.is_behind = not all(queued)
    for folder, tree in trees.items():
        survey.watched.add({within(folder, path): ns for path, ns in tree.seen.items()})
        survey.links.update(within(folder, path) for path in tree.links)
        survey.notes_files += (within(folder, path) for path in _notes_files(tree))
    return survey


def _notes_files(tree: Tree) -> Iterator[str]:
    """Where notes may lie: a folder that was once opened by itself keeps its own."""
    for directory in tree.seen:
        for entry in tree.entries(directory):
            if entry.name == own_files.NOTES:
                yield entry.path
            elif entry.name == own_files.FALLBACK_DIRECTORY:
                yield join(entry.path, own_files.NOTES)


def tag_of(name: str, reader: int = 1) -> str:
    """The first half of a key. Two sources may read one file, and each needs keys of its own."""
    return digest(name if reader == 1 else f"{name}#{reader}")


@dataclass(slots=True)
class _Change:
    id: int | None
    tag: str
    recipe: str
    source: Source
    source_name: str | None  # the unit's own, if it has one
    unit: str  # as `units` stores it
    fingerprint: str
    size: int


def _units(tree: Tree, source: Source, problems: list[Problem]) -> Iterator[tuple[str, Unit]]:
    """A source's units as seen from the index's root, each with the name that its keys hash."""
    origin = origin_of(source)
    compressed: dict[str, set[str]] = {}
    for item in _units_or_reason(tree, source):
        if isinstance(item, Problem):
            item.file = within(origin.folder, item.file or source.patterns[0])
            problems.append(item)
            continue
        for path in [*_rotated_beside(tree, source, item.path, compressed), item.path]:
            files = (path if file == item.path else file for file in item.files)
            unit = Unit(
                within(origin.folder, path),
                tuple(within(origin.folder, file) for file in files),
                item.source_name,
            )
            yield without_compression(unit.path) if path == item.path else unit.path, unit


def _units_or_reason(tree: Tree, source: Source) -> Iterator[Unit | Problem]:
    """One at a time, since the units of 20,000 Harbor trials together take 25 MB."""
    is_empty = True
    try:
        for item in units_of(tree, source):
            is_empty = False
            yield item
    except Exception as error:
        yield problem_from(error)
        return
    if is_empty and not source.entry.get("optional"):
        name = origin_of(source).own_name
        reason = f"No file matches yet. If one should, correct {name!r} in run.json."
        yield Problem(reason, waiting=True)


def _rotated_beside(
    tree: Tree, source: Source, path: str, compressed: dict[str, set[str]]
) -> list[str]:
    """Compressed files of the same name that hold an older log, rather than a copy of this one."""
    directory = path.rpartition("/")[0] or "."
    if directory not in compressed:
        entries = tree.entries(directory)
        compressed[directory] = {e.path for e in entries if e.name.endswith(COMPRESSION_SUFFIXES)}
    if not compressed[directory]:
        return []
    twins = [path + end for end in COMPRESSION_SUFFIXES if path + end in compressed[directory]]
    if twins:
        excluded = {entry.path for pattern in source.exclude for entry in tree.matches(pattern)}
        twins = [twin for twin in twins if twin not in excluded]
    return [twin for twin in twins if not _is_copy(tree.root / twin, tree.root / path)]


def _is_copy(packed: Path, plain: Path) -> bool:
    """Either may be partial, while one is being made from the other."""
    heads = []
    for path in packed, plain:
        head = b""
        try:
            with open_utf8(path) as stream:
                while len(head) < _COMPARED_BYTES and (block := stream.read1()):
                    head += block
        except EOFError:
            pass
        except Exception:
            return False  # it is read, so that its damage is reported
        heads.append(head)
    shorter, longer = sorted(heads, key=len)
    return not heads[0] or (bool(shorter) and longer.startswith(shorter))


def _queue(
    db: sqlite3.Connection, change: _Change, source_ids: dict[tuple[str, str | None], int]
) -> bool:
    """False if the unit is being read: a file that never stops growing must still be finished."""
    if change.id is not None:
        reread = "UPDATE units SET recipe = ?2, progress = NULL WHERE id = ?1 AND recipe != ?2"
        if db.execute(reread, (change.id, change.recipe)).rowcount:
            db.execute("DELETE FROM jobs WHERE unit = ?", (change.id,))
        if db.execute("SELECT 1 FROM jobs WHERE unit = ?", (change.id,)).fetchone():
            return False
    if (source := (change.recipe, change.source_name)) not in source_ids:
        source_ids[source] = _source_id(db, change.source, change.source_name)
    state = source_ids[source], change.unit, change.fingerprint
    if change.id is None:
        insert = "INSERT INTO units (source, unit, fingerprint, recipe, tag) VALUES (?, ?, ?, ?, ?)"
        change.id = db.execute(insert, (*state, change.recipe, change.tag)).lastrowid
    else:
        update = "UPDATE units SET (source, unit, fingerprint) = (?, ?, ?) WHERE id = ?"
        db.execute(update, (*state, change.id))
    db.execute("INSERT INTO jobs (unit, bytes) VALUES (?, ?)", (change.id, change.size))
    return True


def _source_id(db: sqlite3.Connection, source: Source, unit_name: str | None) -> int:
    """A unit may name a source of its own, as a Harbor trial names its job."""
    origin = origin_of(source)
    own_name = unit_name or origin.own_name
    name = storable(source.name.removesuffix(origin.own_name) + own_name)
    db.execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", (name,))
    db.execute(
        "UPDATE sources SET run = ?, own_name = ? WHERE name = ?",
        (storable(origin.run), storable(own_name), name),
    )
    return int(scalar(db, "SELECT id FROM sources WHERE name = ?", (name,)))
