"""Write a candidate as the keys of a `rollout_sources` entry, and try it on the real converter."""

from __future__ import annotations

from itertools import islice
from pathlib import Path as FilePath
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.fieldpath import Path, Wild
from ...renderer.dashboard_lib.core.rollout import Rollout, model_texts
from ...renderer.dashboard_lib.files.record import Record
from ...renderer.dashboard_lib.formats.base import RecordFormat
from ...renderer.dashboard_lib.formats.table import converted, format_of
from ...renderer.dashboard_lib.manifest import Source
from ..sample import spread
from .candidates import Candidate
from .columns import MOST_CELLS, Heading, spell
from .content_fields import content_fields
from .texts import Shape

_KIND_KEYS = ("type", "event", "kind", "record_type")
_RECORDS_TRIED, _ITEMS_TRIED = 5, 3


def entry_of(candidate: Candidate, *, is_streamed: bool) -> tuple[dict[str, Any], Path]:
    """The entry, and the path of its `records`. A streamed document is not loaded whole."""
    name, fields = candidate.fields()
    prefix = _records_path(candidate, fields) if is_streamed else ()
    entry: dict[str, Any] = {"format": name}
    if prefix:
        entry["records"] = spell(prefix)
        entry |= _where_listed(candidate, prefix)
    elif where := _where(candidate):
        entry["where"] = where
    text = candidate.rows.text
    if prefix == (text.levels[-1] if text.levels else ()) and _has_rows_never_run(candidate):
        filled = {spelled(text.column.path, prefix): {"not": [None, ""]}}
        entry["where"] = entry.get("where", {}) | filled
    entry["fields"] = {name: spelled(spec, prefix) for name, spec in fields.items()}
    if isinstance(spec := entry["fields"].get("content_completion"), str):
        if unparsed := _unparsed(candidate, prefix):
            entry["fields"]["content_completion"] = f"{spec}|{unparsed}"
        elif _has_gaps(candidate):
            entry["fields"]["content_completion"] = f"{spec}|$empty"
    return entry, prefix


def has_rows_never_asked(candidate: Candidate) -> bool:
    """Whether many have neither a prompt nor a reply, whatever default the other columns hold."""
    prompts, rows = candidate.prompt.values, candidate.rows
    blank = [value in (None, "") for value in rows.values(rows.text.column)]
    unasked = sum(is_blank and not prompt for is_blank, prompt in zip(blank, prompts, strict=False))
    return any(prompts) and max(8, len(blank) / 4) <= unasked == sum(blank)


def _has_rows_never_run(candidate: Candidate) -> bool:
    """Whether a table of prompts was filled in only in part. An empty reply still has a score."""
    rows = candidate.rows
    if rows.text.shape is not Shape.COMPLETION:
        return False
    if has_rows_never_asked(candidate):
        return True
    blank = [value in (None, "") for value in rows.values(rows.text.column)]
    filled = next((n for n in reversed(range(len(blank))) if not blank[n]), len(blank)) + 1
    is_bare = not candidate.prompt.fields and not candidate.score.fields
    if is_bare and candidate.step.fields and sum(blank) * 3 > 2 * len(blank):
        return True  # a table of metrics, with a sample every so many steps
    if len(set(rows.files)) > 1 or len(blank) - filled < max(8, len(blank) / 4):
        return False
    if any(score is not None for score in candidate.score.values[filled:]):
        return False
    later = (column for column in rows.near if column.place > rows.text.column.place)
    return any(column.values and not any(rows.labels(column)[filled:]) for column in later)


def _unparsed(candidate: Candidate, prefix: Path) -> str | None:
    """The object around the model's text, if it is text itself wherever parsing failed."""
    output = candidate.rows.text.column
    holder = candidate.rows.columns.get(output.path[:-1])
    if not holder or holder.levels != output.levels or len(holder.path) <= len(prefix):
        return None
    return str(spelled(holder.path, prefix)) if holder.texts and not holder.is_text else None


def _has_gaps(candidate: Candidate) -> bool:
    """Whether a few records have a prompt and no answer, as after a failed request."""
    prompt, output = candidate.prompt.column, candidate.rows.text.column
    if prompt is None or prompt.levels != output.levels or len(output.cells) >= MOST_CELLS:
        return False
    return 0 < len(prompt.cells.keys() - output.cells.keys()) < len(output.cells) / 4


def are_gaps_failed_requests(candidate: Candidate) -> bool:
    """Whether each has an error and no score. Leaving out scored ones would move the mean."""
    prompt, output = candidate.prompt.column, candidate.rows.text.column
    gaps = prompt.cells.keys() - output.cells.keys() if prompt else set()
    beside = candidate.rows.columns.beside(output.levels)
    errors = [column for column in beside if {"error", "exception"} & set(column.words)]
    score = candidate.score.column
    if candidate.score.fields and (not score or any(score.at(c) is not None for c in gaps)):
        return False
    return all(any(error.at(cell) for error in errors) for cell in gaps)


def spelled(spec: Any, prefix: Path = ()) -> Any:
    """A field's specification with its paths written out, starting from `prefix`."""
    if isinstance(spec, list):
        return [spelled(part, prefix) for part in spec]
    if isinstance(spec, dict):
        return {key: spelled(part, prefix) for key, part in spec.items()}
    if not isinstance(spec, tuple):
        return spec
    if spec[: len(prefix)] == prefix:
        return spell(spec[len(prefix) :])
    return "$parent." + spell(_beyond(spec, prefix))


def failure_rate(candidate: Candidate) -> float:
    """The share of a few records that the converter refuses, or finds no model text in."""
    rows = candidate.rows
    name, fields = content_fields(rows, candidate.prompt)
    source = Source("", name, ("",), {key: spelled(spec) for key, spec in fields.items()})
    reader = format_of(source)
    assert isinstance(reader, RecordFormat)
    convert = reader.converter(FilePath(), source, "sample")
    filled = [cell[0] for cell, value in rows.text.column.cells.items() if value not in (None, "")]
    level = rows.text.levels[-1] if rows.text.levels else ()
    key = rows.text.column.path[len(level) : len(level) + 1]
    level += key if level and key and type(key[0]) is str else ()  # only the items that have it
    results = [
        converted(convert, Record(_shortened(rows.columns.records[number], level), 0))
        for number in spread(list(dict.fromkeys(filled)), _RECORDS_TRIED)
    ]
    failed = sum(
        not any(isinstance(item, Rollout) and model_texts(item.messages) for item in items)
        for items in results
    )
    return failed / len(results) if results else 0


def _shortened(value: Any, path: Path) -> Any:
    """A copy with only the first few items of each list on a path."""
    if not path or isinstance(path[0], Heading):
        return value
    token, rest = path[0], path[1:]
    if isinstance(value, list) and token is Wild.ITEMS:
        filled = (item for item in value if not rest or fieldpath.get(item, rest[:1]) is not None)
        return [_shortened(item, rest) for item in islice(filled, _ITEMS_TRIED)]
    if isinstance(value, dict) and token is Wild.VALUES:
        return {key: _shortened(value[key], rest) for key in list(value)[:_ITEMS_TRIED]}
    if isinstance(value, dict) and token in value:
        return value | {token: _shortened(value[token], rest)}
    return value


def _records_path(candidate: Candidate, fields: dict[str, Any]) -> Path:
    text, prompt = candidate.rows.text, candidate.prompt.column
    specs = [p for spec in fields.values() for p in (spec if isinstance(spec, list) else [spec])]
    specs = [spec["path"] if isinstance(spec, dict) else spec for spec in specs]
    paths = [path for path in specs if isinstance(path, tuple)]
    levels = text.levels[: len(prompt.levels)] if prompt else text.levels
    for column in (c for c in (prompt, candidate.score.column) if c and c.dealt_as):
        levels = tuple(level for level in levels if column.path[: len(level)] == level)
    if "$position" in str(fields.get("group")):
        levels = levels[: len(text.levels) - 1]
    for level in reversed(levels):
        outside = [path for path in paths if path[: len(level)] != level]
        is_bare = len(level) == len(text.column.path) and level[-1] is Wild.VALUES
        is_numbered = any(fieldpath.NUMBER in str(token) for token in level)
        is_parallel = any(fieldpath.fans_out(_beyond(path, level)) for path in outside)
        if not is_bare and not is_numbered and not is_parallel:
            return level
    return ()


def _beyond(path: Path, prefix: Path) -> Path:
    shared = next((n for n, (a, b) in enumerate(zip(path, prefix, strict=False)) if a != b), None)
    return path[len(prefix) if shared is None else shared :]


def _where_listed(candidate: Candidate, prefix: Path) -> dict[str, Any]:
    """Leave out the items that have no text or samples, such as steps with metrics only."""
    columns, text = candidate.rows.columns, candidate.rows.text
    path = text.column.path[: len(prefix) + 1]
    listed = [level[:-1] for level in text.levels if isinstance(path[-1], str)]
    items, lists = columns.get(prefix), columns.get(path)
    usual = 1 if path in listed else 0.5  # a few items without a text are failed requests
    if (
        items
        and lists
        and isinstance(path[-1], str)
        and len(lists.cells) < usual * len(items.cells)
    ):
        return {"where": {spell(path[-1:]): {"not": None}}}
    return {}


def _where(candidate: Candidate) -> dict[str, Any]:
    """Leave out records of another kind, such as a header or rows of metrics."""
    columns = candidate.prompt.column, candidate.rows.text.column
    if candidate.rows.of_other_arms and not _has_gaps(candidate):
        columns = None, columns[1]  # the same prompt with only another model's reply
    needed = [column.path[0] for column in columns if column and column.path]
    records = [record for record in candidate.rows.columns.records if isinstance(record, dict)]
    if not needed or not all(type(key) is str and fieldpath.NUMBER not in key for key in needed):
        return {}
    others = [record for record in records if not any(key in record for key in needed)]
    if not others:
        return {}
    ours = [record for record in records if any(key in record for key in needed)]
    for key in _KIND_KEYS:
        kinds = {str(record.get(key)) for record in ours}
        is_ours_alone = kinds.isdisjoint(str(record.get(key)) for record in others)
        if len(kinds) == 1 and isinstance(ours[0].get(key), (str, int)) and is_ours_alone:
            return {key: ours[0][key]}
    return {"|".join(dict.fromkeys(spell((key,)) for key in needed)): {"not": None}}
