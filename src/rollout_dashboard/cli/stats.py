"""A run's figures as text of bounded length."""

from __future__ import annotations

from typing import Any

from ..renderer.dashboard_lib.index.schema import FLAGS
from .terminal import columns, counted

_MOST_ROWS = 40


def stats_lines(run_id: str, query: str, figures: dict[str, Any]) -> list[str]:
    lines = [f"{run_id}: {counted(figures['rollouts'], 'rollout')}"]
    if query:
        first = figures["first_step"]
        since = "" if first is None else f", first at step {first}"
        lines.append(f"{figures['matches']:,} match {query}{since}")
    if figures["scored"]:
        rest = figures["score_mean_rest"]
        against = "" if rest is None else f", against {rest:.3f} for the rest"
        lines.append(f"Mean score {figures['score_mean']:.3f} of {figures['scored']:,}{against}")
    steps = [row for row in figures["steps"] if row["step"] is not None]
    if len(figures["sources"]) > 1 or not steps:
        lines += _table("source", "name", figures["sources"], bool(query))
    return lines + _table("step", "step", steps, bool(query))


def _table(title: str, label: str, rows: list[dict[str, Any]], has_query: bool) -> list[str]:
    if not rows:
        return []
    shown = rows
    if len(rows) > _MOST_ROWS:
        shown = [rows[n * (len(rows) - 1) // (_MOST_ROWS - 1)] for n in range(_MOST_ROWS)]
    counts = ["rollouts", *(["matches"] if has_query else [])]
    flags = [flag for flag in FLAGS if any(row[flag] for row in rows)]
    cells = [
        [
            " ".join(str(row[label]).split()),
            *(f"{row[name]:,}" for name in counts),
            _number(row["score_mean"], ".3f"),
            _number(row["chars_mean"], ",.0f"),
            _number(row["turns_mean"], ".1f"),
            *(f"{row[flag]:,}" for flag in flags),
        ]
        for row in shown
    ]
    lines = ["", *columns([[title, *counts, "score", "chars", "turns", *flags], *cells])]
    if shown is not rows:
        lines.append(f"{len(shown)} of {len(rows):,} {title}s, evenly spaced. --json has them all.")
    return lines


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
