"""Whole groups of siblings as rows of values, for figures that compare within a group."""

from __future__ import annotations

import itertools
import random
from collections.abc import Sequence
from typing import Any

from ...index.selection import Selection

Group = list[tuple[Any, ...]]  # each row is a rowid, a score, and the columns that were asked for
_MOST_ROLLOUTS = 16_000


def scored_groups(chosen: Selection, names: Sequence[str]) -> tuple[list[Group], bool]:
    """The groups with two scores or more, in the order of steps, and whether they are a sample."""
    scored = chosen.filtered("-score:none -group:none")
    share = _MOST_ROLLOUTS / max(1, scored.count())
    members: dict[tuple[Any, ...], list[int]] = {}
    before, is_drawn = None, True
    for rowid, *labels in scored.values(["rowid", "step", "source", "group", "task"]):
        if share < 1 and labels != before:  # seeded by its labels, a group is drawn whole
            before, is_drawn = labels, random.Random(repr(labels)).random() < share
        if is_drawn:
            members.setdefault(tuple(labels), []).append(rowid)
    ordered = sorted(members, key=lambda labels: labels[0] or 0)
    columns = ["rowid", "score", *names]
    groups = [members[labels] for labels in ordered if len(members[labels]) > 1]
    rows = scored.values_of(itertools.chain.from_iterable(groups), columns)
    return [list(itertools.islice(rows, len(rowids))) for rowids in groups], share < 1


def numbers_at(group: Group, place: int) -> list[tuple[float, float]]:
    """Each sibling's score and its value in one column, where that is a number."""
    return [(row[1], row[place]) for row in group if isinstance(row[place], (int, float))]
