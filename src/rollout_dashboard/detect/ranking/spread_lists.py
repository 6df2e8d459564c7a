"""Prompts and rewards whose lists are not laid out as the samples are.

A GRPO batch may list two prompts and then eight completions, or nest its rewards by group.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.formats.fields import spread_over
from ..names import Role
from .columns import Cell, Column, Columns
from .texts import Shape, Text


def spread_columns(columns: Columns, text: Text, near: list[Column]) -> Iterator[Column]:
    """Such lists as columns with a value for each sample, where no aligned column has the role."""
    if text.shape is not Shape.COMPLETION or not text.levels or not _is_plain_list(text.column):
        return
    has_prompt = any(c.role is Role.PROMPT and c.is_prose for c in near)
    has_score = any(_is_score(column) for column in near)
    for column in columns.all:
        if column in (*near, text.column) or not column.levels or not _is_plain_list(column):
            continue
        is_prompt = not has_prompt and column.role is Role.PROMPT and column.is_prose
        if is_prompt and _is_asked_in_each_list(columns, text, column):
            cells = {cell: column.cells.get((cell[0], cell[-1])) for cell in text.cells}
            yield _dealt_column(column, text, cells, "parallel")
        elif is_prompt or (not has_score and _is_score(column)):
            cells = _dealt(columns.records, text, column, one_each=not is_prompt)
            if cells and not (is_prompt and _are_taken_in_turn(text, cells)):
                yield _dealt_column(column, text, cells, "spread")


def _dealt_column(column: Column, text: Text, cells: dict[Cell, Any], dealt_as: str) -> Column:
    own = Column(column.path, column.file_name, cells, column.place, dealt_as=dealt_as)
    own.role, own.levels = column.role, text.levels
    return own


def is_asked_at_each_step(columns: Columns, text: Text, column: Column) -> bool:
    """Five prompts beside five checkpoints only seem to be a prompt for each checkpoint."""
    if column.role is not Role.PROMPT or not column.levels or column.levels[0] in text.levels:
        return False
    steps = (c for c in columns.beside(text.levels[:-1]) if "step" in c.words and c.varies)
    return _is_asked_in_each_list(columns, text, column) and any(steps)


def _is_asked_in_each_list(columns: Columns, text: Text, prompts: Column) -> bool:
    """Whether the prompts are listed once, and each checkpoint's list has a reply to each."""
    if len(prompts.levels) != 1 or len(text.levels) < 2:
        return False
    asked, answered = columns.sizes(prompts.levels[0]), columns.sizes(text.levels[-1])
    return all(size == asked.get(cell[:1]) and size > 1 for cell, size in answered.items())


def _is_plain_list(column: Column) -> bool:
    return all(level[-1] is Wild.ITEMS for level in column.levels) and column.path[-1:] == (
        Wild.ITEMS,
    )


def _is_score(column: Column) -> bool:
    return column.phrase in ("reward", "score") and column.is_numeric


def _dealt(records: list[Any], text: Text, column: Column, *, one_each: bool) -> dict[Cell, Any]:
    """Empty unless the list divides every record's samples. A group's mean is no sample's score."""
    found: dict[Cell, Any] = {}
    for number in dict.fromkeys(cell[0] for cell in text.cells):
        record = records[number]
        samples = list(fieldpath.bindings(record, text.column.path))
        dealt = spread_over(record, column.path, samples)
        if not dealt or (
            one_each and len(list(fieldpath.bindings(record, column.path))) != len(samples)
        ):
            return {}
        found |= {(number, *sample): value for sample, value in dealt.items()}
    return {cell: found.get(cell) for cell in text.cells}


def _are_taken_in_turn(text: Text, prompts: dict[Cell, Any]) -> bool:
    """Whether many answers share more words with another of their record's prompts."""
    by_record: dict[int, dict[str, set[str]]] = {}
    for cell, prompt in prompts.items():
        by_record.setdefault(cell[0], {})[str(prompt)] = set(str(prompt).lower().split())
    votes = 0
    for cell, prompt in prompts.items():
        said = set(str(text.column.cells.get(cell)).lower().split())
        shared = {
            other: len(said & own) / len(own or " ") for other, own in by_record[cell[0]].items()
        }
        votes += shared[str(prompt)] < max(shared.values())
    return votes > 0.4 * len(prompts)
