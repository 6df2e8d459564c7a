"""A source's `join`: records of other files that complete its own, by key, line or folder."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..core import fieldpath
from ..core.values import to_label, to_number
from ..files.containers import Container, read_records, sniff
from ..files.record import Problem, Record
from ..files.streams import open_utf8, read_text
from ..manifest import Source

_RECORDS_TRIED = 2_000

# How a source finds its records: its `records`, and its `text_log` as JSON. It can be hashed.
_Finding = tuple[str | None, str]


class _Keys(NamedTuple):
    """`$line` pairs by order. With no paths, the other file's first record serves for all."""

    ours: tuple[str, ...]
    theirs: tuple[str, ...]
    takes_mean: bool  # of the numbers in several records that share a key; else the last counts
    records: str | None  # where the other file lists them, if it is one document

    @property
    def is_by_line(self) -> bool:
        return self.ours == ("$line",)


class Join:
    """One other file's records, ready to be looked up for the records of the file at `path`."""

    def __init__(self, root: Path, path: str, finding: _Finding, file: str, keys: _Keys) -> None:
        self._paths, self._is_by_line = list(map(fieldpath.parse, keys.ours)), keys.is_by_line
        theirs = joined_values(root / file, keys.records, by_line=keys.is_by_line)
        self._found: dict[Any, Any]
        if not keys.ours:
            self._found = {(): next(theirs, None)}
        elif keys.is_by_line:
            ours = _own_records(root / path, finding)
            if '"{line}"' in finding[1]:  # an empty line gives no record, but keeps its place
                lines = dict(enumerate(theirs, 1))
                self._found = {record.position: lines.get(record.line or 0) for record in ours}
            else:
                self._found = dict(zip((record.position for record in ours), theirs, strict=False))
        else:
            paths = list(map(fieldpath.parse, keys.theirs))
            labelled = ((key, value) for value in theirs if any(key := _key_of(value, paths)))
            self._found = _means(labelled) if keys.takes_mean else dict(labelled)

    def partner(self, record: Record) -> Any:
        """The other file's record that goes with this one, or None."""
        key = record.position if self._is_by_line else _key_of(record.value, self._paths)
        return self._found.get(key)


def _key_of(value: Any, paths: list[fieldpath.Path]) -> tuple[str | None, ...]:
    return tuple(to_label(fieldpath.get(value, path)) for path in paths)


def _means(labelled: Iterator[tuple[Any, Any]]) -> dict[Any, Any]:
    """One record for each key. A field that differs is the mean of its numbers, or else a list."""
    grouped: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for key, value in labelled:
        if isinstance(value, dict):
            grouped[key].append(value)
    return {
        key: {name: _mean([record.get(name) for record in records]) for name in records[0]}
        for key, records in grouped.items()
    }


def _mean(values: list[Any]) -> Any:
    given = [value for value in values if value not in (None, "")] or values
    if all(value == given[0] for value in given):
        return given[0]
    numbers = [number for value in given if (number := to_number(value)) is not None]
    return sum(numbers) / len(numbers) if len(numbers) == len(given) else given


def joins_of(root: Path, source: Source, path: str) -> list[Join]:
    """The source's joins, loaded for one of its files."""
    pairs = zip(source.joined_files(path), source.joins, strict=True)
    return [Join(root, path, _finding(source), file, _keys(join)) for file, join in pairs]


def joined_values(path: Path, records: str | None = None, *, by_line: bool) -> Iterator[Any]:
    """A joined file's records. Plain text and bare values become a field named for the file."""
    if path.is_file() and sniff(path) is Container.OTHER:
        text = read_text(path).removesuffix("\n")
        return ({path.name: part.strip()} for part in (text.split("\n") if by_line else [text]))
    values = (item.value for item in read_records(path, records) if isinstance(item, Record))
    return ({path.name: v} if by_line and not isinstance(v, (dict, list)) else v for v in values)


def main_list(document: Any) -> tuple[str, list[Any]] | None:
    """The path to the records of `{"version": 2, "questions": [...]}`, and their values."""
    fields = document.items() if isinstance(document, dict) else ()
    lists = [(key, v) for key, v in fields if type(v) is list and len(v) > 2 and type(v[0]) is dict]
    key, rows = max(lists, key=lambda found: len(found[1]), default=("", []))
    return (f"{fieldpath.escape(str(key))}[]", rows) if rows else None


def unmatched_joins(root: Path, source: Source, paths: list[str]) -> Iterator[Problem]:
    """A problem for each join that completes no record of the first file, nor of the last."""
    for number, join in enumerate(source.joins if paths else ()):
        ends = {path: source.joined_files(path)[number] for path in (paths[0], paths[-1])}
        keys, on = _keys(join), join.get("on", "")
        stamps = tuple(_stamp(root / file) for pair in ends.items() for file in pair)
        if any(_matches(root, p, _finding(source), f, keys, stamps) for p, f in ends.items()):
            continue
        file = ends[paths[0]]
        if not (root / file).is_file():
            reason = f"The joined file {file!r} does not exist."
        elif on in ("", "$line"):
            reason = f"The joined file {file!r} holds no records."
        else:
            reason = f"The join with {file!r} matches nothing: the files share no value of {on!r}."
        yield Problem(f"{reason} Correct `join` in run.json.", file=paths[0])


@lru_cache(maxsize=64)  # a live run asks at every poll; `stamps` makes a changed file a new entry
def _matches(root: Path, path: str, finding: _Finding, file: str, keys: _Keys, stamps: Any) -> bool:
    join = Join(root, path, finding, file, keys)
    ours = list(islice(_own_records(root / path, finding), _RECORDS_TRIED))
    is_cut_short = len(ours) == _RECORDS_TRIED
    if not ours or any(join.partner(record) is not None for record in ours):
        return True
    return is_cut_short and any(
        join.partner(r) is not None for r in _own_records(root / path, finding)
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _keys(join: dict[str, Any]) -> _Keys:
    on = join.get("on", "")
    theirs = _key_fields(join.get("equals") or on)
    return _Keys(_key_fields(on), theirs, "several" in join, join.get("records"))


def _key_fields(key: str | list[str]) -> tuple[str, ...]:
    if isinstance(key, list):
        return tuple(key)
    return (key,) if key else ()


def _finding(source: Source) -> _Finding:
    return source.records, json.dumps(source.entry.get("text_log"))


def _own_records(path: Path, finding: _Finding) -> Iterator[Record]:
    records, text_log = finding[0], json.loads(finding[1])
    if text_log is None:
        yield from (item for item in read_records(path, records) if isinstance(item, Record))
        return
    from ..files.text_log.reader import LogReader
    from ..files.text_log.split import split_of

    with open_utf8(path) as stream:
        yield from (i for i in LogReader(stream, split_of(text_log)) if isinstance(i, Record))
