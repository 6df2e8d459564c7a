"""A reply and its follow-ups in one flat record, such as `response` and `followup_response`."""

from __future__ import annotations

from typing import Any

from ..names import Role, vocabulary
from .columns import Column, Columns
from .texts import Shape, Text

_LATER_TURNS = vocabulary("followup follow challenge pushback")


def are_turns(arms: list[Text]) -> bool:
    """Whether texts that look like several models' answers are one conversation's."""
    are_flat = all(t.shape is Shape.COMPLETION and t.levels == arms[0].levels for t in arms)
    is_later = [bool(_LATER_TURNS.intersection(text.column.words)) for text in arms]
    return are_flat and not is_later[0] and any(is_later)


def turn_fields(columns: Columns, arms: list[Text]) -> dict[str, Any]:
    """The replies in order, each later one with the prompt that shares its word."""
    replies = [text.column for text in arms]
    prompts = [c for c in columns.beside(replies[0].levels) if c.is_text and c not in replies]
    asked = [_prompt_of(reply, replies[0], prompts) for reply in replies[1:]]
    return {
        "content_completion": [reply.path for reply in replies],
        "content_turn_prompts": ["$empty", *(c.path if c else "$empty" for c in asked)],
    }


def _prompt_of(reply: Column, first: Column, others: list[Column]) -> Column | None:
    own = set(reply.words) - set(first.words)
    roles = (Role.PROMPT, Role.UNKNOWN)
    return next((c for c in others if c.role in roles and c.is_prose and own <= {*c.words}), None)
