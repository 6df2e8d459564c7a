"""The lists and maps within a JSON document whose items could be the records."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...context.trackers.samples import PREFIX
from ...core import fieldpath, limits
from ...files.containers import Container, read_records, sniff
from ...files.record import Record
from ...formats.dialects import is_conversation
from .record_fields import column_titles

TABLE_ROWS = f"{PREFIX}table"  # reads `columns` and `data` as records with named fields
_DEEPEST = 6
_LARGEST_DOCUMENT = 32 * limits.MB  # that is read whole, to look for its lists


def record_lists(path: Path, reading: dict[str, Any]) -> list[dict[str, str]]:
    """Each with its `path`, and a `label`."""
    chosen = reading.get("records")
    is_document = "text_log" not in reading and path.is_file() and sniff(path) is Container.DOCUMENT
    stat = path.stat() if is_document else None
    found = list(_lists_of(path, stat.st_size, stat.st_mtime_ns)) if stat else []
    if "text_log" not in reading and _is_a_small_array(path):
        found = [{"path": "", "label": "Each item"}, {"path": "$", "label": "The whole file"}]
    if chosen and chosen.startswith(PREFIX) and not found:
        is_table = chosen == TABLE_ROWS
        label = "Each row of the table" if is_table else f"Each of {chosen.removeprefix(PREFIX)}"
        return [{"path": chosen, "label": label}]
    if chosen and all(item["path"] != chosen for item in found):
        steps = fieldpath.parse(chosen)[:-1]
        words = ["each entry" if isinstance(step, fieldpath.Wild) else str(step) for step in steps]
        found.insert(
            0, {"path": chosen, "label": f"Each item of {' > '.join(words) or 'the file'}"}
        )
    return found


def _is_a_small_array(path: Path) -> bool:
    """Its items may be the turns of one conversation."""
    is_small = path.is_file() and path.stat().st_size < _LARGEST_DOCUMENT
    return is_small and sniff(path) is Container.ARRAY


@lru_cache(maxsize=16)  # every preview asks again; a changed file is a new entry
def _lists_of(path: Path, size: int, modified: int) -> tuple[dict[str, str], ...]:
    first = next(iter(read_records(path)), None) if size < _LARGEST_DOCUMENT else None
    value = first.value if isinstance(first, Record) else None
    if column_titles(value):
        return ({"path": TABLE_ROWS, "label": "Each row of the table"},)
    return tuple(itertools.islice(_lists_in(value, "", []), 30))


def _lists_in(value: Any, path: str, words: list[str]) -> Iterator[dict[str, str]]:
    items = (
        [item for _, item in fieldpath.children(value)] if isinstance(value, (dict, list)) else []
    )
    if not items or len(words) >= _DEEPEST:
        return
    is_list = isinstance(value, list)
    alike = sum(type(item) is type(items[0]) for item in items)  # a total may stand among them
    is_map = not is_list and alike > 1 and alike >= 0.8 * len(items)
    if (is_list or is_map) and isinstance(items[0], (dict, list)) and not is_conversation(value):
        own = f"{path}[]" if is_list else f"{path}.*".lstrip(".")
        yield {
            "path": own,
            "label": f"Each of the {len(items):,} in {' > '.join(words) or 'the file'}",
        }
        yield from _lists_in(items[0], own, [*words, "each entry"])
    if not is_list and not (is_map and len(items) > 12):
        for key, item in value.items():
            yield from _lists_in(item, f"{path}.{fieldpath.escape(key)}".lstrip("."), [*words, key])
