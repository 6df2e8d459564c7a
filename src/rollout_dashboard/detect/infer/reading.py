"""Put content, score and labels together as the keys of a `rollout_sources` entry."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ...renderer.dashboard_lib import fieldpath
from ...renderer.dashboard_lib.fieldpath import Path, Wild
from ...renderer.dashboard_lib.files.containers import Container
from ...renderer.dashboard_lib.formats.event_stream import kind_of
from ..families import Family
from ..sample import Sample
from . import events
from .asides import without_asides
from .columns import Column, Columns, spell
from .content import find_content
from .exchange import Content
from .labels import Labeller
from .score import find_score
from .signals import Signal, content_signals, path_signals
from .split import Split, find_split

_KIND_KEYS = ("type", "event", "kind", "record_type")
_MOST_NAMED_PARTS = 12


@dataclass
class Reading:
    """One way to read a family of files."""

    entry: dict[str, Any]  # format, fields, and perhaps records, where and unique
    signals: list[Signal]
    rollouts: int  # in the sampled records
    notes: list[str] = field(default_factory=list)
    name: str = ""  # tells it from other readings of the same files
    is_episode: bool = False  # a file is one rollout, or one problem's samples
    outputs: list[Any] = field(default_factory=list)  # the first few, to recognise a copy
    split: Split | None = None


def infer(family: Family, sample: Sample) -> list[Reading]:
    sample, where = without_asides(sample)
    readings = _readings(family, sample)
    for reading in readings if where else []:
        reading.entry["where"] = reading.entry.get("where", {}) | where
    return readings


def _readings(family: Family, sample: Sample) -> list[Reading]:
    rows = [record for record in sample.records if isinstance(record, dict)]
    if spread := _spread_over_rows(family, sample, rows):
        return [spread]
    columns = Columns(sample.records, family.stem)
    if tree := _html_tree(columns, family):
        return [tree]
    readings = [_reading(family, sample, columns, content) for content in find_content(columns)]
    return [part for reading in readings for part in _named_parts(reading, sample)]


def _reading(family: Family, sample: Sample, columns: Columns, content: Content) -> Reading:
    score = None
    if content.kind != "pair":
        score = find_score(columns, content.levels, content.qualifier)
    fields, notes = _labelled(family, sample.file_of, columns, content)
    fields = content.fields | ({"score": score.path} if score else {}) | fields
    is_streamed = sample.is_one_document and sample.container is Container.DOCUMENT
    prefix = _records_path(content, fields) if is_streamed else ()
    entry: dict[str, Any] = {"format": content.format}
    if prefix:
        entry["records"] = spell(prefix)
    elif where := _where(columns, content):
        entry["where"] = where
    entry["fields"] = {name: _spelled(spec, prefix) for name, spec in fields.items()}
    deepest = content.levels[-1] if content.levels else ()
    holders = {cell[0] for cell in content.output.cells}
    return Reading(
        entry,
        content_signals(columns, content, score, family.files[0]),
        rollouts=sum(
            sum(1 for _ in fieldpath.bindings(record, deepest))
            for number, record in enumerate(sample.records)
            if deepest or number in holders or "where" not in entry
        ),
        notes=[*content.notes, *([score.note] if score and score.note else []), *notes],
        name=" ".join(sorted(content.qualifier)),
        is_episode=sample.is_one_document and not prefix and not _has_many_prompts(content),
        outputs=content.output.values[:8],
        split=find_split(columns, content, lambda path: _spelled(path, prefix)),
    )


def _has_many_prompts(content: Content) -> bool:
    return bool(content.levels) and (not content.prompt or bool(content.prompt.levels))


def _labelled(
    family: Family, file_of: list[str], columns: Columns, content: Content
) -> tuple[dict[str, Any], list[str]]:
    has_many = len(content.cells) > len(set(file_of))
    may_be_steps = family.has_bare_number and has_many and _has_many_problems(content, file_of)
    labels = Labeller(columns, content, file_of).choose(
        path_has_step=family.has_step, one_file_is_one_step=family.has_step or may_be_steps
    )
    has_step = "step" in labels.fields or family.has_step
    is_only_a_number = not family.stem and not re.search(r"(^|/)0\d[^/]*$", family.files[0])
    is_likely = labels.prompts_recur or family.numbers_are_spaced or is_only_a_number
    if may_be_steps and not has_step and is_likely:
        labels.fields["step_from_path"] = True
        labels.notes.append("Guessed that the number in each path is the training step.")
    return labels.fields, labels.notes


def _has_many_problems(content: Content, file_of: list[str]) -> bool:
    return len(file_of) > len(set(file_of)) or _has_many_prompts(content)


def _records_path(content: Content, fields: dict[str, Any]) -> Path:
    """Where a document's records are, so that it can be streamed rather than loaded."""
    paths = [p for spec in fields.values() for p in (spec if isinstance(spec, list) else [spec])]
    paths = [path for path in paths if isinstance(path, tuple)]
    prompt = content.prompt
    levels = content.levels[: len(prompt.levels)] if prompt else content.levels
    if "$position" in str(fields.get("group")):
        levels = levels[: len(content.levels) - 1]
    for level in reversed(levels):
        outside = [path for path in paths if path[: len(level)] != level]
        is_bare = len(level) == len(content.output.path) and level[-1] is Wild.VALUES
        if not is_bare and not any(fieldpath.fans_out(_beyond(p, level)) for p in outside):
            return level
    return ()


def _beyond(path: Path, prefix: Path) -> Path:
    shared = next((n for n, (a, b) in enumerate(zip(path, prefix, strict=False)) if a != b), None)
    return path[len(prefix) if shared is None else shared :]


def _spelled(spec: Any, prefix: Path) -> Any:
    if isinstance(spec, list):
        return [_spelled(part, prefix) for part in spec]
    if not isinstance(spec, tuple):
        return spec
    if spec[: len(prefix)] == prefix:
        return spell(spec[len(prefix) :])
    return "$parent." + spell(_beyond(spec, prefix))


def _where(columns: Columns, content: Content) -> dict[str, Any]:
    """Leave out records of another kind, such as a header or rows of metrics."""
    needed = [
        column.path[0] for column in (content.prompt, content.output) if column and column.path
    ]
    rows = [record for record in columns.records if isinstance(record, dict)]
    if not needed or not all(isinstance(key, str) for key in needed):
        return {}
    others = [row for row in rows if not any(key in row for key in needed)]
    if not others:
        return {}
    ours = [row for row in rows if any(key in row for key in needed)]
    for key in _KIND_KEYS:
        kinds = {str(row.get(key)) for row in ours}
        is_ours_alone = kinds.isdisjoint(str(row.get(key)) for row in others)
        if len(kinds) == 1 and isinstance(ours[0].get(key), (str, int)) and is_ours_alone:
            return {key: ours[0][key]}
    return {"|".join(dict.fromkeys(spell((key,)) for key in needed)): {"not": None}}


def _named_parts(reading: Reading, sample: Sample) -> list[Reading]:
    """A document keyed by split or by model is several sources."""
    path = fieldpath.parse(reading.entry.get("records", ""))
    if Wild.VALUES not in path[:-1] or "$keys" in str(reading.entry["fields"]):
        return [reading]
    at = path.index(Wild.VALUES)
    holder = fieldpath.get(sample.records[0], path[:at])
    if not isinstance(holder, dict) or not sample.is_whole or len(holder) > _MOST_NAMED_PARTS:
        return [reading]
    if len(sample.records) > 1 or any(map(str.isdecimal, holder)):
        return [reading]
    parts = []
    for key in holder:
        own = (*path[:at], key, *path[at + 1 :])
        if count := sum(1 for _ in fieldpath.bindings(sample.records[0], own)):
            entry = reading.entry | {"records": spell(own)}
            parts.append(Reading(entry, reading.signals, count, reading.notes, key))
    return parts


def _html_tree(columns: Columns, family: Family) -> Reading | None:
    roots = [c for c in columns.all if len(c.path) == 1 and c.mostly(dict)]
    root = next((c for c in roots if {"tag", "children"} <= c.first_object.keys()), None)
    if root is None:
        return None
    signals = [Signal(2, f"a tree of HTML nodes: {root.spelled}"), *path_signals(family.files[0])]
    has_conversations = any(c.phrase == "type" and "conversation" in c.texts for c in columns.all)
    if has_conversations or family.files[0].endswith("_logtree.json"):
        signals.append(Signal(4, "a logtree"))
    fields = {"content": root.spelled, "step_from_path": family.has_step}
    return Reading({"format": "logtree_ast", "fields": fields}, signals, len(root.cells))


def _spread_over_rows(family: Family, sample: Sample, rows: list[events.Row]) -> Reading | None:
    if sample.is_one_document or not rows:
        return None
    is_typed = events.are_events(rows)
    if is_typed or events.are_messages(rows):
        key = events.episode_key(rows, any_name=True)
        signal = Signal(3, "typed rollout events" if is_typed else "one message per record")
        if key is None and not is_typed and sample.container is Container.ARRAY:
            return _array_of_messages(family, sample, signal)
        return _event_stream(family, sample, rows, key, signal, {})
    key = events.episode_key(rows)
    turn = key and events.turn_number(rows, key)
    if not key or not turn or not (fields := events.turn_fields(rows, key)):
        return None
    rows = [{name: value for name, value in row.items() if name != turn} for row in rows]
    signal = Signal(3, f"one turn per record, numbered by {turn}")
    return _event_stream(family, sample, rows, key, signal, fields)


def _array_of_messages(family: Family, sample: Sample, signal: Signal) -> Reading:
    fields = {"content": "$"} | ({"step_from_path": True} if family.has_step else {})
    entry = {"format": "conversation_list", "records": "$", "fields": fields}
    return Reading(entry, [signal], len(set(sample.file_of)), is_episode=True)


def _event_stream(
    family: Family,
    sample: Sample,
    rows: list[events.Row],
    key: str | None,
    signal: Signal,
    turn_fields: dict[str, Any],
) -> Reading:
    """Without a key, each file is one rollout."""
    if key is None:
        rows = [row | {"": n} for row, n in zip(rows, sample.file_of, strict=False)]
    merged = events.episodes(rows, key or "")
    columns = Columns(
        [{k: v for k, v in row.items() if k != "role"} for row in merged], family.stem
    )
    marker = columns.get((key or "",)) or Column((), family.stem)
    content = Content("event_stream", marker, (), {}, "messages", columns.get(("prompt",)))
    labels, notes = _labelled(family, [family.files[0]] * len(merged), columns, content)
    score = find_score(columns, ())
    is_typed = any(kind_of(row) == "rollout_start" for row in rows)
    if "group" not in labels and is_typed and columns.get(("task",)):
        labels.pop("group_by_prompt", None)
        labels["group"] = "task"
    labels.pop("reference", None)
    fields = labels | {"id": spell((key,)) if key else "$path[-1]"} | turn_fields
    fields |= {"score": score.path} if score and score.is_named else {}
    fields = {name: _spelled(spec, ()) for name, spec in fields.items()}
    entry = {
        "format": "event_stream",
        "fields": fields if turn_fields else {"content": "events", **fields},
    }
    if turn_fields and "score" in fields:
        notes.append("The score is the sum over an episode's rows.")
    is_episode = key is None or (len(merged) == len(set(sample.file_of)) and sample.is_whole)
    signals = [signal, *path_signals(family.files[0])]
    return Reading(entry, signals, len(merged), notes, is_episode=is_episode and not is_typed)
