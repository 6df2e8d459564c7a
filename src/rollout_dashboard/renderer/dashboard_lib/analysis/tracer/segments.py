"""Trials and scored records side by side, by model, scaffold, language and the like."""

from __future__ import annotations

import itertools
from operator import attrgetter
from typing import Any, NamedTuple

from ...formats.sft_dataset import Summary
from .datasets import Dataset
from .figures import grouped, mean, share
from .intervals import difference_interval, mean_interval, rate_interval
from .trials import Trial

DIMENSIONS = (
    *("model", "scaffold", "job"),
    *("language", "difficulty", "dataset", "category", "domain"),
)
_CONTESTANTS = ("model", "scaffold", "job")  # the rest divide the tasks, so share none
_MOST_SEGMENTS, _MOST_COMPARED = 50, 6


class Scored(NamedTuple):
    """A record with a quality score, and the trials that it may be of."""

    score: float
    record: Summary
    dataset: Dataset
    trials: list[Trial]

    def label(self, dimension: str) -> str | None:
        if not self.trials:
            return self.dataset.name if dimension == "job" else self.record.labels.get(dimension)
        labels = {getattr(trial, dimension) for trial in self.trials}
        return labels.pop() if len(labels) == 1 else None


def segments(dimension: str, trials: list[Trial], scored: list[Scored]) -> dict[str, Any] | None:
    """None if nothing has this label."""
    decided = [trial for trial in trials if trial.outcome != "unfinished"]
    sides = grouped(decided, attrgetter(dimension))
    records = grouped(scored, lambda each: each.label(dimension))
    if not (sides.keys() | records.keys()) - {None}:
        return None
    names = sorted(
        sides.keys() | records.keys(),
        key=lambda n: (n is None, -len(sides.get(n, ())), -len(records.get(n, ())), n),
    )
    compared = [name for name in names if name is not None and name in sides][:_MOST_COMPARED]
    rates = {name: _rates(sides[name]) for name in compared if dimension in _CONTESTANTS}
    pairs = (_paired(a, b, rates, sides) for a, b in itertools.combinations(rates, 2))
    return {
        "dimension": dimension,
        "segments": [
            _segment(name, sides.get(name, []), records.get(name, []))
            for name in names[:_MOST_SEGMENTS]
        ],
        "unlisted": max(0, len(names) - _MOST_SEGMENTS),
        "pairs": [pair for pair in pairs if pair],
        "uncompared": len(sides.keys() - {None} - rates.keys()) if rates else 0,
    }


def _segment(name: str | None, trials: list[Trial], scored: list[Scored]) -> dict[str, Any]:
    passed = sum(trial.outcome == "passed" for trial in trials)
    scores = [each.score for each in scored]
    counted: list[Any] = trials or [each.record for each in scored]
    results = sum(each.tool_results or 0 for each in counted)
    return {
        "name": name,
        "trials": len(trials),
        "tasks": len({trial.staged_name for trial in trials}),
        "passed": passed,
        "pass_rate": share(passed, len(trials)),
        "pass_interval": rate_interval(passed, len(trials)),
        "errored": sum(trial.error_type is not None for trial in trials),
        "tool_results": results,
        "tool_error_rate": share(sum(each.tool_errors or 0 for each in counted), results),
        "scored": len(scores),
        "quality_mean": mean(scores),
        "quality_interval": mean_interval(scores),
    }


def _rates(trials: list[Trial]) -> dict[str, float]:
    return {
        task: sum(trial.outcome == "passed" for trial in attempts) / len(attempts)
        for task, attempts in grouped(trials, attrgetter("staged_name")).items()
    }


def _paired(
    a: str, b: str, rates: dict[str, dict[str, float]], sides: dict[Any, list[Trial]]
) -> dict[str, Any] | None:
    """Two sides on the tasks that both attempted, each task counting once. The leader is first."""
    shared = rates[a].keys() & rates[b].keys()
    if not shared:
        return None
    a, b = sorted((a, b), key=lambda side: -sum(rates[side][task] for task in shared))
    differences = [rates[a][task] - rates[b][task] for task in shared]
    interval = difference_interval(differences)

    on_shared = [[t for t in sides[side] if t.staged_name in shared] for side in (a, b)]

    def differ_in(label: str) -> bool:
        first, second = (set(map(attrgetter(label), trials)) for trials in on_shared)
        return first != second

    return {
        "a": a,
        "b": b,
        "tasks": len(shared),
        "rate_a": mean(rates[a][task] for task in shared),
        "rate_b": mean(rates[b][task] for task in shared),
        "wins": sum(difference > 0 for difference in differences),
        "losses": sum(difference < 0 for difference in differences),
        "difference": mean(differences),
        "interval": interval,
        "is_clear": interval is not None and interval[0] > 0,
        "differ_in": [label for label in ("model", "scaffold") if differ_in(label)],
    }
