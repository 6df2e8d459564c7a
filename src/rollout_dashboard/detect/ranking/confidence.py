"""How sure a reading is: by how far it beats the best reading that would show something else."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, pairwise

from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.core.values import to_score
from ..names import Role, role_of
from .candidates import ROLES, Candidate
from .choices import Choice
from .columns import Column, names_in
from .content_fields import explanations
from .prompts import graded_answer
from .score_names import name_sureness
from .scores import holds_scores, is_request_status
from .steps import TRAINING_STEP, restarting_step
from .text_comparisons import paired_values
from .texts import Shape

_NOUNS = {
    "text": "the model's text",
    "prompt": "the prompt",
    "score": "the score",
    "step": TRAINING_STEP,
}
_SHOWS_A_SCORE = ("score_named", "score_advantage", "score_reference", "score_is_match")
_NO_VALUE = ("", "nan", "none", "null", "n/a", "na", "-")
_FARTHEST_ALTERNATIVE = 9  # points behind the best


def runners_up(best: Candidate, ranked: list[Candidate]) -> Iterator[tuple[str, Candidate]]:
    """For each role, the best candidates that fill it otherwise, in order within the role."""
    for role in ROLES:
        seen = {best.label(role)}
        for other in ranked:
            if best.points - other.points > _FARTHEST_ALTERNATIVE:
                break
            if (role == "text" or other.rows is best.rows) and other.label(role) not in seen:
                seen.add(other.label(role))
                yield role, other


def chance_right(role: str, best: Candidate, other: Candidate) -> float:
    """The chance that `best` is right and `other` wrong. 1 if they show much the same."""
    if role == "text":
        ours, theirs = best.rows.text, other.rows.text
        is_same = best.rows.column_equals(theirs.column) and ours.shape is theirs.shape
        if is_same or ours.column in theirs.holders:
            return 1
    elif _is_equivalent(role, best.choice(role), other.choice(role)):
        return 1
    return 1 / (1 + math.exp(other.points - best.points))


def doubt(role: str, best: Candidate, other: Candidate) -> str:
    """A sentence that says what else a role may be."""
    noun, ours, theirs = _NOUNS[role], best.label(role), other.label(role)
    if not ours:
        return f"Nothing was taken as {noun}, but it may be {theirs}."
    if not theirs:
        return f"Took {ours} as {noun}, but it may be something else."
    return f"Took {ours} as {noun}, but it may be {theirs}."


def unmatched(best: Candidate, ranked: list[Candidate]) -> Iterator[str]:
    """Doubts about prompts, reasoning and rewards that are in the records, but hard to place."""
    rows = best.rows
    apart = [c for c in rows.columns.all if c.levels and c not in rows.near and len(c.values) > 1]
    is_unasked = len(set(best.prompt.values)) < min(2, len(rows.cells))  # or one for them all
    if is_unasked and not rows.text.has_own_prompt and rows.text.shape is Shape.COMPLETION:
        prompts = (c for c in apart if c.phrase in ("prompt", "question") and c.is_prose)
        if prompt := next(prompts, None):
            yield f"The prompts in {prompt.dotted!r} could not be matched to the answers."
    yield from _text_doubts(best)
    yield from _passed_over(best)
    yield from islice(_false_scores(best, ranked), 1)
    if best.score.fields and not any(map(best.evidence["score"].get, _SHOWS_A_SCORE)):
        yield f"Took {best.score.label} as the score by its values alone."
    if comments := _unscored_comments(best):
        yield f"{comments.dotted!r} reads like a judge's text, which is in no message or score."
    if _starts_over(best):
        yield f"{best.step.label} keeps starting again, so it may count repeats or turns."
    for column in explanations(rows)[:1]:
        yield f"{column.dotted!r} may be the model's reasoning, or else the dataset's."
    if words := _unscored_words(best):
        yield f"{best.score.label} also holds {words[0][:30]!r}, which gives no score."
    if not best.score.fields and rows.text.shape is not Shape.PAIR:
        scores = (c for c in apart if c.phrase in ("reward", "score") and c.is_numeric)
        if score := next(scores, None):
            yield f"The values in {score.dotted!r} could not be matched to the answers."
        usual = (c for c in rows.near if c.mostly(bool) or len(c.values) * 5 >= len(rows.cells))
        flags = (c for c in usual if _may_be_a_verdict(c) and not is_request_status(rows, c))
        if flag := next((c for c in flags if c.place > rows.text.column.place), None):
            yield f"Nothing was taken as the score, but it may be {flag.dotted!r}."
        named = (c for c in rows.near if c.phrase in ("reward", "score") and c.texts)
        if score := next((c for c in named if not holds_scores(c)), None):
            yield f"{score.dotted!r} holds values such as {score.texts[0][:30]!r}, not numbers."


def _unscored_comments(best: Candidate) -> Column | None:
    """Where the verdict is only in a judge's prose, the judge may be the model under test."""
    text = best.rows.text.column
    if best.score.fields or not best.rows.of_other_arms:
        return None
    judged = (c for c in best.rows.columns.all if Role.JUDGEMENT in map(role_of, c.names))
    return next((c for c in judged if c.is_prose and c.length > 200 and c is not text), None)


def _unscored_words(best: Candidate) -> list[str]:
    """Verdicts that are not understood, if they are enough to move the mean."""
    texts = best.score.column.texts if best.score.column else []
    words = [t for t in texts if to_score(t) is None and t.strip().lower() not in _NO_VALUE]
    return words if len(words) > max(1, len(texts) / 20) else []


def _passed_over(best: Candidate) -> Iterator[str]:
    """Columns whose names say step or score, and whose values were held against them."""
    rows = best.rows
    if not best.step.fields and (step := restarting_step(rows)):
        yield f"{step.dotted!r} keeps starting again, so it was not taken as the training step."
    fixed = (c for c in rows.near if c.path in rows.columns.peers.fixed and holds_scores(c))
    if not best.score.fields and (score := next((c for c in fixed if name_sureness(c) > 0), None)):
        yield f"{score.dotted!r} is the same in another file, so it was not taken as the score."


def _false_scores(best: Candidate, ranked: list[Candidate]) -> Iterator[str]:
    others = (other.score for other in ranked if other.rows is best.rows)
    for score in others if not best.score.fields else ():
        if score.evidence.get("score_of_prompt"):
            yield f"{score.label} seems to belong to the prompt, so it was not taken as the score."
        elif score.evidence.get("score_stated"):
            yield f"{score.label} is what the reply says, so it was not taken as the score."


def _text_doubts(best: Candidate) -> Iterator[str]:
    rows = best.rows
    if answer := graded_answer(rows):
        yield f"{best.label('text')} reads like a judge's rating of {answer.dotted!r}."
    if best.evidence["text"].get("turns_uneven") and not best.evidence["text"]["turns_named"]:
        yield f"Took every text in {rows.text.column.dotted!r} as the model's, but none has a role."
    if other := next((column for column in rows.near if _is_another_reply(best, column)), None):
        yield f"Took {best.label('text')} as the model's text, and not {other.dotted!r}."
    if not rows.text.is_named and _is_deep_in_lists(best):
        yield f"Took each {rows.text.column.dotted!r} as a rollout, but it may be a part of one."
    if _is_in_uneven_lists(best):
        yield "Took each item as a rollout, but lists of so many lengths may each be one reply."
    if unused := _unused_prose(best):
        ours = best.label("text")
        yield f"Took {ours} as the model's text, but {unused.dotted!r} has more prose."


def _is_another_reply(best: Candidate, column: Column) -> bool:
    """Named as one, as long as the text, in no field, and no form of the text."""
    text = best.rows.text
    if column.role is not Role.RESPONSE or text.shape is not Shape.COMPLETION or not column.varies:
        return False
    if column.length < max(80, text.column.length / 2) or repr(column.path) in repr(best.fields()):
        return False
    pairs = [(ours, str(theirs).strip()) for ours, theirs in paired_values(text.column, column)]
    alike = sum(a[:60] in b or a[-60:] in b or b[:60] in a or b[-60:] in a for a, b in pairs)
    return alike < len(pairs) / 4


def _is_deep_in_lists(best: Candidate) -> bool:
    """In a list within a list, with no prompt's name to say where a rollout begins."""
    lists = sum(level[-1] is Wild.ITEMS for level in best.rows.text.levels)
    return lists > 1 and not best.prompt.evidence.get("prompt_named")


def _is_in_uneven_lists(best: Candidate) -> bool:
    """Each prompt gets as many samples, and only the file's name says that these are samples."""
    column = best.rows.text.column
    is_an_item = best.rows.text.shape is Shape.COMPLETION and column.path[-1:] == (Wild.ITEMS,)
    if not is_an_item or names_in(column.path) or best.score.fields:
        return False
    return len(set(best.rows.columns.sizes(column.levels[-1]).values())) > 3


def _unused_prose(best: Candidate) -> Column | None:
    """Far longer prose that varies and that no field shows, where no name settles the choice."""
    rows, output = best.rows, best.rows.text.column
    if rows.text.is_named or rows.text.shape is not Shape.COMPLETION:
        return None
    shown = repr(best.fields()[1])
    for column in rows.columns.all:
        is_longer = column.is_text and column.is_prose and column.length > 3 * output.length
        is_longer = is_longer and len(set(column.texts)) > max(3, len(column.texts) / 2)
        if is_longer and column not in rows.of_other_arms and repr(column.path) not in shown:
            pairs = paired_values(output, column) if column.levels == output.levels else []
            is_at_the_end = sum(own in str(other)[-400:] for own, other in pairs) > len(pairs) / 2
            if is_at_the_end or column.role in (Role.UNKNOWN, Role.GENERIC, Role.AMBIGUOUS):
                return column
    return None


def _starts_over(best: Candidate) -> bool:
    """Whether an `iteration` or a `round` goes back to its first value again and again."""
    if not best.step.column or "step" in best.step.column.words or best.rows.is_rewarded:
        return False
    steps = list(zip(best.rows.files, best.step.values, strict=True))
    return sum(a[0] == b[0] and a[1] != b[1] == steps[0][1] for a, b in pairwise(steps)) > 1


def _may_be_a_verdict(column: Column) -> bool:
    """True and false, or numbers from 0 to 1, under a name that does not explain them."""
    if not (column.mostly(bool) or column.is_numeric) or name_sureness(column) < 0:
        return False
    numbers = {to_score(value) for value in column.values} - {None}
    return len(numbers) > 1 and all(0 <= (number or 0) <= 1 for number in numbers)


def alternative_label(role: str, other: Candidate) -> str:
    """What choosing an alternative means."""
    noun = _NOUNS[role]
    if label := other.label(role):
        return f"{noun.capitalize()} is {label}"
    return f"There is no {noun.removeprefix('the ')}"


def _is_equivalent(role: str, ours: Choice, theirs: Choice) -> bool:
    if not ours.fields or not theirs.fields or not ours.values or not theirs.values:
        return False
    pairs = list(zip(ours.values, theirs.values, strict=True))
    if role == "prompt":  # a question, and the prompt that was made from it
        texts = [(str(a).strip()[:60], str(a), str(b).strip()[:60], str(b)) for a, b in pairs[:8]]
        return all(start in b or other in a for start, a, other, b in texts)
    return all(a == b or b is None for a, b in pairs)
