"""What is left of a record once its text and labels are taken: the rollout's `meta`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core import fieldpath
from ..core.fieldpath import Binding, Wild
from ..files.record import Record


def leftovers(
    content: list[fieldpath.Path], shown: list[fieldpath.Path]
) -> Callable[[Record, Binding], dict[str, Any]]:
    """A function from a record and one of its samples to that sample's metadata."""
    taken = {path[0] for path in content + shown if len(path) == 1}
    nested = [path for path in content if len(path) > 1]
    is_all_text = () in content
    sample_lists = [path[:1] for path in nested if path[1] is Wild.ITEMS]

    def rest_of(record: Record, binding: Binding) -> dict[str, Any]:
        value = record.value
        if is_all_text or not isinstance(value, dict):
            return {}
        meta = {name: inner for name, inner in value.items() if name not in taken}
        for path in nested:
            meta = _without(meta, path, binding) or {}
        if binding and sample_lists and isinstance(binding[0], int):
            size = len(fieldpath.children(fieldpath.get(value, sample_lists[0])))
            number = binding[0]
            whole = [name for name, column in value.items() if meta.get(name) is column]
            for name in whole:
                if isinstance(value[name], list) and len(value[name]) == size:
                    meta[name] = value[name][number]
        if binding and isinstance(binding[0], str):  # maps that run in parallel, key by key
            for name in [name for name, inner in meta.items() if inner is value.get(name)]:
                if isinstance(value[name], dict) and binding[0] in value[name]:
                    meta[name] = value[name][binding[0]]
        if record.parent:
            scalars = {k: v for k, v in record.parent.items() if not isinstance(v, (dict, list))}
            meta = scalars | meta
        return meta

    return rest_of


def _without(value: Any, path: fieldpath.Path, binding: Binding) -> Any:
    """A copy less what is at the path, and less other samples; None when nothing remains."""
    if not path:
        return None
    token = path[0]
    if token in (Wild.ITEMS, Wild.VALUES) and binding:
        return _without(fieldpath.get(value, path[:1], binding), path[1:], binding[1:])
    if isinstance(token, str) and isinstance(value, dict):
        key, rest = fieldpath.step_into(value, path)
        if key is None:
            numbered = fieldpath.numbered_keys(value, token) if fieldpath.NUMBER in token else []
            return {name: other for name, other in value.items() if name not in numbered}
        inner = _without(value[key], rest, binding)
        others = {name: other for name, other in value.items() if name != key}
        return (others if inner is None else {**others, key: inner}) or None
    if isinstance(value, list) and not isinstance(token, str):
        count = len(value) - (token is Wild.ALL_BUT_LAST)
        chosen = range(count) if isinstance(token, Wild) else (token, token + count)
        items = [_without(v, path[1:], binding) if n in chosen else v for n, v in enumerate(value)]
        return [item for item in items if item is not None] or None
    return value
