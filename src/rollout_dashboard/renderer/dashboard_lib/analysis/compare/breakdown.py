"""Where a difference lies: the tasks gained and lost, and its parts by any column."""

from __future__ import annotations

import bisect
import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

from ...columns.registry import Column, logged_column, type_of
from ...index.aggregate import count
from ...index.query import field_name, term
from ..intervals import rounded
from ..narrowing import joined
from ..previews import sharpen_previews
from .pairing import Pairing, Tasks, task_mean
from .sides import Side, any_of
from .significance import ALPHA, change, holm, mean

_MOST_ROLLOUTS = 12  # listed for one side of a task
_TASKS_TRIED = 60
_KIND_OF_TASK = re.compile(
    r"subject|kind|category|level|difficulty|domain|topic|type|source|dataset|subset|env|lang", re.I
)
_MOST_PARTS, _MOST_EXACT_NUMBERS, _RANGES = 50, 12, 5


def flips(pairing: Pairing) -> tuple[list[Hashable], list[Hashable]]:
    """The tasks on which b is higher, and those on which it is lower, largest change first."""
    keys = pairing.shared if pairing.by else []
    changes = {key: change(task_mean(pairing.a[key]), task_mean(pairing.b[key])) for key in keys}
    ordered = sorted(keys, key=lambda key: (-rounded(abs(changes[key])), pairing.a[key][0].rowid))
    return [k for k in ordered if changes[k] > 0], [k for k in ordered if changes[k] < 0]


def listed_tasks(
    a: Side, b: Side, of: str, pairing: Pairing, keys: list[Hashable], *, is_gain: bool
) -> list[dict[str, Any]]:
    """Each task with both sides' rollouts. The first of each side shows the change best."""
    first = _answers(a, pairing.a, of, keys, highest_first=not is_gain)
    second = _answers(b, pairing.b, of, keys, highest_first=is_gain)
    return [
        {
            "task": pairing.a[key][0].task,
            "prompt": prompt,
            "difference": rounded(second[key]["mean"] - first[key]["mean"]),
            "a": first[key],
            "b": second[key],
        }
        for key, prompt in zip(keys, _prompts(a, pairing.a, keys), strict=True)
    ]


def _prompts(side: Side, tasks: Tasks, keys: list[Hashable]) -> list[str]:
    """The start of each task's question."""
    rowids = [tasks[key][0].rowid for key in keys]
    rows = {rowid: row for rowid in rowids if (row := side.rollouts.row(rowid))}
    sharpen_previews(side.rollouts, rows)
    return [rows[rowid]["prompt"] for rowid in rowids]


def _answers(
    side: Side, tasks: Tasks, of: str, keys: list[Hashable], *, highest_first: bool
) -> dict[Hashable, dict[str, Any]]:
    owners = {(c.source, c.task or c.rowid): key for key in keys for c in tasks[key]}
    names = {cell.task for key in keys for cell in tasks[key] if cell.task is not None}
    unnamed = [cell.rowid for key in keys for cell in tasks[key] if cell.task is None]
    columns = ["rowid", "source", "task", "key", "step", of]
    found: dict[Hashable, list[dict[str, Any]]] = {key: [] for key in keys}
    rows = [*side.rollouts.where_in("task", names).values(columns)] if names else []
    for rowid, source, task, key, step, value in [
        *rows,
        *side.rollouts.values_of(unnamed, columns),
    ]:
        if (owner := owners.get((source, task or rowid))) and isinstance(value, (int, float)):
            found[owner].append({"key": key, "source": source, "step": step, "value": float(value)})
    answers = {}
    for key, rollouts in found.items():
        sign = -1 if highest_first else 1
        rollouts.sort(key=lambda one: (sign * one["value"], -(one["step"] or 0)))
        shown = min(len(rollouts), _MOST_ROLLOUTS)
        own = [cell.task for cell in tasks[key] if cell.task is not None]
        answers[key] = {
            "mean": rounded(task_mean(tasks[key])),
            "count": len(rollouts),
            "query": joined(side.query, any_of("task", own)) if own else None,
            "rollouts": [rollouts[n * len(rollouts) // shown] for n in range(shown)],
        }
    return answers


def kind_of_task(a: Side, b: Side, pairing: Pairing) -> Column | None:
    """A logged field that sorts the tasks into a few kinds, such as a subject or a level.

    It is chosen from a few tasks without regard to the result, which would flatter it.
    """
    keys = pairing.shared[:: max(1, len(pairing.shared) // _TASKS_TRIED)] if pairing.by else []
    metas = []
    for side, tasks in (a, pairing.a), (b, pairing.b):
        loaded = dict(side.rollouts.load(tasks[key][0].rowid for key in keys))
        found = (loaded.get(tasks[key][0].rowid) for key in keys)
        metas.append([rollout.meta if rollout else {} for rollout in found])
    for name in metas[0][0] if keys else ():
        first, second = ([meta.get(name) for meta in own] for own in metas)
        if not _KIND_OF_TASK.search(name) or first != second:
            continue
        is_label = all(isinstance(value, (str, int)) for value in first)
        if is_label and 1 < len(set(first)) <= len(first) // 2:
            return logged_column(name, map(type_of, first))
    return None


def breakdown(a: Side, b: Side, pairing: Pairing, column: Column) -> dict[str, Any]:
    """The difference within each value of a column, the largest share of it first.

    A pair goes under the value that most of b's rollouts of that task have. So a task is in one
    part only, and the parts add up to the whole.
    """
    values = [_task_values(b, pairing.b, column)]
    if pairing.by:
        values = [{key: values[0].get(key) for key in pairing.shared}]
    else:
        values.append(_task_values(a, pairing.a, column))
    edges = _edges([value for own in values for value in own.values()], column)
    parts: dict[tuple[Any, str], dict[Hashable, None]] = {}
    for own in values:
        for key, value in own.items():
            parts.setdefault(_part(value, edges, column), {})[key] = None
    rows, first_tasks = [], {}
    for (value, query), keys in parts.items():
        if (test := pairing.test(keys)) is None:
            continue
        first, second = pairing.means(keys)
        first_tasks[value] = next(key for key in keys if key in pairing.b)
        weight = len(keys) / len(pairing.shared) if pairing.by else None
        rows.append(
            {
                "value": value,
                "query": joined(b.query, query) if column.is_filter else None,
                "tasks": len(second),
                "a": rounded(mean(first)),
                "b": rounded(mean(second)),
                "difference": rounded(test.difference),
                "interval": test.interval and [rounded(end) for end in test.interval],
                "p": test.p,
                "contribution": weight and rounded(weight * test.difference),
            }
        )
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row["is_clear"] = p is not None and p < ALPHA
    rows.sort(key=lambda row: -abs(row["contribution"] or row["difference"]))
    listed = rows[:_MOST_PARTS]
    if column.name == "task":  # its name is often a hash or a row number
        named = [row for row in listed if row["value"] is not None]
        prompts = _prompts(b, pairing.b, [first_tasks[row["value"]] for row in named])
        for row, prompt in zip(named, prompts, strict=True):
            row["prompt"] = prompt
    return {"column": column.name, "total": len(rows), "parts": listed}


def _task_values(side: Side, tasks: Tasks, column: Column) -> dict[Hashable, Any]:
    owners = {(cell.source, cell.task): key for key, own in tasks.items() for cell in own}
    counts: dict[Hashable, Counter[Any]] = {}
    named = side.rollouts.filtered("-task:none")
    for source, task, value, rollouts in named.aggregate(
        ["source", "task", column.name], [count()]
    ):
        if key := owners.get((source, task)):
            counts.setdefault(key, Counter())[value] += rollouts
    unnamed = {own[0].rowid: key for key, own in tasks.items() if own[0].task is None}
    for rowid, value in side.rollouts.values_of(unnamed, ["rowid", column.name]):
        counts[unnamed[rowid]] = Counter([value])
    values = {key: _typical(own, column) for key, own in counts.items()}
    if column.name == "source":  # the same source has another name in each run
        own_names = {source.name: source.own_name for source in side.sources}
        return {key: own_names[name] for key, name in values.items()}
    return values


def _typical(counts: Counter[Any], column: Column) -> Any:
    """The median of numbers, and otherwise the commonest value."""
    numbers = sorted(value for value in counts.elements() if isinstance(value, (int, float)))
    if column.type == "number" and numbers:
        return numbers[len(numbers) // 2]
    return counts.most_common(1)[0][0]


def _edges(values: list[Any], column: Column) -> list[float]:
    """Where to cut a column of many numbers into ranges of about equally many tasks."""
    numbers = sorted(value for value in values if isinstance(value, (int, float)))
    if column.type != "number" or len(set(numbers)) <= _MOST_EXACT_NUMBERS:
        return []
    cuts = (numbers[len(numbers) * n // _RANGES] for n in range(1, _RANGES))
    return sorted({cut if isinstance(cut, int) else float(f"{cut:.3g}") for cut in cuts})


def _part(value: Any, edges: list[float], column: Column) -> tuple[Any, str]:
    """The label and the query of the part that a value falls in."""
    if not edges or not isinstance(value, (int, float)):
        return value, term(column.name, value)
    name, place = field_name(column.name), bisect.bisect_right(edges, value)
    if place == 0:
        return f"under {edges[0]}", f"{name}<{edges[0]}"
    if place == len(edges):
        return f"{edges[-1]} and up", f"{name}>={edges[-1]}"
    low, high = edges[place - 1 : place + 1]
    return f"{low} to {high}", f"{name}>={low} {name}<{high}"
