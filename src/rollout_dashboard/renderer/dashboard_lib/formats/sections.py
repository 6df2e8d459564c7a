"""A structured reply as one text to read: a heading for each object, a line for each value."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

_DEEPEST = 24
_SHORT = 100

_Place = tuple[str, ...]


def as_sections(value: Any, name: str | None = None) -> str | None:
    """Texts are kept as they are, where JSON would escape their quotes and line breaks."""
    blocks: list[str] = []
    heading: _Place = ()
    is_short = False
    for place, text in _entries(value, (name,) if name else ()):
        if place != heading:
            # A value of the outermost object may follow an inner one, and must not read as its.
            blocks.append(f"## {' › '.join(place)}" if place else "---")
            heading, is_short = place, False
        follows_short, is_short = is_short, len(text) <= _SHORT and "\n" not in text
        if follows_short and is_short:  # a paragraph for each would spread them over a screen
            blocks[-1] += f"\n{text}"
        else:
            blocks.append(text)
    return "\n\n".join(blocks) or None


def _entries(value: Any, place: _Place) -> Iterator[tuple[_Place, str]]:
    if not _is_nested(value) or len(place) > _DEEPEST:
        if text := _text(value):
            yield place, text
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _entries(item, (*place, str(number)))
    else:
        for key, item in value.items():
            if _is_nested(item):
                yield from _entries(item, (*place, str(key)))
            elif text := _text(item):
                yield place, f"{key}:\n{text}" if "\n" in text else f"{key}: {text}"


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(f"- {item}" for item in value) if len(value) > 1 else "".join(value)
    return json.dumps(value, ensure_ascii=False, default=str)
