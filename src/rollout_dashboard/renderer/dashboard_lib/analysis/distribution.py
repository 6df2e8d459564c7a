"""How scores are spread at each step."""

from __future__ import annotations

import itertools
from typing import Any

from ..index.selection import Selection
from ..question import Question
from ..run import Run

_BINS = 10


def distribution(run: Run, question: Question) -> dict[str, Any]:
    with run.select(question) as chosen:
        return chosen.status | chosen.remembered("distribution", lambda: _histogram(chosen))


def _histogram(chosen: Selection) -> dict[str, Any]:
    scored = f"FROM rollouts r WHERE score IS NOT NULL AND {chosen.where}"
    values = sorted(v for (v,) in chosen.query(f"SELECT DISTINCT score {scored} LIMIT {_BINS + 1}"))
    if len(values) <= _BINS:
        bins = [{"low": value, "high": value, "query": f"score:{value}"} for value in values]
    else:
        bins = _even_bins(*chosen.query(f"SELECT min(score), max(score) {scored}").fetchone())
    edges = {f"edge{number}": later["low"] for number, later in enumerate(bins[1:])}
    place = " + ".join(f"(score >= :{name})" for name in edges) or "0"
    steps: dict[Any, list[int]] = {}
    for step, number, count in chosen.query(
        f"SELECT step, {place}, count(*) {scored} GROUP BY 1, 2 ORDER BY step IS NULL, step",
        **edges,
    ):
        steps.setdefault(step, [0] * len(bins))[number] = count
    return {"bins": bins, "steps": [{"step": step, "counts": row} for step, row in steps.items()]}


def _even_bins(low: float, high: float) -> list[dict[str, Any]]:
    """Edges are rounded as far as keeps them apart, so that each bin's query is readable."""
    exact = [low + (high / _BINS - low / _BINS) * number for number in range(1, _BINS)]
    for digits in range(2, 18):
        edges = [low, *(float(f"{edge:.{digits}g}") for edge in exact), high]
        if all(a < b for a, b in itertools.pairwise(edges)):
            break
    return [
        {"low": a, "high": b, "query": f"score>={a} score<{'=' if b == high else ''}{b}"}
        for a, b in itertools.pairwise(edges)
    ]
