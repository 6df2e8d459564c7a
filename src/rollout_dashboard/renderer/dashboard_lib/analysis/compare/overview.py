"""A row of figures for each run or source, and how each stands against side a."""

from __future__ import annotations

from typing import Any

from ...index.aggregate import count, mean
from ...index.schema import FLAGS
from ..intervals import interval, rounded
from ..narrowing import step_ranges
from .comparer import Comparer
from .pairing import task_estimate
from .settings import Settings, is_bookkeeping
from .sides import Side, late, step_range
from .significance import ALPHA, holm

_MOST_TESTED, _MOST_SETTINGS, _CURVE_POINTS = 40, 12, 24


def overview(
    sides: list[Side], a: Side | None, stem: str | None, comparer: Comparer, settings: Settings
) -> dict[str, Any]:
    """`rows`, and the names of the `settings` that tell them apart."""
    rows: list[dict[str, Any]] = []
    for place, whole in enumerate(sides):
        side = whole if stem is None else whole.on(stem)
        if not side.sources:
            continue
        if (key := (side.query, comparer.of)) not in comparer.known.rows:
            comparer.known.rows[key] = _row(side, comparer)
        own_settings = settings.of(side.runs) or {}
        row = comparer.known.rows[key] | {"settings": own_settings, "against_a": None}
        if a and place < _MOST_TESTED and not set(a.sources) & set(side.sources):
            found = comparer.compare(a, whole, stem)
            if found.test and (found.pairing.by or a.runs != side.runs):
                row["against_a"] = found.figures()
        rows.append(row)
    _allow_for_many([row["against_a"] for row in rows if row["against_a"]])
    known = [row["settings"] for row in rows if row["settings"]]
    names = [
        name
        for name in (known[0] if known else ())
        if not is_bookkeeping(name) and any(own[name] != known[0][name] for own in known)
    ][:_MOST_SETTINGS]
    for row in rows:
        row["settings"] = {name: row["settings"].get(name) for name in names}
    return {"rows": rows, "settings": names}


def _allow_for_many(results: list[dict[str, Any]]) -> None:
    """Among twenty equal runs, one would otherwise look different."""
    for result, p in zip(results, holm([result["p"] for result in results]), strict=True):
        if p is not None and p >= ALPHA:
            result["outcome"] = "unclear"


def _row(whole: Side, comparer: Comparer) -> dict[str, Any]:
    side = whole
    if comparer.steps != "all":
        is_late = comparer.steps in ("", "late")
        side = late(whole) if is_late else whole.within(*step_range(comparer.steps))
    figures = [count(), mean("chars"), *(mean(f"is:{flag}") for flag in FLAGS)]
    ((rollouts, chars, *shares),) = side.rollouts.aggregate([], figures)
    estimate = task_estimate(comparer.cells(side))
    return {
        **side.described(),
        "rollouts": rollouts,
        "tasks": estimate.clusters,
        "mean": estimate.mean and rounded(estimate.mean),
        "interval": interval(estimate, is_share=not estimate.non_binary),
        "chars": chars and rounded(chars),
        "flags": {flag: rounded(share) for flag, share in zip(FLAGS, shares, strict=True) if share},
        "rewards": side.reward_names(),
        "curve": _curve(whole, comparer.of),
    }


def _curve(side: Side, of: str) -> list[float | None]:
    """The mean in each of a few ranges of steps."""
    if len(side.all_steps) < 2:
        return []
    rows = side.rollouts.aggregate(["step"], [count(of), mean(of)])
    by_step = {step: (known, value) for step, known, value in rows if known and value is not None}
    points: list[float | None] = []
    for steps in step_ranges(side.all_steps, _CURVE_POINTS):
        own = [by_step[step] for step in steps if step in by_step]
        known = sum(size for size, _ in own)
        points.append(rounded(sum(size * value for size, value in own) / known) if known else None)
    return points
