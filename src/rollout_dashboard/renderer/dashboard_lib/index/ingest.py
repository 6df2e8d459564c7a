"""Read a unit, or a part of one, into the index. This runs in a worker process.

A unit's first job finds how it can be read. If that is in parts, it leaves them as further jobs.
"""

from __future__ import annotations

import dataclasses
import io
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any, TypeVar

from ..core import limits
from ..core.rollout import Rollout
from ..files.containers import Container, is_seekable, read_records, sniff
from ..files.lines import LineReader, decode_value, skip_line
from ..files.record import POSITION_STRIDE, Problem, Record, problem_from
from ..files.streams import open_stored
from ..files.text_log.split import is_read_in_place
from ..formats.base import Checkpoint, Converter, Episodes, RecordFormat
from ..formats.fields import assembles_text
from ..formats.log_samples import LogConverter
from ..formats.table import converted, format_of, is_one_text
from .batch import Batch, forget, forget_outdated, outdate
from .blocks import forget_blocks, read_blocks, store_blocks
from .packing import compress
from .prefilter import is_plain
from .schema import POSITION_MASK, scalar, transaction
from .units import ARRAY, BLOCKS, CACHED, LINES, StoredUnit, open_records, read_stored

CHUNK_BYTES = 4 * limits.MB
_FIRST_CHUNK_BYTES = 1 << 18  # of a unit that is read from end to end, so that text shows at once
_SHARED_ARRAY_BYTES = 32 * limits.MB  # sharing an array out means parsing it twice
_EDGE_BYTES = 4096
T = TypeVar("T")
Write = Callable[[], None]

paused_until = 0.0  # on the monotonic clock: a long job rests while the first screen is drawn


class Withdrawn(Exception):
    """The job's unit was removed while it was being read."""


def converter_of(root: Path, stored: StoredUnit) -> Converter:
    reader = format_of(stored.source)
    assert isinstance(reader, RecordFormat)
    convert = reader.converter(root / stored.folder, stored.source, stored.own_unit.path)
    return LogConverter(convert, stored.source) if "text_log" in stored.source.entry else convert


class Reading:
    """One job. Each way of reading returns the write that finishes it."""

    def __init__(self, db: sqlite3.Connection, root: Path, stored: StoredUnit, job: int) -> None:
        self.job = job
        self.held_bytes = 0  # of text that waits in memory for the last write
        self._db, self._root, self._stored = db, root, stored
        self._before_first_write: Write | None = None

    @property
    def _file(self) -> Path:
        return self._root / self._stored.unit.path

    def read_changes(self) -> Write:
        storage, was = self._storage(), self._stored.storage
        earlier = self._stored.progress if storage == was else None
        if earlier and not self._has_only_grown(earlier):
            earlier = None
        kept = earlier["covered"] if earlier else None

        def clear() -> None:
            if was in (ARRAY, BLOCKS):  # an interrupted reading may have left parts to do
                self._db.execute("DELETE FROM jobs WHERE unit = ? AND id != ?", (unit, self.job))
            if was == BLOCKS != storage:
                forget_blocks(self._db, unit)
            if not earlier:
                outdate(self._db, unit)
            elif storage == CACHED:
                self._db.execute("DELETE FROM problems WHERE unit = ? AND waiting", (unit,))
            else:
                forget(self._db, unit, kept)
            self._update(storage=storage, progress=None)

        unit, self._before_first_write = self._stored.id, clear
        self._stored = dataclasses.replace(self._stored, storage=storage)
        if storage == LINES:
            return self._plan_lines(kept or 0)
        if storage == ARRAY:
            return self._read_array()
        if storage == BLOCKS:
            return self._copy_to_blocks()
        return self._read_whole(earlier["resume"] if earlier else None)

    def read_range(self, start: int, stop: int, records: str | None) -> Write:
        if records is None:
            batch = self._lines(start, stop)
        else:
            listed = json.loads(records)
            batch = self._array_items(listed)
            start, stop = listed[0][0], listed[-1][0] + POSITION_STRIDE
        return lambda: self._store(batch, start, stop - 1)

    def write(self, write: Write, *, last: bool = False) -> None:
        """Make a write unless the job has been withdrawn. The last one ends the job."""
        db, unit = self._db, self._stored.id
        with transaction(db):
            if not scalar(db, "SELECT 1 FROM jobs WHERE id = ?", (self.job,)):
                raise Withdrawn
            if self._before_first_write:
                self._before_first_write()
            write()
            if last:
                db.execute("DELETE FROM jobs WHERE id = ?", (self.job,))
                if not scalar(db, "SELECT 1 FROM jobs WHERE unit = ?", (unit,)):
                    forget_outdated(db, unit)
        if not last:  # a last write may be rolled back with its neighbours, and made again
            self._before_first_write = None

    def _storage(self) -> str:
        source = self._stored.source
        reader = format_of(source)
        is_verbatim = (
            isinstance(reader, RecordFormat) and reader.verbatim and not assembles_text(source)
        )
        if not is_verbatim or source.records or source.joins:
            return CACHED
        if "text_log" in source.entry:
            in_place = is_read_in_place(source.entry["text_log"])
            return LINES if in_place and is_seekable(self._file) else CACHED
        container = Container.OTHER if is_one_text(source, self._file) else sniff(self._file)
        if is_seekable(self._file):
            return {Container.LINES: LINES, Container.ARRAY: ARRAY}.get(container, CACHED)
        return BLOCKS if container is Container.LINES else CACHED

    def _plan_lines(self, start: int) -> Write:
        """Read the newest lines now, and leave the others as jobs that any worker can take."""
        with open_stored(self._file) as stream:
            size = os.fstat(stream.fileno()).st_size
            convert = converter_of(self._root, self._stored)
            is_log = isinstance(convert, LogConverter)
            find_end = (
                convert.settled_bytes if isinstance(convert, LogConverter) else _end_of_last_line
            )
            covered = find_end(stream, start, size)
            progress = self._progress(stream, covered, size)
        spans = [(at, min(at + CHUNK_BYTES, covered)) for at in range(start, covered, CHUNK_BYTES)]
        batches = [self._lines(*spans.pop())] if spans else []
        if covered < size:  # an unfinished line or sample is a chunk apart, to be read again
            batches.append(self._lines(covered, size if is_log else covered + 1))

        def finish() -> None:
            self._update(progress=json.dumps(progress))
            for span in spans:
                self._leave_job(*span)
            forget_outdated(
                self._db, self._stored.id, (spans[-1][1] if spans else start, POSITION_MASK)
            )
            for batch in batches:
                batch.store(self._db)

        return finish

    def _copy_to_blocks(self) -> Write:
        """Decompress a file into the index, and leave its lines as jobs as they arrive."""
        unit, blocks, problems = self._stored.id, list[tuple[int, bytes]](), self._batch()
        size = handed_on = whole_lines = 0

        def hand_on(stop: int) -> None:
            nonlocal handed_on
            start, handed_on = handed_on, stop

            def store() -> None:
                store_blocks(self._db, unit, blocks)
                self._count_done(sum(len(data) for _, data in blocks))
                if 0 < start < stop:
                    self._leave_job(start, stop)

            self.write(store)
            blocks.clear()
            if not start:  # no other worker could show the first rollouts sooner
                self.write(self.read_range(0, stop, None))

        try:
            for block in _pausing(read_blocks(self._file)):
                blocks.append((size, compress(block)))
                if end := block.rfind(b"\n") + 1:
                    whole_lines = size + end
                size += len(block)
                if whole_lines - handed_on > (CHUNK_BYTES if handed_on else _FIRST_CHUNK_BYTES):
                    hand_on(whole_lines)
                elif len(blocks) * len(block) > 2 * CHUNK_BYTES:  # one very long line
                    self.write(lambda: store_blocks(self._db, unit, blocks))
                    blocks.clear()
            whole_lines = size
        except (sqlite3.Error, Withdrawn):
            raise
        except Exception as error:
            problems.add_problem(problem_from(error))
        self.write(lambda: forget_blocks(self._db, unit, size))
        hand_on(whole_lines)
        problems.start = problems.stop = size
        return lambda: problems.store(self._db)

    def _lines(self, start: int, stop: int) -> Batch:
        """The lines that begin in [start, stop)."""
        batch, convert = self._batch(), converter_of(self._root, self._stored)
        with open_records(self._db, self._root, self._stored) as stream:
            if start:
                stream.seek(start - 1)
                start += skip_line(stream) - 1
            if isinstance(convert, LogConverter):
                return _log_samples(batch, convert, stream, start, stop)
            reader = LineReader(stream, start, stop)
            for record in reader:
                _add_record(batch, convert, record)
            batch.start, batch.stop, batch.lines = start, stream.tell(), reader.lines
            _measure(batch, stream)
        return batch

    def _read_array(self) -> Write:
        convert, limit = converter_of(self._root, self._stored), _FIRST_CHUNK_BYTES
        records = _pausing(read_records(self._file))
        with open_stored(self._file) as stream:
            batch = self._batch()
            for record in records:
                _add_record(batch, convert, record)
                if isinstance(record, Record):
                    batch.start = record.start if batch.start is None else batch.start
                    batch.stop = record.start + record.length
                    if batch.stop - batch.start > limit:
                        self._flush(_measure(batch, stream))
                        if os.fstat(stream.fileno()).st_size > _SHARED_ARRAY_BYTES:
                            return self._share_array(records)
                        batch, limit = self._batch(), CHUNK_BYTES
            _measure(batch, stream)
        return lambda: self._store(batch)

    def _share_array(self, records: Iterator[Record | Problem]) -> Write:
        """Only find where each record lies, and leave the rest as jobs."""
        problems, listed = self._batch(), list[Any]()

        def leave() -> None:
            if listed:
                start, stop = listed[0][2], listed[-1][2] + listed[-1][3]
                self._leave_job(start, stop, json.dumps(listed))
                self._count_done(stop - start)

        for record in records:
            if isinstance(record, Problem):
                problems.add_problem(record)
                continue
            listed.append((record.position, record.line, record.start, record.length, record.keys))
            if record.start + record.length - listed[0][2] > CHUNK_BYTES:
                self.write(leave)
                listed.clear()
        self.write(leave)
        return lambda: problems.store(self._db)

    def _array_items(self, listed: list[Any]) -> Batch:
        batch, convert = self._batch(), converter_of(self._root, self._stored)
        with open_stored(self._file) as stream:
            for position, line, start, length, keys in listed:
                stream.seek(start)
                value = decode_value(stream.read(length))
                _add_record(batch, convert, Record(value, position, line, start, length, (*keys,)))
            batch.start, batch.stop = listed[0][2], start + length
            return _measure(batch, stream)

    def _read_whole(self, resume: Any) -> Write:
        size = os.stat(self._file).st_size
        batch, limit, replaces = self._batch(), _FIRST_CHUNK_BYTES, resume is not None
        episodes = progress = None
        for item in _pausing(read_stored(self._root, self._stored, resume)):
            if isinstance(item, Rollout):
                batch.add(item)
            elif isinstance(item, Problem):
                batch.add_problem(item)
            elif isinstance(item, Episodes):
                episodes = item.count
            elif isinstance(item, Checkpoint):
                with open_stored(self._file) as stream:
                    progress = self._progress(stream, size, size) | {"resume": item.state}
            if batch.bytes > limit:
                self._flush(batch, replaces=replaces)
                batch, limit = self._batch(), CHUNK_BYTES
        self.held_bytes = batch.bytes

        def finish() -> None:
            self._store(batch, replaces=replaces)
            self._update(episodes=episodes, progress=progress and json.dumps(progress))

        return finish

    def _batch(self) -> Batch:
        return Batch(self._stored.id, self._stored.source_id)

    def _store(self, batch: Batch, first: int = 0, last: int = 0, replaces: bool = False) -> None:
        """Store a batch in place of the outdated rollouts from position `first` to its end."""
        forget_outdated(self._db, self._stored.id, (first, max(last, batch.last_position)))
        batch.store(self._db, replaces=replaces)

    def _flush(self, batch: Batch, *, replaces: bool = False) -> None:
        def store() -> None:
            self._store(batch, replaces=replaces)
            self._count_done(batch.bytes)

        self.write(store)

    def _count_done(self, size: int) -> None:
        left = "UPDATE jobs SET bytes = max(bytes - ?, bytes / 8) WHERE id = ?"
        self._db.execute(left, (size, self.job))

    def _leave_job(self, start: int, stop: int, records: str | None = None) -> None:
        row = self._stored.id, start, stop, stop - start, records
        self._db.execute("INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def _update(self, **columns: Any) -> None:
        assignments = ", ".join(f"{name} = :{name}" for name in columns)
        sql = f"UPDATE units SET {assignments} WHERE id = :id"
        self._db.execute(sql, columns | {"id": self._stored.id})

    def _progress(self, stream: IO[bytes], covered: int, size: int) -> dict[str, Any]:
        return {"covered": covered, "size": size, "edges": edges_digest(stream, covered)}

    def _has_only_grown(self, earlier: dict[str, Any]) -> bool:
        with open_stored(self._file) as stream:
            is_longer: bool = os.fstat(stream.fileno()).st_size > earlier["size"]
            return is_longer and edges_digest(stream, earlier["covered"]) == earlier["edges"]


def _pausing(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        if paused_until and (seconds := paused_until - time.monotonic()) > 0:
            time.sleep(seconds)
        yield item


def _add_record(batch: Batch, convert: Converter, record: Record | Problem) -> None:
    for item in converted(convert, record):
        if isinstance(item, Problem):
            batch.add_problem(item)
        elif isinstance(record, Record):
            batch.add(item, record.start, record.length)


def _log_samples(
    batch: Batch, convert: LogConverter, stream: IO[bytes], start: int, stop: int
) -> Batch:
    reader = convert.reader(stream, start, stop)
    for record in reader:
        _add_record(batch, convert, record)
    batch.start, batch.stop, batch.lines = start, reader.stop, reader.lines
    batch.plain = _measure(batch, stream).plain and convert.spells_its_text(
        stream, start, batch.stop
    )
    return batch


def _measure(batch: Batch, stream: IO[bytes]) -> Batch:
    if batch.start is not None and batch.stop is not None:
        batch.bytes = batch.stop - batch.start
        stream.seek(batch.start)
        batch.plain = batch.bytes < 4 * CHUNK_BYTES and is_plain(stream.read(batch.bytes))
    return batch


def _end_of_last_line(stream: IO[bytes], start: int, size: int) -> int:
    for stop in range(size, start, -io.DEFAULT_BUFFER_SIZE):
        first = stream.seek(max(start, stop - io.DEFAULT_BUFFER_SIZE))
        if (found := stream.read(stop - first).rfind(b"\n")) >= 0:
            return first + found + 1
    return start


def edges_digest(stream: IO[bytes], covered: int) -> str:
    """Tells a file that was appended to from one that was replaced, or cut back and regrown."""
    state = blake2b(str(os.fstat(stream.fileno()).st_ino).encode(), digest_size=8)
    for start in 0, max(0, covered - _EDGE_BYTES):
        stream.seek(start)
        state.update(stream.read(min(_EDGE_BYTES, covered)))
    return state.hexdigest()
