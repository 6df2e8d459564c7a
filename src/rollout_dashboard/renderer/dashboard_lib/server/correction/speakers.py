"""The fields of a conversation's turns that could say who speaks."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ...core.fieldpath import opened
from ...formats.dialects import ROLE_KEYS, TEXT_KEYS

_MOST_SPEAKERS, _LONGEST_NAME, _MOST_TURNS = 12, 40, 2000


def speaker_fields(values: list[Any]) -> list[dict[str, Any]]:
    """Each `field` that most turns have, with its few `names`. The likeliest is first."""
    items = (item for value in map(opened, values) if isinstance(value, list) for item in value)
    turns = [item for item in items if isinstance(item, dict) and item.keys() & set(TEXT_KEYS)]
    turns = turns[:_MOST_TURNS]
    found: dict[str, list[str]] = defaultdict(list)
    for turn in turns:
        for key, name in turn.items():
            if isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and key not in TEXT_KEYS:
                found[key].append(name)
    names = {
        key: list(dict.fromkeys(own)) for key, own in found.items() if len(own) * 2 > len(turns)
    }
    keys = [key for key in names if 1 < len(names[key]) <= _MOST_SPEAKERS]
    keys.sort(key=lambda key: key not in ROLE_KEYS)
    return [{"field": key, "names": names[key]} for key in keys]
