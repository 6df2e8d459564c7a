"""Tell from its content how a file holds records, and read them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from .document import DocumentReader
from .json_text import COMMENT_MARKS, decode_document
from .lines import LineReader
from .record import Problem, Record, problem_from
from .streams import is_plain, open_stored, open_utf8, without_compression

_LINE_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines", ".jl")
_SNIFF_BYTES = 1 << 16
_LONGEST_FIRST_LINE = 4 << 20


# No table has a lone bracket for its headings, so this is JSON that was saved under the wrong name.
_INDENTED_JSON = re.compile(rb'[{[]\r?\n[ \t]+["{[]')


class Container(Enum):
    LINES = "JSON Lines"
    ARRAY = "a JSON array"
    DOCUMENT = "JSON"  # one object, or several that span lines
    TABLE = "CSV"
    PARQUET = "Parquet"
    ARROW = "Arrow"
    WORKBOOK = "Excel"
    ARCHIVE = "zip"
    OTHER = "not JSON, CSV, Parquet or zip"


def sniff(path: Path) -> Container:
    suffix = Path(without_compression(path.name)).suffix.lower()
    with open_utf8(path) as stream:
        magic = stream.peek(4)[:4]
        if magic == b"PAR1":
            return Container.PARQUET
        if magic in (b"\xff\xff\xff\xff", b"ARRO") and suffix in (".arrow", ".feather"):
            return Container.ARROW
        if magic == b"PK\x03\x04":
            return Container.WORKBOOK if suffix == ".xlsx" else Container.ARCHIVE
        if suffix in (".csv", ".tsv", ".tab") and not _INDENTED_JSON.match(stream.peek(64)):
            return Container.TABLE
        head = b""
        try:
            while len(head) < _SNIFF_BYTES and (block := stream.read1()):
                head += block
            if b"\n" not in head and head.lstrip().startswith(b"{"):
                head += stream.readline(_LONGEST_FIRST_LINE) + stream.peek(1)
        except EOFError:
            pass  # a compressed file that is still being written
    return _json_container(head.removeprefix(codecs.BOM_UTF8), suffix in _LINE_SUFFIXES)


def is_seekable(path: Path) -> bool:
    """Whether records' byte spans are offsets into the file as stored."""
    with open_stored(path) as stream:
        return is_plain(stream.read(16))


def read_records(
    path: Path, records: str | None = None, *, whole_parents: bool = False
) -> Iterator[Record | Problem]:
    """Every record of a file, lazily, in bounded memory. A failure becomes a Problem.

    `records` is a path to them in a JSON document, or a pattern of zip members. With
    `whole_parents`, enclosing fields that follow the records are known too, at the cost of
    reading twice.
    """
    try:
        yield from _read(path, sniff(path), records, whole_parents)
    except Exception as error:
        yield problem_from(error)


def _read(
    path: Path, container: Container, records: str | None, whole_parents: bool
) -> Iterator[Record | Problem]:
    if container in (Container.PARQUET, Container.ARROW):
        from .arrow import read_arrow, read_parquet

        yield from read_parquet(path) if container is Container.PARQUET else read_arrow(path)
        return
    if container is Container.WORKBOOK:
        from .workbook import read_workbook

        yield from read_workbook(path)
        return
    if container is Container.ARCHIVE:
        from .archive import read_archive

        yield from read_archive(path, records if records and "/" in records else "samples/*.json")
        return
    if container is Container.OTHER:
        yield Problem(f"This file is {container.value}. Take it out of the source in run.json.")
        return
    parents: dict[int, dict[str, Any]] | None = None
    if whole_parents and records:
        parents = {}
        with open_utf8(path) as stream:
            for _ in DocumentReader(stream, records, parents):
                pass
    with open_utf8(path) as stream:
        if container is Container.TABLE:
            from .table import read_table

            yield from read_table(stream)
        elif container is Container.LINES and records is None:
            yield from LineReader(stream)
        else:
            yield from DocumentReader(stream, records, parents)


def _json_container(head: bytes, named_as_lines: bool) -> Container:
    lines = [line.rstrip() for line in head.decode("latin-1").split("\n")]
    lines = [line for line in lines if line and not line.startswith(COMMENT_MARKS)][:20]
    if not lines:
        return Container.LINES
    first = lines[0].lstrip()
    if first.startswith("[") and first[1:].lstrip()[:1] in '{["]':
        if len(lines) > 1 and _is_one_value(first):
            return Container.LINES
        is_long_line = len(lines) == 1 and len(head) >= _SNIFF_BYTES
        return Container.LINES if named_as_lines and is_long_line else Container.ARRAY
    if _is_one_value(first):
        is_lone_object = len(lines) == 1 and not named_as_lines
        return Container.DOCUMENT if is_lone_object else Container.LINES
    # A title or a damaged first line may precede whole lines.
    if first != "{" and any(line[0] == "{" and _is_one_value(line) for line in lines[1:]):
        return Container.LINES
    if first.startswith("{") and (len(lines) > 1 or not named_as_lines):
        return Container.DOCUMENT
    return Container.LINES if named_as_lines else Container.OTHER


def _is_one_value(line: str) -> bool:
    try:
        return isinstance(decode_document(line.rstrip(",")), (dict, list))
    except (ValueError, RecursionError):
        return False
