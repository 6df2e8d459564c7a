"""Candidates for a rollout's score. No score is a common and correct answer."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.core.values import TOTAL_KEYS, to_number, to_score
from ..names import vocabulary
from .choices import Choice, Groups, Rows, share_varying, shortlist, spec_of
from .columns import Column
from .prompts import holds_ratings
from .references import final_answer, reference_of
from .score_names import (
    DERIVED_FORMS,
    MEANS,
    NAMES,
    TOTALS,
    grades_answers,
    is_listed_part,
    name_sureness,
)
from .texts import Shape
from .weights import Evidence

_COUNTED = vocabulary("correct passed pass solved success successful resolved matched")
_FORMS = DERIVED_FORMS | vocabulary("raw original orig unnormalized max")

_EXPECTED, _PREDICTED = vocabulary("true actual real"), vocabulary("predicted pred")
_REQUESTS = vocabulary("api request parse parsing")
_MOST_COMPARED, _MOST_RATINGS, _RUNNING_COMPARED = 24, 11, 24

Numbers = Sequence[float | None]


def score_choices(rows: Rows, qualifier: frozenset[str] = frozenset()) -> list[Choice]:
    """The likeliest few, and none. `qualifier` tells one model's columns from another's."""
    if rows.text.shape is Shape.PAIR:
        return [Choice()]
    near = [column for column in rows.near if qualifier <= column.path_words]
    possible = [column for column in near if holds_scores(column)]
    possible.sort(key=lambda column: -name_sureness(column, qualifier))
    found = [_single(rows, column, qualifier) for column in possible[:_MOST_COMPARED]]
    found.sort(key=lambda choice: choice.column.place if choice.column else 0)
    fractions = [c for c in found if c.evidence["score_fraction"] == 1 and c.points > -1]
    if len(fractions) == 1:
        fractions[0].evidence["score_only"] = 1
    _prefer_totals(found)
    parts = _reward_parts(found)
    for choice in found:
        _add_parts(choice, [part for part in parts if part is not choice])
    found += _sum_of_parts(parts) + list(_sum_of_turns(rows)) + list(_shares(rows, found))
    found += _only_items(rows)
    reference = reference_of(rows)
    for choice in found if not any(c.evidence["score_named"] > 0.66 for c in found) else ():
        choice.evidence["score_is_match"] = _is_match(rows, choice, reference)
    best = shortlist(found, 6)[:-1]
    for choice in best:
        choice.evidence |= _content_evidence(rows, choice, reference)
    return shortlist(best, 4)


def sibling_evidence(rows: Rows, scores: list[Choice], siblings: Groups) -> list[Evidence]:
    """What the rollouts that share a prompt say about each candidate for the score."""
    centred = [score for score in scores if _is_centred(score.values, siblings)]
    if named := advantage_of(rows):
        advantages: Numbers = list(map(to_number, rows.values(named)))
    else:
        advantages = centred[0].values if centred else ()
    found: list[Evidence] = []
    for score in scores:
        evidence = dict(score.evidence)
        if score in centred:
            evidence["score_not_quality"] = 1
        elif score.values and siblings:
            is_likely = evidence.get("score_named") or evidence.get("score_fraction")
            varies = share_varying(score.values, siblings) > 0
            evidence["score_among_siblings"] = (1 if is_likely else 0.4) if varies else -0.5
            evidence["score_advantage"] = _follows(advantages, score.values, siblings)
        found.append(evidence)
    return found


def _is_centred(values: Numbers, siblings: Groups) -> bool:
    """Whether the values add up to zero within each group, as advantages do."""
    groups = [[values[n] or 0 for n in group] for group in (siblings if values else ())]
    sums = [abs(sum(group)) / max(map(abs, group)) for group in groups if any(group)]
    return len(sums) > 2 and sum(size < 0.02 for size in sums) > 0.8 * len(sums)


def _follows(advantages: Numbers, scores: Numbers, siblings: Groups) -> bool:
    def order(values: Numbers, a: int, b: int) -> int:
        first, second = values[a] or 0, values[b] or 0
        return (first > second) - (first < second)

    pairs = [pair for group in (siblings if advantages else ()) for pair in pairwise(group)]
    orders = [(order(advantages, *pair), order(scores, *pair)) for pair in pairs]
    differing = [ours == theirs for ours, theirs in orders if ours]
    return len(differing) > 3 and all(differing)


def advantage_of(rows: Rows) -> Column | None:
    """The column that holds the logged advantage."""
    return next((c for c in rows.near if c.phrase in ("advantage", "adv") and c.is_numeric), None)


def holds_scores(column: Column) -> bool:
    """Whether the values can be read as one score each."""
    values = column.values[:40]
    if not values:  # a live run may not have scored anything yet
        return column.phrase in ("reward", "score") and len(column.path) == 1
    if column.mostly(list):
        return all(map(_is_one_score, values))
    if column.mostly(dict):
        objects = [value for value in values if type(value) is dict]
        if all(isinstance(v, list) and len(v) > 1 for v in column.first_object.values()):
            return False  # each part has a value for each sample
        has_total = any(key in column.first_object for key in TOTAL_KEYS)
        is_summable = "reward" in column.words or all(len(value) == 1 for value in objects)
        if not name_sureness(column) or not (has_total or is_summable):
            return False
    return sum(type(v) is float or to_score(v) is not None for v in values) * 2 > len(values)


def _single(rows: Rows, column: Column, qualifier: frozenset[str]) -> Choice:
    values = list(map(to_score, rows.values(column)))
    numbers = [value for value in values if value is not None]
    sureness = max(name_sureness(column, own) for own in (qualifier, _own_words(rows, column)))
    sureness = -1 if _is_to_be_predicted(rows, column) else sureness
    is_float = any(isinstance(v, (float, str)) and "." in str(v) for v in column.values[:40])
    varies = len(set(numbers)) > 1
    is_fraction = varies and max(map(abs, numbers)) <= 1
    evidence: Evidence = {
        "score": 1,
        "score_named": max(sureness, 0),
        "score_other": sureness < 0,
        "score_varies": varies,
        "score_fraction": is_fraction
        and (is_float if not sureness else 0.6 * (0 < sureness < 0.66)),
        "score_levels": not sureness and is_float and varies and _has_few_levels(numbers),
        "score_counter": not sureness and _are_counters(numbers),
        "score_running": is_fraction and _is_a_running_mean(values),
        "score_count": _is_count(column, numbers),
        "score_odd_range": column.phrase in ("score", "rating")
        and varies
        and (max(numbers) < 0 or max(numbers) > 100),
        "score_missing": (bool(column.values) and not numbers and not column.levels)
        or (not sureness and len(numbers) * 5 < len(values)),
        "score_summarised": not sureness and varies and _is_summarised(rows, column),
        "score_shared": _is_shared(rows, column),
        "score_fixed": column.path in rows.columns.peers.fixed,
        "score_request_status": is_request_status(rows, column),
    }
    label, note = repr(column.dotted), ""
    if column.mostly(dict) and not any(key in column.first_object for key in TOTAL_KEYS):
        note = f"The score is the sum of the parts of {label}."
    elif sureness < 0.66:
        note = f"Guessed that {label} is the score."
    return Choice({"score": spec_of(column)}, label, values, evidence, column, note)


def _is_to_be_predicted(rows: Rows, column: Column) -> bool:
    """Neither `true_score` nor `predicted_score` says how well a grader did."""
    if column.words[1:] != ("score",) or column.words[0] not in _EXPECTED | _PREDICTED:
        return False
    twins = {other.words[0] for other in rows.near if other.words[1:] == ("score",)}
    has_a_grader = any(map(holds_ratings, (rows.text.column, *rows.near)))
    return has_a_grader and bool(twins & _EXPECTED and twins & _PREDICTED)


def _own_words(rows: Rows, column: Column) -> frozenset[str]:
    """What qualifies both the text and a column: `best_reward` is the score of `best_response`."""
    qualifiers = rows.text.column.words[:-1]
    return frozenset(qualifiers if column.words[:-1] == qualifiers else ())


def _is_summarised(rows: Rows, column: Column) -> bool:
    """Whether the object that holds the rollouts has its mean, as `refusal_rate` of `refusal`."""
    own = set(column.words) - {"is"}
    outer = (other for other in rows.near if len(other.levels) < len(column.levels))
    return any(
        other.is_numeric and own < (named := set(other.words)) and named - own <= MEANS
        for other in outer
    )


def _is_count(column: Column, numbers: list[float]) -> bool:
    """`passed: 7` counts tests, and `correct: 3` may be the right option. Neither is a verdict."""
    is_verdict = _COUNTED.intersection(column.words) and not {"score", "reward"} & set(column.words)
    return bool(is_verdict) and max(numbers, default=0) > 1 and all(map(float.is_integer, numbers))


def _is_a_running_mean(values: Numbers) -> bool:
    """Whether the n-th value is the share of right answers among the first n."""
    right = [(value or 0) * n for n, value in enumerate(values[:_RUNNING_COMPARED], 1)]
    gains = (later - earlier for earlier, later in pairwise([0, *right]))
    are_verdicts = all(min(abs(gain), abs(gain - 1)) < 0.01 for gain in gains)
    return are_verdicts and len(set(values[:_RUNNING_COMPARED])) > 4


def _are_counters(numbers: list[float]) -> bool:
    """A rating in whole numbers goes up to 100 at most, and in no order."""
    is_a_rating = max(numbers, default=0) <= 100 and numbers != sorted(numbers)
    are_many = len(set(numbers)) > _MOST_RATINGS
    return are_many and not is_a_rating and all(map(float.is_integer, numbers))


def _shares(rows: Rows, choices: list[Choice]) -> Iterator[Choice]:
    """A count of passed tests over the number of tests."""
    for count in (c.column for c in choices if c.column and c.evidence.get("score_count")):
        for total in rows.scalars:
            own = set(total.words) - {"n", "num", "count"}
            is_beside = total.path[:-1] == count.path[:-1] and total is not count
            if not (is_beside and own and own <= {"total", "test", "case"} and total.is_numeric):
                continue
            parts, wholes = (list(map(to_number, rows.values(c))) for c in (count, total))
            values = [
                a / b if a is not None and b else None for a, b in zip(parts, wholes, strict=True)
            ]
            known = list(filter(None, wholes))
            is_running = len(known) > 2 and all(a < b for a, b in pairwise(known))
            if not is_running and all(value is None or value <= 1 for value in values):
                label = f"{count.dotted!r} over {total.dotted!r}"
                fields = {"score": {"path": count.path, "over": total.path}}
                evidence: Evidence = {"score": 1, "score_named": 0.5}
                evidence["score_shared"] = _is_shared(rows, count)
                yield Choice(fields, label, values, evidence, None, f"The score is {label}.")


def _has_few_levels(numbers: list[float]) -> bool:
    """Rule-based rewards take a few round values, such as 0, 0.5 and 1."""
    levels = set(numbers)
    is_round = all((number * 20).is_integer() for number in levels if abs(number) < 10)
    return len(levels) <= min(6, len(numbers) / 4) and is_round and min(levels) <= 0


def _is_one_score(value: Any) -> bool:
    """A list of one, or a reward per token. `[8, 9]` rates two other things."""
    if not isinstance(value, list) or len(value) <= 1:
        return not value or to_score(value) is not None
    return len(value) > 2 and not any(value[:-1]) and to_number(value[-1]) is not None


def _is_shared(rows: Rows, column: Column) -> bool:
    """One `accuracy` above many rollouts is their mean. One varying `reward` may be a team's."""
    below = rows.text.levels[len(column.levels) :]
    is_outcome = column.phrase in NAMES and {"reward", "success", "return"} & set(column.words)
    if not below or (is_outcome and column.varies):
        return False
    return any(size > 1 for level in below for size in rows.columns.sizes(level).values())


def is_request_status(rows: Rows, column: Column) -> bool:
    """Whether a `success` holds exactly where there is an answer, or is named for the request."""
    *qualifiers, last = [word for word in column.words if not word.isdigit()] or [""]
    if last == "success" and qualifiers and _REQUESTS.issuperset(qualifiers):
        return True
    if (*qualifiers, last) == ("prompt", "success"):
        return any(other.words == (*column.words[:-1], "error") for other in rows.near)
    if column.phrase not in ("success", "status") or rows.text.shape is not Shape.COMPLETION:
        return False
    if grades_answers(column):
        return False
    texts, values = rows.values(rows.text.column), map(to_score, rows.values(column))
    return not any(text for text, value in zip(texts, values, strict=True) if value != 1)


def _prefer_totals(choices: list[Choice]) -> None:
    """`reward` beside an object `rewards` is its total, however the parts were weighted."""
    named = [(choice, choice.column) for choice in choices if choice.column]
    for parts, holder in named:
        least = max(0.9, parts.evidence["score_named"] - 0.02)
        for total, column in named if holder.mostly(dict) else ():
            is_beside = column.path[:-1] == holder.path[:-1] and column.is_numeric
            if is_beside and total.evidence["score_named"] >= least:
                parts.evidence["score_has_total"] = 1
                total.fields.setdefault("rewards", holder.path)


def _reward_parts(choices: list[Choice]) -> list[Choice]:
    """Neighbouring fields such as `format_reward` and `accuracy_reward`."""
    found = [
        (choice, column)
        for choice in choices
        if (column := choice.column) and column.is_numeric and choice.evidence["score_named"]
        if ("reward" in column.words and column.phrase not in NAMES) or is_listed_part(column)
        if not (_FORMS | TOTALS) & set(column.words) and not choice.evidence["score_shared"]
    ]
    return [choice for choice, column in found if column.names[:-1] == found[0][1].names[:-1]]


def _sums(parts: list[Choice]) -> list[float | None]:
    return [to_score(list(values)) for values in zip(*(p.values for p in parts), strict=True)]


def _add_parts(total: Choice, parts: list[Choice]) -> None:
    """Name a total's parts as its `rewards`."""
    if len(parts) < 2 or not total.column:
        return
    pairs = zip(total.values, _sums(parts), strict=True)
    adds_up = all(a is None or b is None or abs(a - b) < 1e-3 for a, b in pairs)
    if (adds_up and any(total.values)) or total.evidence["score_named"] > 0.75:
        total.fields["rewards"] = [part.fields["score"] for part in parts]


def _sum_of_parts(parts: list[Choice]) -> list[Choice]:
    if len(parts) < 2:
        return []
    values = _sums(parts)
    evidence: Evidence = {"score": 1, "score_named": 0.8, "score_varies": len(set(values)) > 1}
    note = "No total is stored, so the score is the unweighted sum of the reward fields."
    fields = {"score": [part.fields["score"] for part in parts]}
    return [Choice(fields, "the sum of the reward fields", values, evidence, None, note)]


def _sum_of_turns(rows: Rows) -> Iterator[Choice]:
    for column in rows.columns.all:
        is_per_turn = column.levels and column.levels[:-1] == rows.text.levels
        if is_per_turn and column.phrase == "reward" and column.is_numeric:
            level = column.levels[-1]
            path = (*level[:-1], Wild.ALL, *column.path[len(level) :])
            note = (
                f"No total is stored, so the score is the sum of the rewards in {column.dotted!r}."
            )
            evidence: Evidence = {"score": 1, "score_named": 0.5}
            yield Choice({"score": path}, f"the sum of {column.dotted!r}", (), evidence, None, note)


def _only_items(rows: Rows) -> Iterator[Choice]:
    """The score in a list that always has one item, such as `reviews` by a single judge."""
    for column in rows.columns.all:
        level = column.levels[-1] if column.levels else ()
        is_below = level[-1:] == (Wild.ITEMS,) and column.levels[:-1] == rows.text.levels
        if is_below and column.path != level and column.phrase != "reward":
            sureness, sizes = name_sureness(column), set(rows.columns.sizes(level).values())
            if sureness > 0.66 and sizes == {1} and holds_scores(column):
                path = (*level[:-1], Wild.ALL, *column.path[len(level) :])
                values = [to_score(column.cells.get((*cell, 0))) for cell in rows.cells]
                evidence: Evidence = {"score": 1, "score_named": sureness - 0.05}
                yield Choice({"score": path}, repr(column.dotted), values, evidence)


def _is_match(rows: Rows, score: Choice, reference: Column | None) -> bool:
    """Whether a verdict says if the answer equals the reference."""
    if not reference or reference is score.column or set(score.values) != {0, 1}:
        return False
    answers = list(map(final_answer, rows.labels(reference)))
    short = (c for c in rows.scalars if c.length < 40 and c not in (reference, score.column))
    for column in [rows.text.column, *short] if len(answers) > 8 else ():
        given = map(final_answer, rows.labels(column))
        equal = [float(a == b) for a, b in zip(given, answers, strict=True)]
        if _correlation(equal, [value or 0 for value in score.values]) > 0.75:
            return True
    return False


def _content_evidence(rows: Rows, score: Choice, reference: Column | None) -> Evidence:
    """What the texts say about a column whose name does not call it the score."""
    if score.evidence["score_named"] or rows.text.shape is not Shape.COMPLETION:
        return {}
    texts = rows.values(rows.text.column)
    known = [n for n, v in enumerate(score.values) if v is not None and isinstance(texts[n], str)]
    numbers = [score.values[n] for n in known]
    if len(set(numbers)) < 2:
        return {}
    climbs = len(set(numbers)) > 2 and all(a <= b for a, b in pairwise(numbers))
    follows_length = len(known) > 8 and _correlation(numbers, [len(texts[n]) for n in known]) > 0.8
    evidence: Evidence = {"score_not_quality": climbs or follows_length}
    if reference and len(known) > 8:
        answers = rows.labels(reference)
        right = [float(bool(a := answers[n]) and str(a) in texts[n][-200:]) for n in known]
        evidence["score_reference"] = _correlation(numbers, right) > 0.6
    return evidence


def _correlation(first: Sequence[float], second: Sequence[float]) -> float:
    try:
        return statistics.correlation(first, second)
    except (statistics.StatisticsError, OverflowError):  # one side is constant, or huge
        return 0
