"""The mean of any column, grouped by any other or followed over steps."""

from __future__ import annotations

import functools
import heapq
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any

from ..columns.registry import LISTS, Column
from ..index.aggregate import Estimate, distinct, greatest, least
from ..index.query import QueryError, field_name, term
from ..index.selection import Selection
from ..runs.question import Question
from ..runs.run import Run
from .intervals import described
from .narrowing import joined, step_ranges, step_term
from .previews import sharpen_previews

_MOST_VALUES = 10_000
_MOST_EXACT_NUMBERS, _BINS, _BIN_SAMPLE = 50, 10, 5_000
_MOST_ITEMS, _MOST_PROMPTS = 200, 200
_MOST_POINTS, _FEWEST_GROUPS = 60, 8  # a point of a curve pools steps until it has this many
_MOST_SERIES = 40

_Slice = tuple[dict[str, Any], Estimate]  # its `value` and the `query` that selects it


def grouped(run: Run, question: Question) -> dict[str, Any]:
    """The mean of the column `of`, for each value of the columns `by`.

    With `prompts`, the largest tasks have their `prompt`, since a task's name is often a hash.
    """
    by, of = question.names("by"), question.text("of", "score")
    limit = question.integer("limit", _MOST_VALUES, _MOST_VALUES)
    with run.select(question, columns=[*by, of]) as matching:
        chosen = matching.surviving()
        keys, column = [chosen.column(name) for name in by], _averaged(chosen, of)
        if not keys:
            raise QueryError("Name a column to group by, such as by=source.")

        def find() -> dict[str, Any]:
            slices, total = _largest(_slices(chosen, keys, column.name), limit)
            (whole,) = chosen.estimate([], column.name)
            is_share = not whole.non_binary
            rows = [
                {
                    **labels,
                    "query": labels["query"] and joined(question.query, labels["query"]),
                    **described(estimate, is_share=is_share),
                }
                for labels, estimate in slices
            ]
            if wants_prompts:
                _add_prompts(chosen, rows)
            return {"by": rows, "by_total": total, "all": described(whole, is_share=is_share)}

        names = [key.name for key in keys]
        wants_prompts = names == ["task"] and bool(question.text("prompts"))
        is_kept = all(key.origin != "note" for key in (*keys, column))  # notes change unannounced
        key = "grouped", *names, column.name, limit, wants_prompts, question.query
        found = chosen.remembered(key, find) if is_kept else find()
        return {**chosen.status, "by_columns": names, "of": column.name, **found}


def curve(run: Run, question: Question) -> dict[str, Any]:
    """The mean of the column `of` over steps, a series for each value of `by` (the source)."""
    by, of = question.text("by", "source"), question.text("of", "score")
    most = max(1, question.integer("points", _MOST_POINTS, 2_000))
    with run.select(question, columns=[by, of]) as matching:
        chosen = matching.surviving().filtered("-step:none")
        key, column = chosen.column(by), _averaged(chosen, of)

        def find() -> dict[str, Any]:
            estimates = chosen.estimate([key.name, "step"], column.name)
            lines = (list(own) for _, own in itertools.groupby(estimates, lambda e: e.values[0]))
            largest = heapq.nlargest(_MOST_SERIES, lines, lambda own: sum(e.known for e in own))
            is_share = not any(estimate.non_binary for own in largest for estimate in own)
            series = [_series(question.query, key, own, most, is_share) for own in largest]
            return {"series": [one for one in series if one["points"]]}

        is_kept = "note" not in (key.origin, column.origin)
        name = "curve", key.name, column.name, most, question.query
        found = chosen.remembered(name, find) if is_kept else find()
        return {**chosen.status, "of": column.name, "type": column.type, "by": key.name, **found}


def _add_prompts(chosen: Selection, tasks: list[dict[str, Any]]) -> None:
    named = (task for task in tasks if task["value"] is not None)
    largest = heapq.nlargest(_MOST_PROMPTS, named, lambda task: task["rollouts"])
    if not largest:
        return
    of_largest = chosen.where_in("task", [task["value"] for task in largest])
    firsts = dict(of_largest.aggregate(["task"], [least("rowid")]))
    rows = {rowid: row for rowid in firsts.values() if (row := chosen.row(rowid))}
    sharpen_previews(chosen, rows)
    for task in largest:
        task["prompt"] = rows[firsts[task["value"]]]["prompt"]


def _averaged(chosen: Selection, name: str) -> Column:
    column = chosen.column(name)
    if column.type == "text":
        raise QueryError(f"{column.name} holds text, which has no mean. Group by it instead.")
    return column


def _slices(chosen: Selection, keys: list[Column], of: str) -> Iterator[_Slice]:
    first = keys[0]
    if len(keys) == 1 and first.name in LISTS:
        return _by_item(chosen, first.name, of)
    if len(keys) == 1 and first.type == "number" and first.name != "step":
        ((values,),) = chosen.aggregate([], [distinct(first.name)])
        if values > _MOST_EXACT_NUMBERS:
            return _by_range(chosen, first.name, of)
    names = [key.name for key in keys]
    return ((_labels(keys, found.values), found) for found in chosen.estimate(names, of))


def _labels(keys: list[Column], values: tuple[Any, ...]) -> dict[str, Any]:
    terms = (
        term(key.name, item)
        for key, value in zip(keys, values, strict=True)
        for item in (value.split(", ") if key.name in LISTS and value else [value])
    )
    return {
        "value": values[0] if len(keys) == 1 else list(values),
        "query": " ".join(terms) if all(key.is_filter for key in keys) else None,
    }


def _by_item(chosen: Selection, name: str, of: str) -> Iterator[_Slice]:
    """A rollout counts under each of its tags or tools."""
    for item in [*sorted(chosen.items(name))[:_MOST_ITEMS], None]:
        (estimate,) = chosen.filtered(term(name, item)).estimate([], of)
        if estimate.rollouts:
            yield {"value": item, "query": term(name, item)}, estimate


def _by_range(chosen: Selection, name: str, of: str) -> Iterator[_Slice]:
    """Ranges that hold about equally many rollouts, with short edges."""
    field, known = field_name(name), chosen.filtered(f"-{term(name, None)}")
    drawn = known.values_of(known.sample(_BIN_SAMPLE, random.Random(0)), [name])
    numbers = sorted(value for (value,) in drawn if isinstance(value, (int, float)))
    ((low, high),) = known.aggregate([], [least(name), greatest(name)])
    cuts = {numbers[len(numbers) * n // _BINS] for n in range(1, _BINS)}
    short = {cut if isinstance(cut, int) else float(f"{cut:.3g}") for cut in cuts}
    edges = [low, *sorted(cut for cut in short if low < cut < high), high]
    slices: list[dict[str, Any]] = [
        {
            "value": f"{a:.6g} to {'' if b == high else 'under '}{b:.6g}",
            "low": a,
            "high": b,
            "query": f"{field}>={a} {field}<{'=' if b == high else ''}{b}",
        }
        for a, b in itertools.pairwise(edges)
    ]
    for labels in [*slices, {"value": None, "query": term(name, None)}]:
        (estimate,) = chosen.filtered(labels["query"]).estimate([], of)
        if estimate.rollouts:
            yield labels, estimate


def _largest(slices: Iterable[_Slice], limit: int) -> tuple[list[_Slice], int]:
    """The slices with most rollouts, still in their order but null last, and how many there are."""
    places = itertools.count()
    numbered = zip(slices, places, strict=False)
    kept = heapq.nlargest(max(1, limit), numbered, lambda pair: pair[0][1].rollouts)
    kept.sort(key=lambda pair: (pair[0][0]["value"] is None, pair[1]))
    return [one for one, _ in kept[:limit]], next(places)


def _series(
    query: str, key: Column, estimates: list[Estimate], most: int, is_share: bool
) -> dict[str, Any]:
    labels = _labels([key], estimates[0].values[:1])
    query = joined(query, labels["query"] or "")
    by_step = {estimate.values[1]: estimate for estimate in estimates if estimate.known}
    groups = sum(estimate.clusters for estimate in by_step.values())
    points = []
    for steps in step_ranges(list(by_step), min(most, max(2, groups // _FEWEST_GROUPS))):
        pooled = functools.reduce(Estimate.plus, map(by_step.__getitem__, steps))
        place = {"low": steps[0], "high": steps[-1], "step": (steps[0] + steps[-1]) / 2}
        within = f"{query} {step_term(steps[0], steps[-1])}".strip()
        points.append({**place, "query": within, **described(pooled, is_share=is_share)})
    return {"value": labels["value"], "query": query, "points": points}
