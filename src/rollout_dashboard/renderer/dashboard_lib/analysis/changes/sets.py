"""Which two sets a question is about."""

from __future__ import annotations

import bisect
import functools
import math
from typing import Any

from ...index import aggregate
from ...index.query import QueryError, parse_query
from ...index.selection import Selection
from ...runs.question import Question
from ...runs.run import Run
from ..narrowing import (
    bracketed,
    joined,
    select_surviving,
    select_training,
    source_term,
    step_term,
    steps_by_source,
    training,
)
from ..shifts import find_shifts
from .contrast import Side, Wins, contrast, unanswered

_FEWEST_STEPS_AROUND = 3


def changes(run: Run, question: Question) -> dict[str, Any]:
    """A contrast, led by the run's findings unless the question names its own two sets."""
    if any(question.text(name).strip() for name in ("a", "b", "at")):
        return {"findings": [], **_contrast(run, question)}
    from ..findings import findings  # which is built on this package's tokens and wording

    contrasted = functools.cache(lambda: _contrast(run, question))
    found = findings(run, question, meanwhile=contrasted)
    answer = {"findings": [], **contrasted()}
    status = {key: min(answer[key], found[key]) for key in ("complete", "progress")}
    return {**answer, **found, **status}


def _contrast(run: Run, question: Question) -> dict[str, Any]:
    """`a` against `b`, or before against from step `at`, or early against late; all within `q`."""
    a, b, at = question.text("a").strip(), question.text("b").strip(), question.text("at").strip()
    if at and (a or b):
        raise QueryError("Give either a step to compare around, or two queries, but not both.")
    with select_surviving(run, question) as chosen:
        if not chosen.complete:
            return unanswered(chosen, "")
        scope, steps = training(chosen, question.query)
        sources = list(steps_by_source(chosen))
        if a or b:
            sides = _given(question.query, a, b)
            return _with_curves(run, question, sides, scope if len(sources) == 1 else None)
        if not steps and (at or len(sources) < 2):
            advice = "Compare two queries, or see what is rewarded."
            return unanswered(chosen, f"There are no steps to compare, or only one. {advice}")
    if not steps:
        first, second = (Side(n, joined(scope, source_term(n))) for n in sorted(sources[:2]))
        return _with_curves(run, question, (first, second), None)
    early, late = _around(steps, at) if at else _ends(steps)
    sides = (
        _of_steps("before" if at else "early", scope, early),
        _of_steps("after" if at else "late", scope, late),
    )
    answer = _with_curves(run, question, sides, scope)
    with select_surviving(run, question, scope) as chosen:
        return {**answer, "shifts": find_shifts(chosen)["shifts"]}


def rewarded(run: Run, question: Question) -> dict[str, Any]:
    """Losers against winners within groups or, without groups, low against high scores."""
    with select_training(run, question) as (chosen, scope, _):
        if not chosen.complete:
            return unanswered(chosen, "")
        if (split := chosen.remembered("reward split", lambda: _by_reward(chosen))) is None:
            return unanswered(chosen, "No two of these rollouts have different scores.")
    low, high = (Side(label, joined(scope, term)) for label, term in split)
    return _with_curves(run, question, (low, high), scope, lambda q: _wins(run, scope, q))


def _with_curves(
    run: Run,
    question: Question,
    sides: tuple[Side, Side],
    scope: str | None,
    wins: Wins | None = None,
) -> dict[str, Any]:
    """`scope` is where phrases are followed over steps; None means wherever either set is."""
    if scope is None:
        scope = " OR ".join(bracketed(side.query) for side in sides)
    with select_surviving(run, question, sides[0].query) as a:
        if not a.complete:
            return unanswered(a, "")
        with select_surviving(run, question, sides[1].query) as b:
            if not b.complete:
                return unanswered(b, "")
            with select_surviving(run, question, scope) as whole:
                key = (
                    "contrast",
                    sides,
                    scope,
                    wins is None,
                    a.where,
                    b.where,
                    a.version,
                    b.version,
                )
                answer = whole.remembered(
                    key, lambda: contrast(sides, scope, a, b, whole, wins=wins)
                )
                return {**answer, **whole.status, "query": scope}


def _wins(run: Run, scope: str, query: str) -> tuple[int, int]:
    """A sample of winners and losers understates a phrase that most siblings have, so count it
    in every group."""
    by, figures = ["source", "step", "group", "task"], [aggregate.mean("score")]
    with select_surviving(run, Question(), query) as chosen:
        holders = {
            row[:-1]: row[-1] for row in chosen.filtered("-group:none").aggregate(by, figures)
        }
    with select_surviving(run, Question(), scope) as chosen:
        gaps = [
            own - row[-1]
            for row in chosen.aggregate(by, figures)
            if (own := holders.get(row[:-1])) is not None
        ]
    return sum(gap > 1e-9 for gap in gaps), sum(gap < -1e-9 for gap in gaps)


def _given(scope: str, a: str, b: str) -> tuple[Side, Side]:
    for name, query in ("A", a), ("B", b):
        try:
            parse_query(query)
        except QueryError as error:
            raise QueryError(f"In query {name}: {error}", error.position) from None
    return (
        Side("A" if a else "the rest", joined(scope, a or f"-{bracketed(b)}")),
        Side("B" if b else "the rest", joined(scope, b or f"-{bracketed(a)}")),
    )


def _of_steps(label: str, scope: str, steps: list[float]) -> Side:
    return Side(label, joined(scope, step_term(steps[0], steps[-1])), (steps[0], steps[-1]))


def _ends(steps: list[float]) -> tuple[list[float], list[float]]:
    third = math.ceil(len(steps) / 3)
    return steps[:third], steps[-third:]


def _around(steps: list[float], at: str) -> tuple[list[float], list[float]]:
    try:
        cut = bisect.bisect_left(steps, float(at))
    except ValueError:
        cut = 0
    if not 0 < cut < len(steps):
        advice = f"Give a step from {steps[1]} to {steps[-1]}."
        raise QueryError(f"Cannot compare before and after step {at}. {advice}")
    reach = max(_FEWEST_STEPS_AROUND, math.ceil(len(steps) / 4))
    return steps[max(0, cut - reach) : cut], steps[cut : cut + reach]


def _by_reward(chosen: Selection) -> list[tuple[str, str]] | None:
    ends = [
        f(name) for name in ("advantage", "score") for f in (aggregate.least, aggregate.greatest)
    ]
    ((least, most, low, high, mean),) = chosen.aggregate([], [*ends, aggregate.mean("score")])
    if least is not None and least < 0 < most:
        return [("losers", "advantage<0"), ("winners", "advantage>0")]
    if low == high:
        return None
    bar = rounded if low < (rounded := float(f"{mean:.3g}")) <= high else mean
    return [("low scores", f"score<{bar}"), ("high scores", f"score>={bar}")]
