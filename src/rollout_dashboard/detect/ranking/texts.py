"""Where a rollout's text may be: a column, and the shape to read it in."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from ...renderer.dashboard_lib.core.fieldpath import Path, Wild
from ...renderer.dashboard_lib.core.rollout import Message
from ...renderer.dashboard_lib.formats import templates
from ..names import (
    OUTPUT_ROLES,
    Role,
    vocabulary,
)
from .columns import Cell, Column, Columns
from .weights import Evidence

REWRITTEN = vocabulary(
    "rewritten rewrite revised refined edited corrected improved paraphrased rephrased simplified"
    " translated transferred fixed repaired"
)
OUTCOMES = vocabulary("reward total_reward final_reward score success correct is_correct")
_RESULTS = vocabulary("observation obs stdout")
_OBSERVATION_TEXTS = {(a, b) for a in ("observation", "obs") for b in ("text", "str", "content")}


class Shape(Enum):
    COMPLETION = auto()  # text, an object or the model's messages; the prompt is elsewhere
    TURNS = auto()  # a list of completions that make one rollout
    MESSAGES = auto()
    TEMPLATE = auto()  # a conversation flattened into one string
    NUMBERED_TURNS = auto()
    PAIR = auto()
    EVENTS = auto()  # spread over records


@dataclass(eq=False)
class Text:
    """One candidate for where a rollout's text is."""

    shape: Shape
    column: Column
    evidence: Evidence = field(default_factory=dict)
    rejected: Column | None = None  # the other side of a pair
    holders: list[Column] = field(default_factory=list)  # columns that contain this one's text
    original: Column | None = None  # `essay`, if this is `revised_essay`
    odds: float | None = None  # what the fitted text model says, as log-odds

    @property
    def label(self) -> str:
        """As a sentence names it."""
        return repr(self.column.dotted) + " as one rollout's turns" * (self.shape is Shape.TURNS)

    @property
    def levels(self) -> tuple[Path, ...]:
        """There is one rollout for each item of these lists."""
        return self.column.levels[:-1] if self.shape is Shape.TURNS else self.column.levels

    @cached_property
    def cells(self) -> list[Cell]:
        """One for each sampled rollout."""
        return list(dict.fromkeys(cell[: 1 + len(self.levels)] for cell in self.column.cells))

    @cached_property
    def conversations(self) -> list[list[Message]]:
        """The first few values as messages, however they are stored."""
        if self.shape in (Shape.TEMPLATE, Shape.PAIR) and not self.column.conversations:
            return list(filter(None, map(transcript_of, self.column.texts[:6])))
        return self.column.conversations

    @property
    def has_own_prompt(self) -> bool:
        roles = {message["role"] for messages in self.conversations for message in messages}
        return "user" in roles or self.shape is Shape.NUMBERED_TURNS

    @property
    def is_named(self) -> bool:
        """Whether its name or its structure says that a model wrote it."""
        if self.shape not in (Shape.COMPLETION, Shape.TURNS):
            return True
        return self.column.role in OUTPUT_ROLES or bool(self.column.conversations)


def transcript_of(text: str) -> list[Message]:
    """The messages of a flattened conversation in which both sides speak; else none."""
    template = templates.find_template(text)
    messages = template(text, "system") if template else []
    has_reply = any(m["role"] == "assistant" and m["content"].strip() for m in messages)
    return messages if has_reply and any(m["role"] == "user" for m in messages) else []


def observations(columns: Columns, output: Column) -> Column | None:
    """What the environment said at each turn: in the same items, or in a parallel list."""
    for column in columns.observations:
        is_feedback = column.phrase == "feedback" and output.phrase == "action"
        is_own_text = column.words in _OBSERVATION_TEXTS
        if column.role is not Role.OBSERVATION and not (is_feedback or is_own_text):
            continue
        is_beside = column.phrase == "observation" and column.path[:-1] == output.path[:-1]
        is_shown = column.is_text or (column.mostly(dict) and (output.mostly(dict) or is_beside))
        is_per_turn = column.levels[:-1] == output.levels[:-1]
        is_parallel = isinstance(column.path[-1], Wild)
        is_named = column.words[-1] in _RESULTS or is_feedback or is_own_text
        if is_shown and is_per_turn and (is_parallel or is_named) and column is not output:
            return column
    return None
