"""The texts of an exchange, once its prompt is chosen: system prompt, reasoning and turns."""

from __future__ import annotations

from typing import Any

from ...renderer.dashboard_lib.formats import templates
from ..names import (
    BY_MODEL,
    OUTPUT_ROLES,
    Role,
    vocabulary,
    words,
)
from .choices import Choice, Rows, all_items, spec_of
from .columns import Column
from .texts import Shape, observations

_REMARK = 600  # characters
_EXPLANATIONS = ("explanation", "rationale", "justification", "reason", "comment")
_VERDICTS = vocabulary("verdict score grade rating judgment judgement")


def content_fields(rows: Rows, prompt: Choice) -> tuple[str, dict[str, Any]]:
    """The format, and every field that holds text."""
    text, column = rows.text, rows.text.column
    fields = dict(prompt.fields)
    if system := _system_prompt(rows, prompt):
        fields["content_system"] = system.path
    if text.rejected:
        sides = {"content_chosen": column.path, "content_rejected": text.rejected.path}
        return "preference_pair", fields | sides
    if text.shape not in (Shape.COMPLETION, Shape.TURNS):
        name = "turn_text" if text.shape is Shape.NUMBERED_TURNS else "conversation_list"
        return name, fields | {"content": spec_of(column)}
    is_turns = text.shape is Shape.TURNS
    fields |= _turn_fields(rows) if is_turns else {"content_completion": spec_of(column)}
    if reasoning := _reasoning(rows, prompt):
        fields["content_reasoning"] = all_items(reasoning) if is_turns else reasoning.path
    if (
        list(fields) == ["content_completion"]
        and column.is_text
        and not (text.is_named or is_turns or column.parts)
    ):
        return "raw_text", {"content": spec_of(column)}
    return "prompt_completion", fields


def _system_prompt(rows: Rows, prompt: Choice) -> Column | None:
    given = rows.text.conversations + (prompt.column.conversations if prompt.column else [])
    has_one = any(message["role"] == "system" for messages in given for message in messages)
    is_templated = prompt.column and any(map(templates.find_template, prompt.column.texts[:3]))
    if has_one or is_templated or rows.text.shape is Shape.TEMPLATE:
        return None
    found = (c for c in rows.near if c.role is Role.SYSTEM and c is not prompt.column)
    worded = (c for c in found if c.mostly(dict, list) or any(map(_is_worded, c.texts)))
    return next((column for column in worded if _is_usual(rows, column)), None)


def _is_worded(text: str) -> bool:
    """Unlike `rag_k3`, which names the system under test."""
    return " " in text or not text.isascii()


def _is_usual(rows: Rows, column: Column) -> bool:
    return len(column.levels) < len(rows.text.levels) or len(column.values) > len(rows.cells) / 10


def _at_same_level(rows: Rows, role: Role) -> list[Column]:
    output = rows.text.column
    return [
        column
        for column in rows.columns.beside(output.levels)
        if column.role is role and column.is_text and column.values and column is not output
        if len(column.levels) == len(output.levels) and column not in rows.of_other_arms
    ]


def explanations(rows: Rows) -> list[Column]:
    """Prose that may explain the model's text, where that is only a label or a number."""
    output = rows.text.column
    if rows.text.shape is not Shape.COMPLETION or not (output.is_numeric or 0 < output.length < 12):
        return []
    named = (c for c in rows.near if c.words[-1:] and c.words[-1] in _EXPLANATIONS)
    # A comment that comes first is what the model was asked to rate.
    named = (c for c in named if c.words[-1] != "comment" or c.place > output.place)
    return [c for c in named if c.is_prose and c.varies and c.levels == rows.text.levels]


def _reasoning(rows: Rows, prompt: Choice) -> Column | None:
    """Reasoning that is stored apart. `model_reasoning` goes with `model_answer`."""
    output = rows.text.column
    found = _at_same_level(rows, Role.REASONING)
    # A bare label or number is explained by what the script stored right beside it.
    beside = [c for c in explanations(rows) if abs(c.place - output.place) == 1]
    found = [column for column in found + beside if column is not prompt.column]
    found = [c for c in found if not _is_the_datasets(rows, c) and not _is_a_graders(rows, c)]
    best = max(found, key=lambda column: bool(set(column.words) & set(output.words)), default=None)
    if best is None or output.conversations:
        return None
    if best.phrase == "rationale" and BY_MODEL & set(output.words) and best not in beside:
        return None  # beside `generated_answer`, this is the dataset's worked solution
    pairs = [(text, output.at(cell)) for cell, text in best.cells.items() if text][:5]
    return None if all(str(part).strip() in str(whole) for part, whole in pairs) else best


def _is_a_graders(rows: Rows, column: Column) -> bool:
    """Whether it explains a verdict that follows the reply, or another step's label."""
    output = rows.text.column
    is_a_remark = column.length < min(_REMARK, 2 * output.length)  # a chain of thought runs on
    if not (output.is_prose and is_a_remark) or column.phrase not in ("reasoning", "rationale"):
        return False
    if column.path[:-1] != output.path[:-1]:
        return any("classification" in words(name) for name in column.names[:-1])
    before = (c for c in rows.near if c.place == column.place - 1 > output.place)
    return any(c.phrase in _VERDICTS or "judge" in c.words for c in before)


def _is_the_datasets(rows: Rows, column: Column) -> bool:
    is_passed_along = "extra_info" in column.names  # verl's name for a dataset's other columns
    return is_passed_along or "dataset" in column.words or column.path in rows.columns.peers.fixed


def _turn_fields(rows: Rows) -> dict[str, Any]:
    """The model's turns, with what came before and after each."""
    output = rows.text.column
    fields: dict[str, Any] = {"content_completion": all_items(output)}
    asked = next(iter(_at_same_level(rows, Role.PROMPT)), None)
    seen = observations(rows.columns, output)
    seen = seen or next(iter(_at_same_level(rows, Role.OBSERVATION)), None)
    if seen and not asked and seen.levels == output.levels and seen.place < output.place:
        asked = seen  # within a turn's object, what is written first happened first
    if asked:
        fields["content_turn_prompts"] = all_items(asked)
    if seen and seen is not asked:
        fields["content_observations"] = all_items(seen)
    finals = (c for c in rows.near if c.role in OUTPUT_ROLES or c.phrase == "final_answer")
    last = next((column for column in finals if column.is_text and column.texts), None)
    if seen and last and last.texts[0] not in output.texts:
        fields["content_completion"] = [all_items(output), last.path]
    return fields
