"""Numbers that are named like a score, but belong to the prompt or are the model's answer."""

from __future__ import annotations

import re
from itertools import pairwise
from operator import attrgetter

from ..names import Role, role_of
from .choices import Choice, Rows, share_varying, sharing
from .score_names import name_sureness
from .weights import Evidence

_RATING_LABEL = r"(?:^|</think>\s*|(?i:rating|score|answer)\W{1,6})"
_SAYS_TRUE_OR_FALSE = re.compile(r"(?is).{0,40}?(?<![a-z])(?:true|false|yes|no(?! ))(?![a-z])")
_END = 300  # characters; a reply that reasons first gives its rating last


def false_score_evidence(rows: Rows, prompt: Choice, score: Choice) -> Evidence:
    """`prompt` is the likeliest. Each amount grows with the name's, so that it cancels that."""
    if not score.column:
        return {}
    amount = score.evidence.get("score_named", 0)
    is_the_prompts = _precedes_the_reply(rows, prompt, score) or _is_its_worth(prompt, score)
    is_the_prompts = is_the_prompts and not _may_be_a_grade(rows, prompt, score)
    is_the_prompts = is_the_prompts or _is_the_true_answer(rows, score)
    return {
        "score_of_prompt": amount * is_the_prompts,
        "score_stated": amount * _is_stated(rows, score),
    }


def _is_the_true_answer(rows: Rows, score: Choice) -> bool:
    """Where replies say true or false, a `label` is what they should say, not whether they did."""
    if not score.column or score.column.phrase != "label":
        return False
    texts = rows.text.column.texts
    return sum(bool(_SAYS_TRUE_OR_FALSE.match(text)) for text in texts) * 2 > len(texts)


def _may_be_a_grade(rows: Rows, prompt: Choice, score: Choice) -> bool:
    """Its place says nothing if the keys are sorted, or if it varies among one prompt's replies."""
    fields = sorted(
        (c for c in [*rows.near, rows.text.column] if len(c.names) == 1), key=attrgetter("place")
    )
    names = [column.name for column in fields]
    siblings = sharing(prompt.values, rows.batches(()))
    is_sorted = len(names) > 2 and names == sorted(names)
    return is_sorted or share_varying(score.values, siblings) > 0.2


def _precedes_the_reply(rows: Rows, prompt: Choice, score: Choice) -> bool:
    """Whether a guessed score, such as `severity_score`, lies between the prompt and the reply."""
    column = score.column
    if not column or not prompt.column or name_sureness(column) > 0.66:
        return False
    is_a_judges = any(role_of(word) is Role.JUDGEMENT for word in column.words)
    if "score" not in column.words or "reward" in column.words or is_a_judges:
        return False  # the name is a metric's, a reward's or a judge's
    is_between = prompt.column.place < column.place < rows.text.column.place
    return is_between and not set(score.values) <= {0, 1, None}  # a table may put its verdict first


def _is_its_worth(prompt: Choice, score: Choice) -> bool:
    """A grade is written after the reply. Marks come with the question, alike for a section."""
    column = score.column
    if not column or not prompt.column or column.phrase != "score":
        return False
    comes_first = column.place < prompt.column.place and column.levels == prompt.column.levels
    is_in_sections = sum(a != b for a, b in pairwise(score.values)) < len(score.values) / 3
    return comes_first and is_in_sections and all(value and value >= 1 for value in score.values)


def _is_stated(rows: Rows, score: Choice) -> bool:
    """Whether the texts give the score, as answers to a survey do their `rating`."""
    if set(score.values) <= {0, 1, None} or len(set(score.values)) < 2:
        return False
    pairs = zip(rows.values(rows.text.column), score.values, strict=False)
    stated = [_states(str(text).strip(), number) for text, number in pairs if number]
    return sum(stated) > 0.8 * len(stated) > 4


def _states(text: str, number: float) -> bool:
    if f"{number:g}".rpartition(".")[2] not in text:
        return False  # compiling a pattern for each of many rewards is slow
    pattern = re.compile(rf"{_RATING_LABEL}{number:g}(?!\d)")
    return bool(pattern.search(text, 0, _END) or pattern.search(text, max(1, len(text) - _END)))
