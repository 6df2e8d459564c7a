"""Enumerate whole readings: a text, a prompt, a score and a step, scored together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..families import Family
from ..names import Role
from .choices import Choice, Groups, Rows, share_varying, sharing
from .content_fields import content_fields
from .false_scores import false_score_evidence
from .labels import Labeller
from .prompts import prompt_choices
from .references import reference_of
from .scores import advantage_of, score_choices, sibling_evidence
from .steps import group_evidence, step_choices
from .texts import Shape
from .weights import Evidence, points

ROLES = ("text", "prompt", "score", "step")


@dataclass(eq=False)
class Candidate:
    """One whole reading of some records."""

    rows: Rows
    prompt: Choice
    score: Choice
    step: Choice
    evidence: dict[str, Evidence]  # by role
    points: float

    def choice(self, role: str) -> Choice:
        """The choice for a role other than the text."""
        return {"prompt": self.prompt, "score": self.score, "step": self.step}[role]

    def label(self, role: str) -> str:
        """What fills a role, as a sentence names it. Empty for nothing."""
        if role != "text":
            return self.choice(role).label
        return self.rows.text.label

    def fields(self) -> tuple[str, dict[str, Any]]:
        """The format, and the fields with their paths not yet spelled."""
        name, fields = content_fields(self.rows, self.prompt)
        fields |= self.score.fields | self.step.fields
        fields |= Labeller(self.rows, self.prompt, self.step).fields()
        reference = reference_of(self.rows) if self.rows.text.shape is not Shape.PAIR else None
        if reference and reference not in (self.prompt.column, self.score.column):
            fields["reference"] = reference.path
        if advantage := advantage_of(self.rows):
            fields["advantage"] = advantage.path
        return name, fields


def candidates_of(
    rows: Rows, family: Family, qualifier: frozenset[str] = frozenset()
) -> Iterator[Candidate]:
    """Every combination of the shortlisted choices, under one text candidate."""
    scores, steps = score_choices(rows, qualifier), step_choices(rows, family)
    prompts = prompt_choices(rows)
    for role, choices in ("prompt", prompts), ("score", scores):
        for choice in choices:
            choice.evidence["as_in_peers"] = choice.label in rows.columns.peers.agreed.get(role, ())
    for score in scores:
        score.evidence |= false_score_evidence(rows, prompts[0], score)
    batches = [rows.batches(step.values) for step in steps]
    for prompt in prompts:
        by_step = [sharing(prompt.values, own) for own in batches]
        # The same prompt at two steps says as much about the text as two samples at one step.
        siblings = by_step[0] or by_step[-1]
        rivals = [
            other for other in prompts if other.values and other.points > max(prompt.points - 2, 2)
        ]
        with_inputs = (other for other in prompts if other.evidence.get("prompt_parts"))
        if any(share_varying(other.values, siblings) > 0.5 for other in with_inputs):
            siblings = []  # they share only the instruction, and each has its own input
        text = rows.text.evidence | _text_among_siblings(rows, prompt, siblings, rivals)
        for score, scored in zip(scores, sibling_evidence(rows, scores, siblings), strict=True):
            for step, own in zip(steps, by_step, strict=True):
                if score.column is None or score.column is not step.column:
                    stepped = step.evidence | group_evidence(step, prompt.values, own)
                    evidence = dict(
                        zip(ROLES, (text, prompt.evidence, scored, stepped), strict=True)
                    )
                    total = sum(map(points, evidence.values()))
                    yield Candidate(rows, prompt, score, step, evidence, total)


def _text_among_siblings(
    rows: Rows, prompt: Choice, siblings: Groups, likely_prompts: list[Choice]
) -> Evidence:
    """The model's text varies among siblings. A prompt and a reference do not."""
    text, column = rows.text, prompt.column
    if not siblings or text.shape is Shape.TURNS:
        return {}
    given = (choice.column for choice in (prompt, *likely_prompts) if choice.column)
    if any(len(own.levels) < len(text.levels) for own in given):
        return {}  # any list varies within itself
    # A category or a shared instruction makes no siblings.
    is_named = prompt.evidence.get("prompt_named", 0) > 0.5 or prompt.evidence.get(
        "prompt_messages"
    )
    is_label = column and not is_named and (column.length < 30 or not column.varies)
    if is_label or any(share_varying(other.values, siblings) > 0.5 for other in likely_prompts):
        return {}
    if share_varying(rows.values(text.column), siblings) > 0.2:
        return {"siblings_differ": 1}
    commentary = {Role.JUDGEMENT}
    if text.evidence.get("text_markers"):  # siblings that reason apart may reach one final answer
        commentary.add(Role.REASONING)
    others = (c for c in rows.near if c.is_prose and c.is_text and c.role not in commentary)
    return {"siblings_same": any(share_varying(rows.values(c), siblings) > 0.5 for c in others)}
