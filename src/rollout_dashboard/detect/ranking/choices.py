"""What the roles share: a candidate for one role, and the rollouts that a text candidate gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from ...renderer.dashboard_lib.core.fieldpath import Path, Wild
from ...renderer.dashboard_lib.core.values import to_label
from .columns import Column, Columns
from .spread_lists import is_asked_at_each_step, spread_columns
from .texts import Text
from .weights import Evidence, points

_MOST_RESUMES = 3  # a step that falls back more often belongs to asynchronous training

Groups = list[list[int]]  # numbers of rollouts


@dataclass(eq=False)
class Choice:
    """A candidate for the prompt, the score or the step. With no `fields` it stands for none."""

    fields: dict[str, Any] = field(default_factory=dict)  # paths, or specifications as written
    label: str = ""  # as a sentence names it
    values: Sequence[Any] = ()  # one for each sampled rollout; empty if there are none
    evidence: Evidence = field(default_factory=dict)
    column: Column | None = None
    note: str = ""  # what to tell the user if it is chosen

    @property
    def points(self) -> float:
        return points(self.evidence)


def shortlist(choices: list[Choice], count: int, none: Choice | None = None) -> list[Choice]:
    """The likeliest few that could still win, and then none."""
    best = sorted(choices, key=lambda choice: -choice.points)[:count]
    return [choice for choice in best if choice.points > -4] + [none or Choice()]


class Rows:
    """The sampled rollouts under one text candidate, and the columns that describe them."""

    def __init__(self, columns: Columns, text: Text, file_of: list[str]) -> None:
        """`file_of` has the file that each sampled record came from."""
        self.columns, self.text, self.cells = columns, text, text.cells
        self.files = [file_of[cell[0]] for cell in self.cells]
        own = [part.path for part in text.column.parts or (text.column,) if part.path]
        self.near = [
            column
            for column in columns.beside(text.levels)
            if column is not text.column and column is not text.rejected
            if all(column.path[: len(path)] != path for path in own)
        ]
        self.near = [c for c in self.near if not is_asked_at_each_step(columns, text, c)]
        self.near += list(spread_columns(columns, text, self.near))
        self.of_other_arms: list[Column] = []  # in a comparison, what belongs to the other models
        self._labels: dict[Column, list[str | None]] = {}

    def values(self, column: Column) -> list[Any]:
        """A column's value for each rollout."""
        depth = 1 + len(column.levels)
        return [column.cells.get(cell[:depth]) for cell in self.cells]

    def labels(self, column: Column) -> list[str | None]:
        """The same as text, to compare and count."""
        if column not in self._labels:
            self._labels[column] = list(map(to_label, self.values(column)))
        return self._labels[column]

    def column_equals(self, column: Column) -> bool:
        """Whether a column only repeats the model's text."""
        pairs = list(zip(self.text.column.values[:30], column.values, strict=False))
        same = sum(str(ours).strip() == str(theirs).strip() for ours, theirs in pairs)
        return same > 0.9 * len(pairs)

    @cached_property
    def scalars(self) -> list[Column]:
        return [c for c in self.near if c.mostly(str, int, float) and c.length < 200]

    @cached_property
    def is_rewarded(self) -> bool:
        """Evaluations have scores too, but mostly it is training that calls them rewards."""
        return any("reward" in column.words for column in self.columns.all)

    def batches(self, steps: Sequence[Any]) -> Sequence[Hashable]:
        """Each rollout's step, told apart from the same step before a resume."""
        if not steps:
            return [None] * len(self.cells)
        attempts = [0]
        for (file, step), (next_file, next_step) in pairwise(zip(self.files, steps, strict=True)):
            falls_back = step is not None and next_step is not None and next_step < step
            attempts.append(attempts[-1] + falls_back if file == next_file else 0)
        return steps if max(attempts) > _MOST_RESUMES else list(zip(attempts, steps, strict=True))


def sharing(values: Sequence[Any], batches: Sequence[Hashable]) -> Groups:
    """The rollouts that share a value within a batch, if that is more than an accident."""
    found: dict[Any, list[int]] = defaultdict(list)
    for number, (value, batch) in enumerate(zip(values, batches, strict=False)):
        if value is not None:
            found[batch, value].append(number)
    repeats = len(found) <= 0.8 * sum(map(len, found.values()))
    return [group for group in found.values() if len(group) > 1] if repeats else []


def share_varying(values: Sequence[Any], groups: Groups) -> float:
    """The share of the groups within which the values differ."""
    varying = sum(any(values[n] != values[group[0]] for n in group) for group in groups)
    return varying / len(groups) if groups else 0


def all_items(column: Column) -> Path:
    """The path to a column's values in its innermost list, all at once."""
    level = column.levels[-1]
    rest = column.path[len(level) :]
    return (*level[:-1], Wild.ALL, *rest) if rest else level[:-1]


def spec_of(column: Column) -> Any:
    """How `fields` names a column."""
    if column.parts:
        return [{"path": part.path, "as": "sections"} for part in column.parts]
    if column.dealt_as:
        return {"path": column.path, "as": column.dealt_as}
    return {"path": column.path, "as": "tokens"} if column.is_tokens else column.path
