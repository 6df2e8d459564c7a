"""Find the fields by which the rows of two tables describe the same examples."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..renderer.dashboard_lib.core.values import to_label
from .names import Role, is_an_id, phrase, role_of

_MODELS = ("model", "model_id", "model_name")
_MOST_KEYS, _MOST_FIELDS, _ROWS_TRIED = 4, 40, 400

Key = tuple[str, str]  # a field's name in our table, and in theirs
Label = tuple[str | None, ...]


class Table:
    """Some rows, indexed once for each key that is asked for."""

    def __init__(self, rows: list[Any]) -> None:
        self.rows = rows if all(type(row) is dict for row in rows) else []
        self._places: dict[tuple[str, ...], dict[Label, list[int]]] = {}

    @cached_property
    def label_fields(self) -> list[str]:
        """Those that may be a part of a key."""
        middle = self.rows[len(self.rows) // 2] if self.rows else {}
        names = (name for name, value in middle.items() if isinstance(value, (str, int)))
        return [n for n in names if type(n) is str and role_of(n) is not Role.RESPONSE][
            :_MOST_FIELDS
        ]

    def places(self, *names: str) -> dict[Label, list[int]]:
        """The rows that have each value of a key."""
        if names not in self._places:
            found = self._places[names] = defaultdict(list)
            for number, row in enumerate(self.rows):
                found[_label(row, names)].append(number)
        return self._places[names]


@dataclass
class Matching:
    """Our first rows, each with the rows of the other table that it meets."""

    keys: list[Key]
    pairs: list[tuple[int, list[int]]]
    is_ours_unique: bool

    @property
    def is_one_to_one(self) -> bool:
        return self.is_ours_unique and all(len(theirs) == 1 for _, theirs in self.pairs)

    @property
    def names_the_model(self) -> bool:
        return any(phrase(ours) in _MODELS for ours, _ in self.keys)

    @property
    def rows_met(self) -> float:
        """By each of ours, on average."""
        return sum(len(theirs) for _, theirs in self.pairs) / len(self.pairs)


def match_rows(ours: Table, theirs: Table) -> Matching | None:
    """By an id or a prompt, and as many more shared fields as tell the rows apart."""
    if len(ours.rows) < 3 or not theirs.rows:
        return None
    models = [[n for n in own.label_fields if phrase(n) in _MODELS][:1] for own in (ours, theirs)]
    of_model: list[Key] = list(zip(*models, strict=False))
    spelled = {phrase(name): name for name in theirs.label_fields}  # `Example ID` is `example_id`
    distinct = {
        name: len(ours.places(name))
        for name in ours.label_fields
        if phrase(name) in spelled and name not in models[0]
    }
    # The finest id first, and then the coarsest labels: a token count would tell rows apart too.
    names = sorted(distinct, key=lambda name: -distinct[name] if is_an_id(name) else distinct[name])
    shared = [(name, spelled[phrase(name)]) for name in names]
    prompts = [key for key in shared if role_of(key[0]) is Role.PROMPT]
    firsts = (
        key for key in shared if distinct[key[0]] > 2 and (is_an_id(key[0]) or key in prompts)
    )
    tried = (_matching(ours, theirs, [*of_model, key]) for key in firsts)
    enough = 0.8 * min(len(ours.rows), _ROWS_TRIED)
    best = next((found for found in tried if len(found.pairs) >= enough), None)
    for key in shared:
        if best and not best.is_one_to_one and len(best.keys) < _MOST_KEYS:
            finer = _matching(ours, theirs, [*best.keys, key])
            if len(finer.pairs) >= 0.98 * len(best.pairs) and finer.rows_met < best.rows_met:
                best = finer
    return best if best and all(_agree(ours, theirs, best, key) for key in prompts) else None


def _agree(ours: Table, theirs: Table, matching: Matching, key: Key) -> bool:
    """Any two tables may number their rows alike, so the prompts must meet too."""
    texts = [
        (str(ours.rows[n].get(key[0])).strip(), str(theirs.rows[met[0]].get(key[1])).strip())
        for n, met in matching.pairs
    ]
    return sum(a[:60] in b or b[:60] in a for a, b in texts) * 2 > len(texts)


def _label(row: dict[str, Any], names: tuple[str, ...]) -> Label:
    return tuple(to_label(row.get(name)) for name in names)


def _matching(ours: Table, theirs: Table, keys: list[Key]) -> Matching:
    names, their_names = zip(*keys, strict=True)
    places = theirs.places(*their_names)
    labels = (_label(row, names) for row in ours.rows[:_ROWS_TRIED])
    pairs = [(n, places[label]) for n, label in enumerate(labels) if any(label) and label in places]
    return Matching(keys, pairs, len(ours.places(*names)) == len(ours.rows))
