"""Totals and per-step figures, for the rollouts that match and for those they are among."""

from __future__ import annotations

import importlib
from collections import Counter, defaultdict
from typing import Any

from ..index.schema import FLAGS, IS_FLAGGED
from ..index.selection import Selection
from ..question import Question
from ..run import Run
from .problems import problems

Sums = Counter[str]
Table = dict[tuple[int, Any], Sums]  # by source and step

_SUMS = {
    "rollouts": "count(*)",
    "scored": "count(score)",
    "score": "total(score)",
    "chars": "total(chars)",
    "turns": "total(turns)",
}


def stats(run: Run, question: Question) -> dict[str, Any]:
    with run.select(question) as chosen:
        whole = chosen.remembered("sums", lambda: _table(chosen, "1"), of_whole_run=True)
        matching = whole
        if not chosen.is_everything:
            matching = chosen.remembered("sums", lambda: _table(chosen, chosen.where))
        # Choosing a source changes what the matches are a share of; other terms do not.
        sources = chosen.sources_in_scope()
        among = {key: sums for key, sums in whole.items() if key[0] in sources}
        answer = {**_totals(among, matching), **chosen.status, **problems(run, chosen)}
        by_source = _merged(among, 0), _merged(matching, 0)
        answer["sources"] = [
            {"name": sources[source], **_figures(sums, by_source[1][source])}
            for source, sums in by_source[0].items()
        ]
        if run.manifest.section("tracer"):
            answer["tracer"] = importlib.import_module(".tracer", __package__).totals(run, chosen)
    return answer


def _table(chosen: Selection, where: str) -> Table:
    by_step = "GROUP BY source, step"
    rows = chosen.query(
        f"SELECT source, step, {', '.join(_SUMS.values())} FROM rollouts r WHERE {where} {by_step}"
    )
    table = {row[:2]: Counter(dict(zip(_SUMS, row[2:], strict=True))) for row in rows}
    # Few rollouts are flagged, so a second pass over only those beats five more sums over all.
    counts = ", ".join(f"sum(flags & {bit} != 0)" for bit in FLAGS.values())
    for row in chosen.query(
        f"SELECT source, step, {counts} FROM rollouts r WHERE {IS_FLAGGED} AND {where} {by_step}"
    ):
        table[row[:2]].update(dict(zip(FLAGS, row[2:], strict=True)))
    return table


def _merged(table: Table, axis: int) -> dict[Any, Sums]:
    merged: dict[Any, Sums] = defaultdict(Counter)
    for key, sums in table.items():
        merged[key[axis]].update(sums)
    return merged


def _totals(among: Table, matching: Table) -> dict[str, Any]:
    all_steps, matching_steps = _merged(among, 1), _merged(matching, 1)
    everything, matches = Counter[str](), Counter[str]()
    for step, sums in all_steps.items():
        everything.update(sums)
        matches.update(matching_steps[step])
    steps = sorted(step for step in all_steps if step is not None)
    rest_scored = everything["scored"] - matches["scored"]
    return {
        **_figures(everything, matches),
        "score_mean_rest": _mean(everything["score"] - matches["score"], rest_scored),
        "first_step": next((step for step in steps if matching_steps[step]["rollouts"]), None),
        "steps": [
            {"step": step, **_figures(all_steps[step], matching_steps[step])}
            for step in [*steps, *([None] if None in all_steps else [])]
        ],
    }


def _figures(among: Sums, matches: Sums) -> dict[str, Any]:
    return {
        "rollouts": among["rollouts"],
        "matches": matches["rollouts"],
        "scored": matches["scored"],
        "score_mean": _mean(matches["score"], matches["scored"]),
        "score_mean_all": _mean(among["score"], among["scored"]),
        "chars_mean": _mean(matches["chars"], matches["rollouts"]),
        "turns_mean": _mean(matches["turns"], matches["rollouts"]),
        **{flag: matches[flag] for flag in FLAGS},
    }


def _mean(total: float, count: int) -> float | None:
    return float(f"{total / count:.12g}") if count else None
