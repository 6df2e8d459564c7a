"""The places in a record that a role could be given to, so that nobody has to write a path."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core import fieldpath, limits
from ...core.rollout import jsonable
from ...files.containers import Container, read_records, sniff
from ...files.record import Record
from ...formats.dialects import is_conversation

MOST_FIELDS, _DEEPEST, _ITEMS_MERGED = 150, 6, 20
VALUE_CHARACTERS = 400
_LARGEST_DOCUMENT = 32 * limits.MB  # that is read whole, to look for its lists


def clipped(value: Any, most: int) -> str:
    """A value as text of at most about this length."""
    text = (
        value
        if isinstance(value, str)
        else json.dumps(_brief(value), ensure_ascii=False, default=jsonable)
    )
    return text if len(text) <= most else text[:most] + "…"


def _brief(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list):
        return [_brief(item, depth + 1) for item in value[: 20 if depth < 4 else 0]]
    if isinstance(value, dict):
        items = itertools.islice(value.items(), 20 if depth < 4 else 0)
        return {str(key): _brief(item, depth + 1) for key, item in items}
    return value[:VALUE_CHARACTERS] if isinstance(value, str) else value


def fields_of(record: Record, joined: Any = None) -> Iterator[dict[str, Any]]:
    """Each field's path, the same in words, and its value. `joined` is from other files."""
    yield from itertools.islice(_own_fields(record), MOST_FIELDS)
    yield from itertools.islice(_fields_in(joined, "$joined", ["other file"]), MOST_FIELDS)


def _own_fields(record: Record) -> Iterator[dict[str, Any]]:
    if isinstance(record.value, dict):
        yield from _fields_in(record.value, "", [])
    else:
        yield _field("$", ["the whole record"], record.value)
        yield from _fields_in(record.value, "", [])
    yield from _fields_in(record.parent or {}, "$parent", ["above the list"])
    if record.keys:
        yield _field("$keys[0]", ["its key in the list"], record.keys[0])


def _fields_in(value: Any, path: str, words: list[str]) -> Iterator[dict[str, Any]]:
    value = fieldpath.opened(value)
    inside: list[tuple[str, str, Any]] = []
    if isinstance(value, dict):
        keys = itertools.islice(value, MOST_FIELDS)
        inside = [
            (f"{path}.{fieldpath.escape(str(k))}".lstrip("."), str(k), value[k]) for k in keys
        ]
    elif isinstance(value, list) and value and not is_conversation(value):
        inside = [(f"{path}[]", f"each of {len(value):,}", _example(value))]
    for own, word, item in inside if len(words) < _DEEPEST else ():
        opened = fieldpath.opened(item)
        is_holder = isinstance(opened, dict) and any(
            isinstance(v, (dict, list, str)) for v in opened.values()
        )
        is_objects = isinstance(opened, list) and opened and isinstance(opened[0], dict)
        if not is_holder and not (is_objects and not is_conversation(opened)):
            yield _field(own, [*words, word], item)
        yield from _fields_in(item, own, [*words, word])


def _example(items: list[Any]) -> Any:
    """The first item, with the fields that only later ones have."""
    objects = [item for item in items[:_ITEMS_MERGED] if isinstance(item, dict)]
    if not isinstance(items[0], dict):
        return items[0]
    return items[0] | {
        k: v for item in reversed(objects) for k, v in item.items() if k not in items[0]
    }


def _field(path: str, words: list[str], value: Any) -> dict[str, Any]:
    is_label = isinstance(value, (str, int)) and len(str(value)) <= 60
    shown = {"path": path, "words": words, "value": clipped(value, VALUE_CHARACTERS)}
    return shown | {"is_label": is_label}


def record_lists(path: Path, reading: dict[str, Any]) -> list[dict[str, str]]:
    """The lists and maps within a JSON document whose items could be the records."""
    chosen = reading.get("records")
    found: list[dict[str, str]] = []
    is_document = "text_log" not in reading and path.is_file() and sniff(path) is Container.DOCUMENT
    if is_document and path.stat().st_size < _LARGEST_DOCUMENT:
        first = next(iter(read_records(path)), None)
        value = first.value if isinstance(first, Record) else None
        found = list(itertools.islice(_lists_in(value, "", []), 30))
    if chosen and all(item["path"] != chosen for item in found):
        found.insert(0, {"path": chosen, "label": f"Each item of {chosen.removesuffix('[]')}"})
    return found


def _lists_in(value: Any, path: str, words: list[str]) -> Iterator[dict[str, str]]:
    items = (
        [item for _, item in fieldpath.children(value)] if isinstance(value, (dict, list)) else []
    )
    if not items or len(words) >= _DEEPEST:
        return
    is_list = isinstance(value, list)
    is_map = not is_list and len(items) > 1 and all(type(item) is type(items[0]) for item in items)
    if (is_list or is_map) and isinstance(items[0], (dict, list)) and not is_conversation(value):
        own = f"{path}[]" if is_list else f"{path}.*".lstrip(".")
        yield {
            "path": own,
            "label": f"Each of the {len(items):,} in {' > '.join(words) or 'the file'}",
        }
        yield from _lists_in(items[0], own, [*words, "each"])
    if not is_list and not (is_map and len(items) > 12):
        for key, item in value.items():
            yield from _lists_in(item, f"{path}.{fieldpath.escape(key)}".lstrip("."), [*words, key])
