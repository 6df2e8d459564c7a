"""Totals and per-step figures, for the rollouts that match and for those they are among."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from ..index.aggregate import count, total
from ..index.schema import FLAGS
from ..index.selection import Selection
from ..index.step_sums import stored_sums
from ..runs.question import Question
from ..runs.run import Run
from .intervals import rounded
from .problems import problems
from .suggestions import suggested

Sums = Counter[str]
Table = dict[tuple[str, Any], Sums]  # by source and step

_SUMS = {
    "rollouts": count(),
    "scored": count("score"),
    "score": total("score"),
    "chars": total("chars"),
    "turns": total("turns"),
}


def stats(run: Run, question: Question) -> dict[str, Any]:
    """With `by`, also the mean of the column `of` for each value of that column."""
    with run.select(question) as chosen:
        # Choosing a source changes what the matches are a share of; other terms do not.
        sources = set(chosen.sources_in_scope().values())
        everything = chosen.everything()
        whole = _table(everything if chosen.asks_about_abandoned else everything.surviving())
        among = {key: sums for key, sums in whole.items() if key[0] in sources}
        matching = _table(chosen.surviving())
        answer = {**_totals(among, matching), **chosen.status, **problems(run, chosen)}
        if chosen.has_resumed:  # the totals count what lists show, abandoned attempts included
            answer["rollouts"] = everything.where_in("source", sources).count()
            answer["matches"] = chosen.count()
        by_source = _merged(among, 0), _merged(matching, 0)
        answer["sources"] = [
            {"name": source, **_figures(sums, by_source[1][source])}
            for source, sums in by_source[0].items()
        ]
        if run.manifest.section("tracer"):
            from .tracer import totals

            answer["tracer"] = totals(run, chosen)
    answer |= suggested(run, question, answer["matches"], chosen.complete)
    if question.text("by") or question.text("of"):
        from .grouping import grouped

        by = question.text("by", "source")
        groups = grouped(
            run, Question(question.params | {"by": by, "prompts": "1"}, question.patience)
        )
        answer |= groups | {"complete": chosen.complete and groups["complete"]}
    return answer


def _table(chosen: Selection) -> Table:
    def find() -> Table:
        stored = stored_sums(chosen)
        rows = stored or chosen.aggregate(["source", "step"], list(_SUMS.values()))
        table = {row[:2]: Counter(dict(zip(_SUMS, row[2:], strict=True))) for row in rows}
        # Few rollouts are flagged, so a second pass over those beats five more sums over all.
        counts = [count(where=f"is:{flag}") for flag in FLAGS]
        for row in chosen.flagged().aggregate(["source", "step"], counts):
            table[row[:2]].update(dict(zip(FLAGS, row[2:], strict=True)))
        return table

    return chosen.remembered("sums", find)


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


def _mean(amount: float, rollouts: int) -> float | None:
    return rounded(amount / rollouts) if rollouts else None
