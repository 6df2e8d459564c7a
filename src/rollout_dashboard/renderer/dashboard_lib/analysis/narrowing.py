"""Writing the queries that lead from an answer to its rollouts."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

from ..index.query import AllOf, QueryError, parse_query, quote, terms_in
from ..index.selection import Selection
from ..question import Question
from ..run import Run


def joined(*queries: str) -> str:
    """A query that needs all of these. Brackets keep an `in:` to the text that it came with."""
    parts = [query.strip() for query in queries if query.strip()]
    searches = sum(any(terms_in(parse_query(part))) for part in parts)
    return " ".join(bracketed(q) if searches > 1 and "in:" in q.lower() else q for q in parts)


def bracketed(query: str) -> str:
    """The query as one term."""
    meant = AllOf((parse_query(query),))
    for closing in ")", " )":  # a word such as `f(` would take the bracket for its own
        with contextlib.suppress(QueryError):
            if parse_query(f"({query}{closing}") == meant:
                return f"({query}{closing}"
    raise QueryError(f"Put quotes around the text that has a lone bracket, in: {query}")


def step_term(low: float | None, high: float | None) -> str:
    if low is None:
        return "step:none"
    return f"step:{low}" if low == high else f"step:{low}..{high}"


def source_term(name: str) -> str:
    return f"source:{quote(name)}"


def steps_by_source(chosen: Selection) -> dict[str, list[float]]:
    """The steps of each source that has a match, the source with most matches first."""

    def find() -> dict[str, list[float]]:
        names = chosen.source_names()
        steps: dict[str, list[float]] = {}
        sizes: dict[str, int] = {}
        sql = f"SELECT source, step, count(*) FROM rollouts r WHERE {chosen.where}"
        for source, step, count in chosen.query(f"{sql} GROUP BY source, step ORDER BY 1, 2"):
            name = names[source]
            sizes[name] = sizes.get(name, 0) + count
            steps.setdefault(name, []).extend([] if step is None else [step])
        return {name: steps[name] for name in sorted(steps, key=lambda n: (-sizes[n], n))}

    return chosen.remembered("steps by source", find)


def training(chosen: Selection, query: str) -> tuple[str, list[float]]:
    """The query narrowed to the largest source with several steps, and those steps.

    A trend over training and evaluation together describes neither. Without such a source the
    query is left alone, and there are no steps.
    """
    sources = steps_by_source(chosen)
    for name, steps in sources.items():
        if len(steps) > 1:
            return joined(query, source_term(name) if len(sources) > 1 else ""), steps
    return query, []


@contextlib.contextmanager
def select_training(run: Run, question: Question) -> Iterator[tuple[Selection, str, list[float]]]:
    """The rollouts that `training` narrows a question to, with their query and steps."""
    with run.select(question) as everything:
        query, _ = training(everything, question.query)
    with run.select(question, query) as chosen:
        # The index may have grown since: a source chosen from part of it is provisional.
        is_complete = chosen.complete and everything.complete
        yield dataclasses.replace(chosen, complete=is_complete), query, training(chosen, query)[1]


def step_ranges(steps: list[float], most: int) -> list[list[float]]:
    """Consecutive steps in at most `most` ranges of nearly equal length."""
    count = min(most, len(steps))
    return [steps[len(steps) * n // count : len(steps) * (n + 1) // count] for n in range(count)]
