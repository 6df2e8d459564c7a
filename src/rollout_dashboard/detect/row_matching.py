"""Find the fields by which the rows of two tables describe the same examples."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..renderer.dashboard_lib.core.values import to_label
from .names import Role, phrase, role_of, words

_ID_WORDS = ("id", "idx", "index", "uid", "uuid", "qid", "key")
_MODELS = ("model", "model_id", "model_name")
_MOST_KEYS, _MOST_FIELDS, _ROWS_COMPARED = 4, 40, 400

Key = tuple[str, str]  # a field's name in our table, and in theirs


@dataclass
class Matching:
    """Our rows, each with the rows of the other table that it meets."""

    keys: list[Key]
    pairs: list[tuple[int, list[int]]]
    is_ours_unique: bool

    @property
    def is_one_to_one(self) -> bool:
        return self.is_ours_unique and all(len(theirs) == 1 for _, theirs in self.pairs)

    @property
    def names_the_model(self) -> bool:
        return any(phrase(ours) in _MODELS for ours, _ in self.keys)


def match_rows(ours: list[Any], theirs: list[Any]) -> Matching | None:
    """By an id or a prompt, and as many more shared fields as tell the rows apart."""
    ours = ours[:_ROWS_COMPARED]
    if len(ours) < 3 or not theirs or not all(type(row) is dict for row in (*ours, *theirs)):
        return None
    names, their_names = _label_fields(ours), _label_fields(theirs)
    models = [[name for name in own if phrase(name) in _MODELS][:1] for own in (names, their_names)]
    keys: list[Key] = list(zip(*models, strict=False))
    spelled = {phrase(name): name for name in their_names}  # `Example ID` is `example_id`
    shared = [name for name in names if phrase(name) in spelled and name not in models[0]]
    # The finest id first, and then the coarsest labels: a token count would tell rows apart too.
    distinct = {name: len({str(row.get(name)) for row in ours}) for name in shared}
    shared.sort(key=lambda name: -distinct[name] if _is_id(name) else distinct[name])
    pairs = [(name, spelled[phrase(name)]) for name in shared]
    tried = (_matching(ours, theirs, [*keys, key]) for key in pairs if _identifies(key[0], ours))
    best = next((found for found in tried if len(found.pairs) >= 0.8 * len(ours)), None)
    for key in pairs:
        if best and not best.is_one_to_one and len(best.keys) < _MOST_KEYS:
            finer = _matching(ours, theirs, [*best.keys, key])
            if len(finer.pairs) >= 0.98 * len(best.pairs) and _spread(finer) < _spread(best):
                best = finer
    return best


def _label_fields(rows: list[dict[str, Any]]) -> list[str]:
    middle = rows[len(rows) // 2]
    labels = (name for name, value in middle.items() if isinstance(value, (str, int)))
    return [name for name in labels if type(name) is str and role_of(name) is not Role.RESPONSE][
        :_MOST_FIELDS
    ]


def _is_id(name: str) -> bool:
    return any(word in _ID_WORDS for word in words(name)[-1:])


def _identifies(name: str, rows: list[dict[str, Any]]) -> bool:
    is_named_so = _is_id(name) or role_of(name) is Role.PROMPT
    return is_named_so and len({str(row.get(name)) for row in rows}) > 2


def _matching(ours: list[Any], theirs: list[Any], keys: list[Key]) -> Matching:
    places: dict[str | None, list[int]] = defaultdict(list)
    for number, row in enumerate(theirs):
        places[to_label([row.get(name) for _, name in keys])].append(number)
    labels = [to_label([row.get(name) for name, _ in keys]) for row in ours]
    pairs = [(n, places[label]) for n, label in enumerate(labels) if label and label in places]
    return Matching(keys, pairs, len(set(labels)) == len(labels))


def _spread(matching: Matching) -> float:
    return sum(len(theirs) for _, theirs in matching.pairs) / len(matching.pairs)
