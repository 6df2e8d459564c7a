"""The panel's rows for one record: its fields, and whatever else the reading draws on."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Any

from ...core import fieldpath
from ...core.fieldpath import Binding, Wild
from ...core.values import to_label
from ...files.record import Record, Unreadable
from ...formats.fields import spelled_paths
from .record_fields import Field, FieldLister, field_at, shape_of
from .sampling import Sample
from .speakers import speaker_fields
from .targets import text_of

_MOST_VALUES, _LONGEST_VALUE, _MOST_CUTS, _TEXTS_COMPARED = 40, 60, 12, 50
_FILE_NAME = "$path[-1]"
_NAMES = {
    "$path": "the file's path",
    "$position": "its place in the file",
    "$digest": "its content",
    "$keys": "its key",
    "$parent": "above the list",
    "$joined": "other file",
    "$empty": "nothing",
    "$true": "true",
}
_LINE_CUTS = [
    {"label": "the first line", "text": "\n", "nth": 1},
    {"label": "the second line", "text": "\n", "nth": 2},
    {"label": "the first blank line", "text": "\n\n", "nth": 1},
    {"label": "the first tab", "text": "\t", "nth": 1},
]
_LABEL = re.compile(r"(?:#{1,4} )?\b[^\W\d]\w{0,20}[:：]|<[^<>\s]{1,30}>|\[/INST\]| [=-]> ")


def field_rows(
    reading: dict[str, Any], sample: Sample, record: Record, together: dict[str, bool]
) -> list[Field]:
    """Every path that has a role or a filter gets a row, so that it can be seen and undone."""
    specs = [spec for spec in (reading.get("fields") or {}).values() if spec is not True]
    totals = [spec["over"] for spec in specs if isinstance(spec, dict) and "over" in spec]
    used = list(dict.fromkeys(spelled_paths([*specs, *totals])))
    rows = list(FieldLister(used, together).fields_of(record, sample.fields.joined(record)))
    filters = [path for path in reading.get("where") or {} if path != "$completion"]
    bindings = _bindings(sample, record)
    rows += _key_rows(reading, record, bindings[0])
    is_the_file = sample.is_whole and len(sample.items) == 1  # so the file's name may be its own
    by_shape = {shape_of(row["path"]): row for row in reversed(rows)}
    for path in dict.fromkeys(used + filters + [_FILE_NAME] * is_the_file):
        if shape_of(path) not in by_shape:
            value = sample.fields.compile(path)(record, bindings[0])
            rows.append(field_at(path, _words(path), "" if value is None else value))
            by_shape[shape_of(path)] = rows[-1]
        by_shape[shape_of(path)].setdefault("spellings", []).append(path)
    for path in filters:
        by_shape[shape_of(path)]["values"] = _usual_values(sample, path)
    if isinstance(text := text_of(reading), dict) and "after" in text:
        by_shape[shape_of(spelled_paths(text)[0])]["cuts"] = _cuts(sample.values(text["path"]))
    if len(paths := spelled_paths(text)) == 1 and (type(text) is str or "speaker" in text):
        get = sample.fields.compile(paths[0])
        texts = [get(one, _bindings(sample, one)[0]) for one in sample.records[:_TEXTS_COMPARED]]
        by_shape[shape_of(paths[0])]["speakers"] = speaker_fields(texts)
    return rows


def _bindings(sample: Sample, record: Record) -> list[Binding]:
    try:
        return sample.fields.samples(record) or [()]
    except Unreadable:
        return [()]


def _key_rows(reading: dict[str, Any], record: Record, binding: Binding) -> list[Field]:
    """Where each value of a map is a rollout, its key may name a model or a condition."""
    path = fieldpath.parse(next(iter(spelled_paths(text_of(reading))), ""))
    places = [n for n, token in enumerate(path) if token in (Wild.ITEMS, Wild.VALUES)]
    return [
        field_at(f"$keys[{len(record.keys) + n}]", [*_path_words(path[:at]), "each one's key"], key)
        for n, (at, key) in enumerate(zip(places, binding, strict=False))
        if isinstance(key, str)
    ]


def _words(path: str) -> list[str]:
    if path in ("$path[-1]", "$path[-2]"):
        return ["the file's name" if path == "$path[-1]" else "the folder's name"]
    return _path_words(fieldpath.parse(path)) or ["the whole record"]


def _path_words(path: fieldpath.Path) -> list[str]:
    def word(token: fieldpath.Token) -> str:
        if isinstance(token, int):
            return f"item {token + 1}" if token >= 0 else f"item {-token} from the end"
        return "each" if isinstance(token, Wild) else _NAMES.get(token, token)

    return list(map(word, path))


def _usual_values(sample: Sample, path: str) -> list[str]:
    """What a filter could keep. None are listed for a field of free text."""
    get = sample.fields.compile(path)
    found = Counter(
        to_label(get(record, binding)) or ""
        for record in sample.records
        for binding in _bindings(sample, record)
    )
    is_few = len(found) <= _MOST_VALUES and all(len(value) <= _LONGEST_VALUE for value in found)
    return list(found) if is_few else []


def _cuts(values: list[Any]) -> list[dict[str, Any]]:
    """Where a text that opens with its prompt could be cut: at a line, or at a usual label."""
    texts = [value for value in values if isinstance(value, str) and value][:_TEXTS_COMPARED]
    having = Counter(label for text in texts for label in dict.fromkeys(_LABEL.findall(text)))
    columns = itertools.takewhile(lambda own: len(set(own)) == 1, zip(*texts, strict=False))
    shared = "".join(own[0] for own in columns) if texts[1:] else ""  # such as worked examples
    cuts = [cut for cut in _LINE_CUTS if _is_usual(cut, texts)]
    for label in [label for label, n in having.items() if n >= 0.8 * len(texts)][:_MOST_CUTS]:
        examples, most = shared.count(label), max(text.count(label) for text in texts)
        name = f"“{label.strip()}”"
        if most > examples + 1:
            first = f"the first {name}" + (" past the examples" if examples else "")
            cuts.append({"label": first, "text": label, "nth": examples + 1})
        last = f"the last {name}" if most > 1 else name
        cuts.append({"label": last, "text": label, "nth": -1 if most > 1 else 1})
    return cuts


def _is_usual(cut: dict[str, Any], texts: list[str]) -> bool:
    return 2 * sum(text.count(cut["text"]) >= cut["nth"] for text in texts) >= len(texts)
