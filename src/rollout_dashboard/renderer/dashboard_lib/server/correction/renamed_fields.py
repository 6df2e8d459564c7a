"""Keep each role on the same text when a log's labels change, and so rename their fields.

A field is named by its label's last words, and a second label with that name by its place. So any
change of the labels may give a name to another text.
"""

from __future__ import annotations

import re
from typing import Any

from ...core import fieldpath
from ...files.text_log.samples import records_in
from ...files.text_log.split import field_name, split_of
from ...formats.fields import spelled_paths
from .log_lines import listed

_FIRST_KEY = re.compile(r"(?:\\.|[^.\[\\])*")


class Renaming:
    """From the fields of one split to those of the next. `line` is the one that was marked."""

    def __init__(self, before: dict[str, Any], after: dict[str, Any], line: str) -> None:
        old, new = _names(before), _names(after)
        # None stands for a field that is gone, though its name may live on.
        self._moves: dict[str, str | None] = {
            name: new.get(label)
            for label, name in old.items()
            if label in new or name in new.values()
        }
        self._text_moves: dict[str, str | None] = {}
        gone = [label for label in old if label not in new]
        added = [label for label in new if label not in old]
        if line and gone and added:
            self._follow_line(before, gone[0], after, added[0], line)

    def _follow_line(
        self, before: dict[str, Any], was: str, after: dict[str, Any], now: str, line: str
    ) -> None:
        """One label took the place of another. The line's values show where each field went."""
        old, new = _fields_on(line, before, was), _fields_on(line, after, now)
        old_name, new_name = _names(before)[was], _names(after)[now]
        for name, value in old.items():
            self._moves[name] = name if new.get(name) == value else None
        if was not in listed(before, "one_line"):
            self._text_moves[old_name] = new_name
            self._moves[old_name] = old_name if old_name in new else new_name
        elif not self._moves.get(old_name):
            value, rest = old.get(old_name), new.get(new_name)
            is_same_text = isinstance(rest, str) and (
                len(now) < len(was) or str(value).endswith(rest)
            )
            self._moves[old_name] = new_name if rest == value or is_same_text else None

    def reading(self, reading: dict[str, Any]) -> dict[str, Any]:
        """With its roles, filters and keys under their new names, less those that are gone."""
        where = {self.spec(path): test for path, test in (reading.get("where") or {}).items()}
        renamed = reading | {
            "fields": self.fields(reading.get("fields") or {}),
            "where": {path: test for path, test in where.items() if path},
            "unique": self.spec(reading.get("unique")),
        }
        if isinstance(join := reading.get("join"), list):
            return renamed | {"join": list(map(self._join, join))}
        return renamed | {"join": join and self._join(join)}

    def fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        specs = {
            role: self.spec(spec, is_text=role.startswith("content"))
            for role, spec in fields.items()
        }
        return {role: spec for role, spec in specs.items() if spec or not fields[role]}

    def spec(self, spec: Any, *, is_text: bool = False) -> Any:
        """An entry of `fields`, of any form. It is empty if its field is gone."""
        if isinstance(spec, list):
            return list(filter(None, (self.spec(part, is_text=is_text) for part in spec)))
        if isinstance(spec, dict):
            paths = {k: self.spec(spec[k], is_text=is_text) for k in ("path", "over") if k in spec}
            return spec | paths if all(paths.values()) else None
        if not isinstance(spec, str):
            return spec
        moves = self._moves | self._text_moves if is_text else self._moves
        return "|".join(filter(None, (_moved(path, moves) for path in spelled_paths(spec))))

    def _join(self, join: dict[str, Any]) -> dict[str, Any]:
        """The other file's key keeps its name."""
        key = self.spec(join.get("on"))
        if not key or key == join["on"] or len(spelled_paths(key)) < len(spelled_paths(join["on"])):
            return join
        return {"equals": join["on"]} | join | {"on": key}


def _moved(path: str, moves: dict[str, str | None]) -> str | None:
    key = _FIRST_KEY.findall(path)[0]
    alike = (name for name in moves if name.lower() == key.lower())  # a path forgives letter case
    if (name := key if key in moves else next(alike, None)) is None or moves[name] == name:
        return path
    return (new := moves[name]) and fieldpath.escape(new) + path[len(key) :]


def _names(split: dict[str, Any]) -> dict[str, str]:
    """Each label's field."""
    labels = listed(split, "labels")
    return dict(zip(labels, split_of({"labels": labels}).names, strict=True))


def _fields_on(line: str, split: dict[str, Any], label: str) -> dict[str, Any]:
    """What one line gives under a label: the label's own field, and the pairs beside it."""
    last, name = label.rpartition("\n")[2], _names(split)[label]
    alone = {"labels": [last], "one_line": [last] * (label in listed(split, "one_line"))}
    records = records_in("\n" + line, split_of(alone))
    fields = records[0][1] if records else {}
    return {name if key == field_name(last) else key: value for key, value in fields.items()}
