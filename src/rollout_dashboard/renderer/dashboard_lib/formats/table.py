"""The table of formats, and the one way to read a unit of any of them."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..core.rollout import Rollout
from ..files.containers import Container, is_seekable, read_records, sniff
from ..files.record import POSITION_STRIDE, Problem, Record, problem_from
from ..files.streams import open_stored, open_utf8, read_text, without_compression
from ..files.tree import Tree
from ..manifest import Source
from .base import Checkpoint, Converter, Item, RecordFormat, Unit, UnitFormat, files_of

_OPENING, _BEFORE_A_TEXT = 256, b" \t\r\n\xef\xbb\xbf"
CODE_SUFFIXES = (
    *(".py", ".js", ".ts", ".c", ".cpp", ".cu", ".rs", ".go", ".java", ".sql"),
    *(".rb", ".php", ".kt", ".swift", ".cs", ".scala", ".jl", ".hs", ".lua"),
    *(".v", ".sv", ".lean", ".pddl", ".dfy", ".thy", ".smt2"),
)
YAML_SUFFIXES = (".yaml", ".yml")

# Modules are imported on first use, which keeps start-up and workers quick.
MODULES = {
    "conversation_list": "conversation",
    "turn_text": "conversation",
    "raw_text": "conversation",
    "prompt_completion": "conversation",
    "preference_pair": "preference",
    "event_stream": "event_stream",
    "logtree_ast": "tinker",
    "group_turns": "tinker",
    "trajectory": "harbor",
    "sft_dataset": "sft_dataset",
    "verifiers_trace": "verifiers_trace",
    "inspect_sample": "inspect_sample",
    "lm_eval_sample": "lm_eval_sample",
    "verl_episode": "verl_episode",
    "rllm_episode": "rllm_episode",
    "token_ids": "token_ids",
    "lighteval_detail": "lighteval_detail",
    "opencompass_prediction": "opencompass_prediction",
    "openai_evals": "openai_evals",
    "otel_span": "otel_span",
}


def format_of(source: Source) -> RecordFormat | UnitFormat:
    found: RecordFormat | UnitFormat = importlib.import_module(
        f".{MODULES[source.format]}", __package__
    ).FORMAT
    return found


def units_of(tree: Tree, source: Source) -> Iterable[Unit | Problem]:
    reader = format_of(source)
    return reader.units(tree, source) if isinstance(reader, UnitFormat) else files_of(tree, source)


def read_unit(root: Path, source: Source, unit: Unit) -> Iterator[Item]:
    """Everything in a unit, lazily. No failure escapes: it becomes a Problem."""
    reader = format_of(source)
    try:
        if isinstance(reader, UnitFormat):
            yield from reader.read(root, source, unit)
        else:
            convert = reader.converter(root, source, unit.path)
            if _is_plain_table(root, source, unit.path):
                yield from _read_table(root / unit.path, convert, unit.resume)
                return
            for record in records_of(root, source, unit.path):
                yield from converted(convert, record)
    except Exception as error:
        yield problem_from(error)


def _is_plain_table(root: Path, source: Source, path: str) -> bool:
    """A joined file may change what earlier rows mean, so its table is never continued."""
    is_alone = not (source.joins or source.records or "text_log" in source.entry)
    return is_alone and sniff(root / path) is Container.TABLE and is_seekable(root / path)


def _read_table(path: Path, convert: Converter, resume: Any) -> Iterator[Item]:
    from ..files.table import TableReader

    with open_stored(path) as stream:
        table = TableReader(stream, resume)
        for record in table:
            yield from converted(convert, record)
    if table.resume:
        yield Checkpoint(table.resume)


def records_of(root: Path, source: Source, path: str) -> Iterator[Record | Problem]:
    """A file's records, found as the source says."""
    if source.records and source.records.startswith("tracker:"):
        from ..context.trackers.samples import tracker_records

        yield from tracker_records(root / path, source.records)
        return
    if "text_log" in source.entry:
        from ..files.text_log.reader import LogReader
        from ..files.text_log.split import split_of

        with open_utf8(root / path) as stream:
            yield from LogReader(stream, split_of(source.entry["text_log"]))
        return
    if is_one_text(source, root / path):
        yield Record(read_text(root / path), 0)
        return
    if without_compression(path).lower().endswith(YAML_SUFFIXES):
        yield from yaml_records(root / path)
        return
    uses_parent = "$parent" in repr((source.fields, source.where, source.unique))
    found = False
    for record in read_records(root / path, source.records, whole_parents=uses_parent):
        found = True
        yield record
    if source.records and not found:
        yield Problem(
            f"Nothing is at {source.records!r} yet. If there should be, correct `records`.",
            waiting=True,
        )


def is_one_text(source: Source, file: Path) -> bool:
    """Whether the whole file is the text. A reply in a `.txt` may well end in a line of JSON."""
    if source.fields.get("content") != "$":
        return False
    if source.format == "raw_text" and file.name.endswith(CODE_SUFFIXES):
        return True
    if source.format == "raw_text" and without_compression(file.name).endswith((".txt", ".md")):
        with open_utf8(file) as stream:
            if stream.peek(_OPENING).lstrip(_BEFORE_A_TEXT)[:1] not in b'{["':
                return True
    return sniff(file) is Container.OTHER


def yaml_records(path: Path) -> list[Record]:
    """A list's items, or the whole document."""
    from ..files.yaml import parse_yaml

    value = parse_yaml(read_text(path))
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [Record(item, number * POSITION_STRIDE) for number, item in enumerate(items)]


def converted(convert: Converter, record: Record | Problem) -> list[Rollout] | list[Problem]:
    """A record's rollouts, or why it has none."""
    if isinstance(record, Problem):
        return [record]
    try:
        return convert(record)
    except Exception as error:
        return [problem_from(error, record.line)]
