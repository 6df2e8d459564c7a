"""Give a role to the items of a list that stands above the records, such as their prompts.

A record can take only one value from above. To pair two lists, the object that holds both becomes
the record, and each of the former records one of its samples.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...core import fieldpath
from ...core.fieldpath import Wild
from ...formats.fields import spelled_paths
from ...manifest import ManifestError
from .sampling import Sample
from .targets import Target, text_of

_PARENT = "$parent."
_WHOLE_RECORD = re.compile(r"\$(?=$|[.\[])\.?|\$digest$")


def with_enclosing_lists(
    target: Target, reading: dict[str, Any]
) -> tuple[dict[str, Any], Callable[[Any], Any]]:
    """The reading, moved up if a new role needs it; and what rewrites a field's path to suit."""
    saved, fields = target.entry.get("fields") or {}, reading.get("fields") or {}
    listed = {
        role: paths
        for role, spec in fields.items()
        if spec != saved.get(role) and (paths := _lists_above(spec))
    }
    text = text_of(reading)
    if not listed or not reading.get("records") or not text or _lists_above(text):
        return reading, lambda spec: spec
    move = _Move(target, reading["records"], [path for own in listed.values() for path in own])
    if reading.get("join"):
        raise ManifestError("A list above the records cannot be used together with another file.")
    moved: dict[str, Any] = reading | {
        "records": _spelled(move.records),
        "fields": {role: move.spec(spec) for role, spec in fields.items()},
        "where": {move.spec(path): test for path, test in (reading.get("where") or {}).items()},
        "unique": move.spec(reading.get("unique")),
    }
    for role in listed:
        moved["fields"][role] = _dealt_out(target, moved, role)
    return moved, move.spec


def _lists_above(spec: Any) -> list[str]:
    paths = [] if spec is True else spelled_paths(spec)
    return [p for p in paths if p.startswith(_PARENT) and fieldpath.fans_out(fieldpath.parse(p))]


class _Move:
    """From a list of records up to the innermost record that holds all of the `lists` too."""

    def __init__(self, target: Target, records: str, lists: list[str]) -> None:
        self._path = path = fieldpath.parse(records)
        ends = [n for n in range(1, len(path)) if isinstance(path[n - 1], Wild)]
        for depth in [*reversed(ends), 0]:
            self.records = path[:depth]
            self._sample = Sample(target, {"records": _spelled(self.records)})
            if all(map(self._from_above, lists)):
                return
        raise ManifestError("This list is no longer above the records. Reload the page.")

    def spec(self, spec: Any) -> Any:
        """An entry of `fields`, of any form, as the new record spells it."""
        if isinstance(spec, list):
            return list(map(self.spec, spec))
        if isinstance(spec, dict):
            return spec | {key: self.spec(spec[key]) for key in ("path", "over") if key in spec}
        return "|".join(map(self._moved, spelled_paths(spec))) if isinstance(spec, str) else spec

    def _moved(self, path: str) -> str:
        if path.startswith(_PARENT):
            return self._from_above(path) or path
        if path.startswith("$") and not _WHOLE_RECORD.match(path):
            return path
        own = fieldpath.parse("" if path == "$digest" else path)
        return _spelled((*self._path[len(self.records) :], *own))

    def _from_above(self, path: str) -> str | None:
        """Where a field of an enclosing object is in the new record. The innermost counts."""
        own, depth = fieldpath.parse(path)[1:], len(self.records)
        places = (self._path[depth:n] for n in range(len(self._path) - 1, depth - 1, -1))
        return next(filter(self._sample.has, (_spelled((*at, *own)) for at in places)), None)


def _dealt_out(target: Target, reading: dict[str, Any], role: str) -> Any:
    """Paired by place or key if each sample has an item so; else each item serves a run of them."""
    spec = reading["fields"][role]
    path = spec["path"] if isinstance(spec, dict) and spec.get("as") == "spread" else spec
    sample = Sample(target, reading | {"format": "raw_text", "fields": _only_text(reading)})
    if not isinstance(path, str) or not sample.records:
        return spec
    value, parsed = sample.records[0].value, fieldpath.parse(path)
    items = list(fieldpath.bindings(value, parsed))
    samples = sample.fields.samples(sample.records[0])
    if items and {own[: len(items[0])] for own in samples} == set(items):
        return path
    if not items or len(samples) % len(items):
        raise ManifestError(
            f"The {len(items):,} items of this list cannot be shared evenly"
            f" among {len(samples):,} rollouts."
        )
    return {"path": path, "as": "spread"}


def _only_text(reading: dict[str, Any]) -> dict[str, Any]:
    return {"content": spelled_paths(text_of(reading))[0]}


def _spelled(path: fieldpath.Path) -> str:
    def step(token: fieldpath.Token) -> str:
        if isinstance(token, Wild):
            return ".*" if token is Wild.VALUES else str(token.value)
        return f"[{token}]" if isinstance(token, int) else f".{fieldpath.escape(token)}"

    return "".join(map(step, path)).removeprefix(".")
