"""The places in a record that a role could be given to, so that nobody has to write a path."""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ...core import fieldpath
from ...core.fieldpath import Wild
from ...core.rollout import jsonable
from ...files.record import Record
from ...formats.dialects import is_conversation

_MOST_FIELDS, _DEEPEST, _ITEMS_MERGED = 400, 7, 20
_LONGEST_TUPLE, _PLACES_SHOWN = 6, 8
VALUE_CHARACTERS = 400
_LAST_NUMBER = re.compile(r"(?<=\D)\d{1,4}(?=\D*$)")

Field = dict[str, Any]
_Part = tuple[str, str, Any]  # a path, its last word and its value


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


def shape_of(path: str) -> fieldpath.Path:
    """Equal for all spellings of one place, whether its items are taken in turn or at once."""
    return tuple(Wild.ITEMS if isinstance(t, Wild) else t for t in fieldpath.parse(path))


def field_at(path: str, words: list[str], value: Any) -> Field:
    """A row of the panel."""
    is_label = isinstance(value, (str, int)) and len(str(value)) <= 60
    shown = {"path": path, "words": words, "value": clipped(value, VALUE_CHARACTERS)}
    return shown | {"is_label": is_label, "is_text": isinstance(value, str)}


def column_titles(table: Any) -> list[str]:
    """The names of a table's cells, if it is `columns` and `data`, as W&B and pandas store one."""
    columns, rows = (table.get(k) if isinstance(table, dict) else None for k in ("columns", "data"))
    return _titles_for(rows[0], columns) if isinstance(rows, list) and rows else []


def _titles_for(row: Any, columns: Any) -> list[str]:
    fits = isinstance(row, list) and isinstance(columns, list) and len(row) == len(columns)
    return list(map(str, columns)) if fits else []


def _cells(row: list[Any], path: str, titles: list[str]) -> list[_Part]:
    return [(f"{path}[{n}]", title, row[n]) for n, title in enumerate(titles)]


class FieldLister:
    """Lists a record's fields. The items of a list or map are shown together or one by one.

    `used` are the paths that have a role, and `together` holds the user's choice for a container.
    """

    def __init__(self, used: list[str], together: dict[str, bool]) -> None:
        self._used, self._together = list(map(shape_of, used)), together

    def fields_of(self, record: Record, joined: Any = None) -> Iterator[Field]:
        """Each field's path, the same in words, and its value. `joined` is from other files."""
        yield from itertools.islice(self._own_fields(record), _MOST_FIELDS)
        if isinstance(joined, list):
            yield field_at("$joined", ["other file", "the whole record"], joined)
        yield from itertools.islice(self._inside(joined, "$joined", ["other file"]), _MOST_FIELDS)

    def _own_fields(self, record: Record) -> Iterator[Field]:
        is_flat = isinstance(record.value, dict) and _is_all_text(record.value)  # a table's row
        is_used = (Wild.ITEMS,) in self._used
        together = None if is_flat and not is_used else self._is_together(record.value, "")
        titles = _titles_for(record.value, (record.parent or {}).get("columns"))
        if titles and not is_used:
            together = None
        if together is not None or not isinstance(record.value, dict):
            yield field_at("$", ["the whole record"], record.value) | {"is_together": together}
        cells = _cells(record.value, "", titles) if together is None else None
        yield from self._inside(record.value, "", [], is_together=together, parts=cells)
        yield from self._inside(record.parent or {}, "$parent", ["above the list"])
        for n, key in enumerate(record.keys):
            is_own = n == len(record.keys) - 1
            yield field_at(f"$keys[{n}]", ["its key in the list" if is_own else "outer key"], key)

    def _inside(
        self,
        value: Any,
        path: str,
        words: list[str],
        *,
        is_together: bool | None = None,
        parts: Iterable[_Part] | None = None,
    ) -> Iterator[Field]:
        value = fieldpath.opened(value)
        titles = column_titles(value)
        parts = parts or _parts(value, path, is_together=bool(is_together))
        for own, word, item in parts if len(words) < _DEEPEST else ():
            if titles and item is value["data"]:
                yield field_at(own, [*words, word], item)
                cells = _cells(item[0], f"{own}[]", titles)
                yield from self._inside(
                    None, own, [*words, f"each of {len(item):,} rows"], parts=cells
                )
                continue
            opened = fieldpath.opened(item)
            is_numbered = own.endswith("[]") and fieldpath.NUMBER in own[len(path) :]
            together = None if is_numbered else self._is_together(opened, own)
            if together is not None or not _only_holds_fields(item):
                yield field_at(own, [*words, word], item) | {"is_together": together}
            yield from self._inside(item, own, [*words, word], is_together=together)

    def _is_together(self, value: Any, path: str) -> bool | None:
        """None for a value that can be shown in only one way."""
        is_list = isinstance(value, list) and value and not is_conversation(value)
        alike = _alike_values(value) if isinstance(value, dict) else 0
        if not is_list and alike < 2:
            return None
        if (chosen := self._together.get(path or "$")) is not None:
            return bool(chosen)
        shape = shape_of(path)
        longer = (used for used in self._used if len(used) > len(shape))
        below = [used[len(shape)] for used in longer if used[: len(shape)] == shape]
        if Wild.ITEMS in below:
            return True
        if is_list:
            is_tuple = path.endswith("[]") and 1 < len(value) <= _LONGEST_TUPLE
            return not below and not (is_tuple and not isinstance(value[0], dict))
        return not below and alike == len(value) > 3 and isinstance(_example(value), dict)


def _parts(value: Any, path: str, *, is_together: bool) -> Iterator[_Part]:
    """The path, the word and the value of each thing directly inside a value."""

    def under(name: str) -> str:
        return f"{path}.{name}" if path else name

    if is_together:
        each = under("*") if isinstance(value, dict) else f"{path}[]"
        yield each, f"each of {len(value):,}", _example(value)
    elif isinstance(value, dict):
        keys = list(itertools.islice(value, _MOST_FIELDS))
        yield from ((under(fieldpath.escape(str(key))), str(key), value[key]) for key in keys)
        for pattern in _numbered_patterns(keys):
            own = fieldpath.numbered_keys(value, pattern)
            words = f"each of {own[0]} to {own[-1]}"
            yield under(fieldpath.escape(pattern)) + "[]", words, value[own[0]]
    elif isinstance(value, list) and value and not is_conversation(value):
        for n, item in enumerate(value[:_PLACES_SHOWN]):
            yield f"{path}[{n}]", f"item {n + 1}", item
        if len(value) > 1 and not path.endswith("[]"):  # a tuple's length is fixed
            yield f"{path}[-1]", "last item", value[-1]


def _numbered_patterns(keys: list[Any]) -> list[str]:
    """`reply_{}`, where there are `reply_1` and `reply_2`."""
    names = (key for key in keys if isinstance(key, str) and fieldpath.NUMBER not in key)
    counts = Counter(_LAST_NUMBER.sub(fieldpath.NUMBER, name, count=1) for name in names)
    return [pattern for pattern, count in counts.items() if count > 1]


def _alike_values(value: dict[Any, Any]) -> int:
    """How many of a map's values are of one kind: objects with the same keys, lists, or texts."""
    if _is_all_text(value):
        return len(value)
    items = list(itertools.islice(value.values(), _MOST_FIELDS))
    kinds = Counter(
        frozenset(item) if isinstance(item, dict) else type(item[0])
        for item in items
        if item and isinstance(item, (dict, list))
    )
    most = max(kinds.values(), default=0)
    return len(value) if most == len(items) else most


def _is_all_text(value: dict[Any, Any]) -> bool:
    return all(isinstance(item, str) for item in value.values())


def _only_holds_fields(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(v, (dict, list, str)) for v in value.values())


def _example(container: Any) -> Any:
    """The first item, or else the first object with the fields that only later ones have."""
    items = [item for _, item in fieldpath.children(container)[:_ITEMS_MERGED]]
    objects = [item for item in items if isinstance(item, dict)]
    if not objects:
        return next((item for item in items if isinstance(item, list)), items[0])
    merged: dict[Any, Any] = {}
    for item in objects:
        merged |= {key: inner for key, inner in item.items() if merged.get(key) in (None, "", [])}
    return merged
