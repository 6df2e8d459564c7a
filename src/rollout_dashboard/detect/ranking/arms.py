"""The arms of a comparison in one file: several models' or settings' answers, a source each."""

from __future__ import annotations

from itertools import islice

from ..names import (
    ARM_WORDS,
    BY_MODEL,
    OUTPUT_ROLES,
    Role,
    head_roles,
    mentions_a_model,
    names_an_arm,
    vocabulary,
)
from .candidates import Candidate
from .choices import Rows
from .columns import Column
from .score_names import name_sureness
from .scores import holds_scores
from .text_comparisons import open_alike
from .texts import REWRITTEN, Shape, Text
from .twin_columns import have_like_companions
from .weights import points

_MOST_ARMS, _MOST_NAMED_ARMS = 8, 100
_ARM_NAMES = ARM_WORDS | {"a", "b", "without"}
_VERSIONS_OF_ONE_TEXT = vocabulary(
    "raw full clean cleaned text str decoded with without formatted processed postprocessed only"
    " norm translated lemma pos tokenized"
)
_METHODS = vocabulary("cot direct rag shot")
_ANSWERS = {*OUTPUT_ROLES, Role.AMBIGUOUS}
_WHOLE_ANSWERS = (Role.RESPONSE, Role.PREDICTION)
_MARKUP = vocabulary("token tag special prompt input think thinking")


def arms_of(best: Candidate, texts: list[Text]) -> list[Text]:
    """The best reading's text and its peers, such as `response_a` and `response_b`."""
    ours = best.rows.text
    arms = [text for text in texts if text is ours or _is_peer(best, text)]
    if paired := [arm for arm in arms if arm is not ours and _are_companions(best, arm)]:
        arms = [arm for arm in arms if arm is ours or arm in paired or arm.is_named]
    most = _MOST_NAMED_ARMS if all(arm.is_named for arm in arms) else _MOST_ARMS
    is_several = len(arms) <= most and ours.shape is not Shape.PAIR

    def order(arm: Text) -> tuple[bool, int]:
        """Keys go by a source's place among its file's, so the surest arms keep the first ones."""
        is_less_sure = arm.column.is_among_models or arm.column.role is not ours.column.role
        return is_less_sure, arm.column.place

    return sorted(arms, key=order) if is_several else [ours]


def restrict(rows: Rows, arms: list[Text]) -> frozenset[str]:
    """Hide the other arms' columns from one arm's rows. Returns the words that name the arm."""
    others = [arm.column for arm in arms if arm is not rows.text]
    are_approaches = all(_are_graded_approaches(rows, rows.text.column, c) for c in others)
    named = [
        frozenset(column.words[:1]) if are_approaches else column.path_words
        for column in (rows.text.column, *others)
    ]
    own = named[0] - frozenset.intersection(*named)
    their_words = frozenset[str]().union(*named[1:]) - named[0]
    their_lists = {level for c in others for level in c.levels} - set(rows.text.column.levels)

    def is_theirs(column: Column) -> bool:
        is_named_for_them = their_words & column.path_words and not (
            own and own <= column.path_words
        )
        return column in others or bool(is_named_for_them or their_lists & set(column.levels))

    rows.of_other_arms = list(filter(is_theirs, rows.columns.all))
    rows.near = [column for column in rows.near if not is_theirs(column)]
    return own


def are_plainly_arms(arms: list[Text]) -> bool:
    """Whether the structure or the names say so. `attacker_reply` may be another party's."""
    shared = frozenset.intersection(*(arm.column.path_words for arm in arms))
    is_same_field = len({arm.column.name for arm in arms}) == 1
    are_models = all(arm.column.is_named_for_a_model for arm in arms)
    return (
        is_same_field
        or are_models
        or any(_ARM_NAMES & (arm.column.path_words - shared) for arm in arms)
    )


def _has_own_score(rows: Rows, text: Column) -> bool:
    beside = (column for column in rows.columns.all if column.path[:-1] == text.path[:-1])
    return any(name_sureness(column) > 0 and holds_scores(column) for column in beside)


def _field_names(rows: Rows, text: Column) -> set[str]:
    """Of the object that holds a text."""
    return {column.name for column in rows.columns.all if column.path[:-1] == text.path[:-1]}


def _names_a_score(rows: Rows, text: Column) -> bool:
    """Whether `mistral` has a `mistral_score` beside it."""
    own = frozenset(text.words)
    named = (column for column in rows.near if own < set(column.words))
    return any(name_sureness(column, own) > 0.66 and holds_scores(column) for column in named)


def _extends(whole: Column, part: Column) -> bool:
    """Whether one text is the other with something added, such as a prefill."""
    pairs = [(whole.cells.get(cell), text) for cell, text in islice(part.cells.items(), 16)]
    inside = sum(type(a) is type(b) is str and len(b) > 40 and b.strip() in a for a, b in pairs)
    return inside > 0.9 * len(pairs)


def _is_peer(best: Candidate, text: Text) -> bool:
    ours = best.rows.text
    output, column = ours.column, text.column
    if ours.evidence.get("text_as_in_peers") and text.evidence.get("text_as_in_peers"):
        return True
    is_graded = _are_graded_approaches(best.rows, output, column)
    if text.shape is ours.shape and (is_graded or _are_graded_alike(best.rows, output, column)):
        return True
    if text.shape is ours.shape and _are_named_for_two_models(best.rows, output, column):
        return not text.evidence.get("text_fixed")
    is_unlike = text.shape is not ours.shape or column.role is not output.role
    if not is_unlike and _is_a_shared_baseline(ours, text):
        return True
    if is_unlike or text.evidence.get("text_fixed"):
        return False
    if _are_companions(best, text):
        return True
    are_models = all(
        c.is_among_models or (c.is_named_for_a_model and len(c.path) == 1) for c in (column, output)
    )
    if are_models and min(column.length, output.length) < 40:
        return True  # short answers may well agree, or hold each other
    if output.is_numeric != column.is_numeric and not are_models:
        return False  # a reply, and the number that was parsed from it
    by_name = {"text_less_likely": 0}  # a weak model's replies are less like a model's
    lead = points(ours.evidence | by_name | {"text_as_in_peers": 0}) - points(
        text.evidence | by_name
    )
    if _is_in_another_list(best.rows, column):
        return True
    if len(column.path) != len(output.path) or abs(lead) > 3:
        return False
    if sum(a != b for a, b in zip(column.path, output.path, strict=True)) != 1:
        return False
    if column.name == output.name:
        return _is_the_same_field_of_another_arm(best.rows, column)
    return _is_a_field_for_another_arm(best, text)


def _is_a_shared_baseline(ours: Text, text: Text) -> bool:
    """Each run's file may repeat the `base` model's replies. They are still no dataset's."""
    is_a_reply = text.column.role is Role.RESPONSE and text.column.name == ours.column.name
    own = text.column.path_words - ours.column.path_words
    return is_a_reply and bool(text.evidence.get("text_fixed") and own & {"base", "baseline"})


def _are_companions(best: Candidate, text: Text) -> bool:
    """Whether two unnamed texts each have the same fields of their own, as a score or a cost."""
    output, column = best.rows.text.column, text.column
    if text.shape is not Shape.COMPLETION or not column.role is output.role is Role.UNKNOWN:
        return False
    differing = set(column.words) ^ set(output.words)
    is_a_version = (_VERSIONS_OF_ONE_TEXT | REWRITTEN | {"original", "orig"}) & differing
    is_apart = not (_extends(column, output) or _extends(output, column))
    are_replies = column.is_prose and output.is_prose and is_apart and not is_a_version
    return are_replies and have_like_companions(best.rows.columns.all, output, column)


def _are_named_for_two_models(rows: Rows, first: Column, second: Column) -> bool:
    """`GPT_Answer` and `Gemini_Answer`, however much better one of them writes."""
    shared = set(first.words) & set(second.words)
    own = ["_".join(word for word in c.words if word not in shared) for c in (first, second)]
    are_answers = all(c.role in _WHOLE_ANSWERS and c.is_prose for c in (first, second))
    is_beside = first.path[:-1] == second.path[:-1] and not rows.column_equals(second)
    is_headed = bool(head_roles("_".join(shared)) & _ANSWERS)
    return are_answers and is_beside and is_headed and all(map(mentions_a_model, own))


def _are_graded_approaches(rows: Rows, first: Column, second: Column) -> bool:
    """`direct_answer` and `python_code`, beside `direct_correct` and `python_correct`."""
    if first.path[:-1] != second.path[:-1] or first.words[:1] == second.words[:1]:
        return False
    return all(_is_an_approach(rows, column) for column in (first, second))


def _are_graded_alike(rows: Rows, first: Column, second: Column) -> bool:
    """`answer_gpt4` and `answer_bing`, beside `judge_gpt4` and `judge_bing`."""
    shared = set(first.words) & set(second.words)
    if first.path[:-1] != second.path[:-1] or not head_roles("_".join(shared)) & _ANSWERS:
        return False
    beside = [c for c in rows.columns.all if c.path[:-1] == first.path[:-1] and c.mostly(bool)]

    def verdicts(text: Column) -> set[frozenset[str]]:
        own = frozenset(text.words) - shared
        return {frozenset(c.words) - own for c in beside if own and own < set(c.words)}

    return bool(verdicts(first) & verdicts(second))


def _is_an_approach(rows: Rows, text: Column) -> bool:
    """Whether a verdict begins with the text's first word, and no longer answer does."""
    beside = (c for c in rows.columns.all if c.path[:-1] == text.path[:-1] and len(c.words) > 1)
    own = [column for column in beside if column.words[:1] == text.words[:1]]
    answers = [c for c in own if c.role in _ANSWERS and c.is_text]
    is_graded = any(c.words[-1] == "correct" and holds_scores(c) for c in own)
    return is_graded and text is max(answers, key=lambda column: column.length, default=None)


def _is_in_another_list(rows: Rows, column: Column) -> bool:
    """A document may keep lists of the same records at several depths, one for each test."""
    output = rows.text.column
    if column.name != output.name or not (rows.text.is_named and column.levels and output.levels):
        return False
    is_apart = column.levels[0] != output.levels[0] and len(column.path) != len(output.path)
    names = _field_names(rows, column)
    return is_apart and output.is_text and len(names) > 1 and names == _field_names(rows, output)


def _is_the_same_field_of_another_arm(rows: Rows, column: Column) -> bool:
    """As `tuned.response` is to `base.response`."""
    ours, output = rows.text, rows.text.column
    are_scored = all(_has_own_score(rows, arm) for arm in (column, output))
    are_answers = output.role is Role.AMBIGUOUS and output.is_prose and column.varies
    is_twin = are_answers and _field_names(rows, column) == _field_names(rows, output)
    is_telling = output.is_prose or ours.shape is Shape.TURNS  # two models may both answer "B"
    if is_telling and column.levels == output.levels and rows.column_equals(column):
        return False  # one text, stored twice
    return ours.is_named or column.levels != output.levels or are_scored or is_twin


def _are_parts(first: Column, second: Column) -> bool:
    """`generated_title` and `generated_essay` differ in what was written, not in who wrote it."""
    shared, differing = set(first.words) & set(second.words), set(first.words) ^ set(second.words)
    shorter, longer = sorted((first.length, second.length))
    is_an_arm = any(word in _ARM_NAMES | _METHODS or word.isdigit() for word in differing)
    return bool(shared) and shared <= BY_MODEL and not is_an_arm and longer > 3 * shorter


def _is_a_field_for_another_arm(best: Candidate, text: Text) -> bool:
    """As `tuned_response` is to `base_response`."""
    ours = best.rows.text
    output, column = ours.column, text.column
    if output.role is Role.UNKNOWN and all(_names_a_score(best.rows, a) for a in (column, output)):
        return True
    if ours.evidence.get("text_holds_prediction"):
        return False  # the one prediction is this text's
    if ours.shape is Shape.TURNS or (column.levels != output.levels and not column.is_prose):
        return False
    if names_an_arm(column.name) and names_an_arm(output.name) and column.is_prose:
        return True  # a little tuning may change no reply
    if column in ours.holders or output in text.holders or best.rows.column_equals(column):
        return False
    if _extends(column, output) or _extends(output, column) or _are_parts(column, output):
        return False
    if all(c.is_named_for_a_model or names_an_arm(c.name) for c in (column, output)):
        return True
    is_related = bool(set(column.words) & set(output.words))
    if output.role in (Role.UNKNOWN, Role.GENERIC) and not (is_related and ours.is_named):
        is_alike = min(column.length, output.length) * 2 > max(column.length, output.length)
        is_asked = best.prompt.evidence.get("prompt_named") and not best.score.fields
        has_siblings = "siblings_differ" in best.evidence["text"]
        has_a_baseline = any("baseline" in c.words for c in (column, output))
        is_kin = (
            is_related or has_a_baseline or (not best.prompt.fields and open_alike(column, output))
        )
        return is_alike and bool(is_kin or (is_asked and not has_siblings))
    differing = column.path_words ^ output.path_words
    is_variant = differing <= REWRITTEN | ARM_WORDS and column.is_prose and output.is_prose
    is_qualified = is_variant or all(len(c.path_words) > 1 for c in (column, output))
    is_ablation = differing == {"with", "without"} and not _MARKUP & column.path_words
    is_version = (
        _VERSIONS_OF_ONE_TEXT & differing and not is_ablation and "baseline" not in differing
    )
    is_model_name = column.words[-1:] == ("model",) and not column.is_prose
    is_answer = output.role in (*OUTPUT_ROLES, Role.AMBIGUOUS)
    is_kin = is_related or len(column.names) > 1
    return is_answer and is_qualified and is_kin and not is_version and not is_model_name
