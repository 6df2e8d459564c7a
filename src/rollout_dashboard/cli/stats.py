"""A run's figures and columns as text of bounded length."""

from __future__ import annotations

from typing import Any

from ..renderer.dashboard_lib.analysis.problems import resume_sentence
from ..renderer.dashboard_lib.index.schema import FLAGS
from .terminal import columns, counted

_MOST_ROWS, _LONGEST_LABEL = 40, 60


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
    lines += map(resume_sentence, figures["resumes"])
    lines += (f"Unsure: {d['source']}: {d['text']}" for d in figures.get("doubts", ()))
    steps = [row for row in figures["steps"] if row["step"] is not None]
    if len(figures["sources"]) > 1 or not steps:
        lines += _table("source", "name", figures["sources"], bool(query))
    lines += _table("step", "step", _pooled(steps), bool(query))
    if len(steps) > _MOST_ROWS:
        lines.append(f"{len(steps):,} steps, pooled into {_MOST_ROWS} rows. --json has each.")
    return lines


def grouped_lines(query: str, figures: dict[str, Any]) -> list[str]:
    """The answer of `stats --by`."""
    title, rows = ", ".join(figures["by_columns"]), figures["by"]
    largest = {id(row) for row in sorted(rows, key=lambda row: -row["rollouts"])[:_MOST_ROWS]}
    shown = [*(row for row in rows if id(row) in largest), {"value": "all", **figures["all"]}]
    counts = ["rollouts", *(["known"] if any(r["known"] < r["rollouts"] for r in rows) else [])]
    cells = [
        [
            _label(f"{row['value']}  {row['prompt']}" if row.get("prompt") else row["value"]),
            *(f"{row[name]:,}" for name in counts),
            _figure(row["mean"]),
            " to ".join(map(_figure, row["interval"] or [None])),
        ]
        for row in shown
    ]
    lines = [
        f"Mean {figures['of']} by {title}{f', within {query}' if query else ''}",
        "",
        *columns([[title, *counts, "mean", "95% interval"], *cells]),
    ]
    if figures["by_total"] > len(largest):
        lines.append(f"The {len(largest)} largest of {figures['by_total']:,}. --json has more.")
    return [*lines, *map(resume_sentence, figures["resumes"])]


def column_lines(listed: list[dict[str, Any]]) -> list[str]:
    """The answer of `columns`."""
    width = min(_LONGEST_LABEL, max(len(column["name"]) for column in listed))
    return [
        f"{c['name']:{width}}  {c['type']:7}  {c['origin']:8}  {c['about'].rstrip('.')}"
        for c in listed
    ]


def _label(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_label, value))
    if value is None or isinstance(value, bool):
        return "(none)" if value is None else str(value).lower()
    text = " ".join(str(value).split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def _figure(value: float | None) -> str:
    size = abs(value or 0)
    return _number(value, ",.0f" if size >= 100 else ".2g" if 0 < size < 0.001 else ".3f")


def _pooled(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Neighbouring steps in one row, so that no step is left out of a short table."""
    parts = min(_MOST_ROWS, len(steps))
    pooled = []
    for n in range(parts):
        rows = steps[len(steps) * n // parts : len(steps) * (n + 1) // parts]
        sums = {
            name: sum(r[name] for r in rows) for name in ("rollouts", "matches", "scored", *FLAGS)
        }
        weights = {"score_mean": "scored", "chars_mean": "matches", "turns_mean": "matches"}
        means = {
            name: sum((r[name] or 0) * r[by] for r in rows) / sums[by] if sums[by] else None
            for name, by in weights.items()
        }
        label = "..".join(dict.fromkeys(str(row["step"]) for row in (rows[0], rows[-1])))
        pooled.append({"step": label, **sums, **means})
    return pooled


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
