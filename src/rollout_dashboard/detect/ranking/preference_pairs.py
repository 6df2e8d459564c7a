"""Two columns that hold a chosen and a rejected answer."""

from __future__ import annotations

from ...renderer.dashboard_lib.core.fieldpath import Wild
from ..names import (
    Role,
    names_an_arm,
    vocabulary,
)
from .columns import Column, Columns
from .text_comparisons import paired_values
from .texts import Shape, Text

_CHOSEN = vocabulary("chosen preferred winner winning accepted positive")
_REJECTED = vocabulary("rejected reject dispreferred loser losing negative")


def pairs(columns: Columns) -> list[Text]:
    """The likeliest pair, if there is one."""

    def sides(side: frozenset[str]) -> list[Column]:
        found = [
            column
            for column in columns.all
            if side & column.path_words and column.path[-1:] != (Wild.ITEMS,)
            if column.conversations or column.is_text
            if column.role not in (Role.NOT_PROSE, Role.PROMPT)
            if column.is_prose or column.conversations or column.phrase in ("chosen", "rejected")
        ]
        return sorted(found, key=lambda column: (len(column.words), -column.length))

    for chosen in sides(_CHOSEN):
        for rejected in sides(_REJECTED):
            is_twin = chosen.path_words - _CHOSEN == rejected.path_words - _REJECTED
            if is_twin and chosen.levels == rejected.levels and chosen is not rejected:
                pair = Text(Shape.PAIR, chosen, {"text_pair": 1}, rejected)
                pair.evidence["text_own_prompt"] = pair.has_own_prompt
                pair.evidence["text_pair_beside_response"] = any(
                    _is_a_third_answer(column, (chosen, rejected)) for column in columns.all
                )
                return [pair]
    return []


def _is_a_third_answer(column: Column, sides: tuple[Column, Column]) -> bool:
    is_named = column.role in (Role.RESPONSE, Role.PREDICTION) or names_an_arm(column.name)
    is_beside = sides[0].levels in (column.levels, column.levels[:-1]) and column not in sides
    if not (is_named and column.is_prose and column.is_text and is_beside):
        return False
    if column.path_words & (_CHOSEN | _REJECTED):
        return False
    held = [
        [ours[:80] in str(theirs) for ours, theirs in paired_values(column, side)] for side in sides
    ]
    return sum(map(any, zip(*held, strict=True))) * 2 < len(held[0])
