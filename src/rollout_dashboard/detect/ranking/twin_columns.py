"""Fields whose names differ in one part, which say more together than each does alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..names import Role, role_at, role_of, vocabulary, words

if TYPE_CHECKING:
    from .columns import Column

_WRONG = vocabulary("incorrect wrong")
_SIDES = (Role.RESPONSE, Role.PREDICTION, Role.OUTPUT)
# Any text may have these, so they do not show who wrote it.
_OF_ANY_TEXT = vocabulary(
    "id idx index len length token count word char hash path file lang language type num n title"
    " source url embedding"
)


def roles_by_twin(columns: list[Column]) -> Iterator[tuple[Column, Role]]:
    """The columns whose own names mislead, each with the role that its twin shows."""
    twins: dict[tuple[Any, ...], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if column.path and isinstance(column.path[-1], str) and len(column.words) > 1:
            twins[column.path[:-1], column.words[1:]][column.words[0]] = column
    for by_first_word in (own for own in twins.values() if len(own) > 1):
        yield from _sides_of_an_exchange(by_first_word)
        right = by_first_word.get("correct")
        if right and _WRONG & by_first_word.keys():
            yield from _sorted_by_outcome(right, columns)


def _sides_of_an_exchange(by_first_word: dict[str, Column]) -> Iterator[tuple[Column, Role]]:
    """`prompt_short_answer` and `output_short_answer` end in the name of their task."""
    asked = by_first_word.get("prompt")
    for word, column in by_first_word.items():
        if asked and asked.is_text and role_of(word) in _SIDES and column.role is Role.AMBIGUOUS:
            yield from ((asked, Role.PROMPT), (column, role_of(word)))


def _sorted_by_outcome(right: Column, columns: list[Column]) -> Iterator[tuple[Column, Role]]:
    """A list of `correct_samples` beside `incorrect_samples` holds no reference answers."""
    if not right.mostly(list) or not right.path or role_of(right.words[-1]) is Role.AMBIGUOUS:
        return  # as a multiple-choice question's `correct_answers` are
    plain = "_".join(right.words[1:])
    for column in (c for c in columns if c.path[: len(right.path)] == right.path and c.levels):
        names = tuple(plain if name == right.name else name for name in column.names)
        split = len(names) - (len(column.path) - len(column.levels[-1]))
        yield column, role_at(names[:split], names[split:])


def have_like_companions(columns: list[Column], first: Column, second: Column) -> bool:
    """As `baseline` and `concise` have in `baseline_usage` and `concise_usage`."""
    if first.path[:-1] != second.path[:-1]:
        return False
    shared = set(first.words) & set(second.words)
    keys = {c.path[-1] for c in columns if c.path and c.path[:-1] == first.path[:-1]}
    beside = [set(words(key)) for key in keys - {first.name, second.name} if isinstance(key, str)]

    def companions(text: Column) -> set[frozenset[str]]:
        own = set(text.words) - shared
        rests = (frozenset(name - own) for name in beside if own and own < name)
        return {rest for rest in rests if not rest <= _OF_ANY_TEXT}

    return bool(companions(first) & companions(second))
