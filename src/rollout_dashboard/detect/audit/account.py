"""What a manifest's sources really make of a run's files, as far as a few megabytes show."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...renderer.dashboard_lib.core.rollout import Rollout, message_texts, model_texts
from ...renderer.dashboard_lib.files.containers import Container, is_seekable, sniff
from ...renderer.dashboard_lib.files.record import Problem, Record
from ...renderer.dashboard_lib.files.tree import Tree
from ...renderer.dashboard_lib.formats.base import RecordFormat
from ...renderer.dashboard_lib.formats.table import converted, format_of, records_of
from ...renderer.dashboard_lib.manifest import Source, parse_source
from ..clauses import clauses_in
from ..sample import size_of, spread

BYTES_READ = 6 << 20
_PART_READ = 24  # a run that is too large to read whole gets the budget divided by this
_MOST_SOURCES, _MOST_FILES, _FILES_OF_A_LARGE_SOURCE = 40, 400, 3
_MOST_RECORDS = 5_000


@dataclass(eq=False)
class FileRead:
    """One file of a source."""

    path: str
    records: list[Any] = field(default_factory=list)
    rollouts: list[Rollout] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    bytes_read: int = 0  # as far as its records are known to reach
    is_whole: bool = False

    @cached_property
    def replies(self) -> list[str]:
        return ["\n".join(model_texts(rollout.messages)) for rollout in self.rollouts]


@dataclass(eq=False)
class SourceRead:
    """A source, and some or all of its files."""

    source: Source
    files: list[FileRead]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def is_inferred(self) -> bool:
        return "confidence" in self.source.entry

    @cached_property
    def rollouts(self) -> list[Rollout]:
        return [rollout for file in self.files for rollout in file.rollouts]


@dataclass
class Account:
    """The sources that gave rollouts."""

    root: Path
    manifest: dict[str, Any]
    sources: list[SourceRead]
    is_whole: bool  # every rollout of the run is here

    @cached_property
    def inferred(self) -> list[SourceRead]:
        return [read for read in self.sources if read.is_inferred]

    @cached_property
    def said(self) -> dict[str, str]:
        """The clauses that the model wrote."""
        files = (file for read in self.sources for file in read.files)
        return clauses_in("\n".join({reply: None for file in files for reply in file.replies}))

    @cached_property
    def shown(self) -> set[str]:
        """Those, and the clauses of the prompts, the observations and the references."""
        rollouts = [rollout for read in self.sources for rollout in read.rollouts]
        others = (
            m for r in rollouts for m in r.messages if m["role"] != "assistant" or "context" in m
        )
        texts = {text for message in others for _, text in message_texts(message)}
        texts |= {str(rollout.meta.get("reference", "")) for rollout in rollouts}
        return {*self.said, *clauses_in("\n".join(texts))}


def account_of(root: Path, manifest: dict[str, Any], budget: int) -> Account:
    """A small run is read whole, and of a larger one the start of a few files."""
    tree, entries = Tree(root), manifest["rollout_sources"]
    paths = {}
    for source in map(parse_source, spread(entries, _MOST_SOURCES)):
        is_plain = isinstance(format_of(source), RecordFormat)
        paths[source.name] = source, _first_files(tree, source) if is_plain else []
    files = [file for _, own in paths.values() for file in own]
    is_small = len(files) <= _MOST_FILES and sum(size_of(root / f) for f in set(files)) <= budget
    reads = []
    for source, own in paths.values():
        some = own if is_small else spread(own, _FILES_OF_A_LARGE_SOURCE)
        share = budget if is_small else budget // _PART_READ // len(paths) // max(1, len(some))
        reads.append(SourceRead(source, [_read(root, source, path, share) for path in some]))
    is_whole = is_small and len(reads) == len(entries)
    is_whole = is_whole and all(r.files and all(f.is_whole for f in r.files) for r in reads)
    return Account(root, manifest, [read for read in reads if read.rollouts], is_whole)


def _first_files(tree: Tree, source: Source) -> list[str]:
    matches = iter(tree.glob(source.patterns, source.exclude))
    return [path for path, _ in zip(matches, range(_MOST_FILES + 1), strict=False)]


def _read(root: Path, source: Source, path: str, budget: int) -> FileRead:
    read, reader = FileRead(path), format_of(source)
    assert isinstance(reader, RecordFormat)
    # Each container has errors of its own, and the dashboard reports them.
    with contextlib.suppress(Exception):
        if not _is_affordable(root, source, path, budget):
            return read
        convert, size, taken = reader.converter(root, source, path), size_of(root / path), 0
        is_small = size <= budget and is_seekable(root / path)
        for item in records_of(root, source, path):
            if taken > budget or len(read.records) + len(read.problems) >= _MOST_RECORDS:
                return read
            made = converted(convert, item)
            read.rollouts += [each for each in made if isinstance(each, Rollout)]
            read.problems += [p for p in made if isinstance(p, Problem) and not p.waiting]
            if isinstance(item, Record):
                read.records.append(item.value)
                read.bytes_read = item.start
                taken += 0 if is_small else item.length or len(repr(item.value))
        read.is_whole, read.bytes_read = True, max(size, taken)
    return read


def _is_affordable(root: Path, source: Source, path: str, budget: int) -> bool:
    """A document, a workbook and a joined file are parsed whole before they give a record."""
    whole = source.joined_files(path)
    is_streamed = sniff(root / path) in (Container.LINES, Container.ARRAY, Container.TABLE)
    if not is_streamed and not ("text_log" in source.entry and is_seekable(root / path)):
        whole.append(path)
    return sum(size_of(root / file) for file in whole) <= budget * _PART_READ / 2
