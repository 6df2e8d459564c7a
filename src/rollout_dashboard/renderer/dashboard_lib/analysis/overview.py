"""What a run holds: the summary that the page polls."""

from __future__ import annotations

from typing import Any

from ..index.selection import Selection
from ..question import Question
from ..run import Run


def overview(run: Run, question: Question) -> dict[str, Any]:
    with run.select(question, "") as everything:
        contents = everything.remembered("contents", lambda: _contents(run, everything))
    manifest, unread = run.manifest, run.index.survey.problems
    config = manifest.section("config")
    return {
        "run_id": manifest.run_id,
        "version": f"{everything.version}-{run.stamp()}",
        **everything.status,
        "live": run.is_live,
        "error": run.error,
        "uncovered": run.uncovered,
        **contents,
        "problem_count": contents["problem_count"] + sum(not problem.waiting for problem in unread),
        "has": contents["has"]
        | {
            "metrics": bool(manifest.section("metrics").get("file")),
            "config": bool(config.get("file") or config.get("values")),
            "tracer": bool(manifest.section("tracer")),
        },
    }


def _contents(run: Run, everything: Selection) -> dict[str, Any]:
    def exists(condition: str) -> bool:
        return bool(everything.query(f"SELECT 1 FROM rollouts WHERE {condition}").fetchone())

    figures = {
        source: rest
        for source, *rest in everything.query(
            "SELECT source, count(*), min(score), max(score), min(step), max(step)"
            " FROM rollouts GROUP BY source"
        )
    }
    scores = [value for row in figures.values() for value in row[1:3] if value is not None]
    steps = {value for row in figures.values() for value in row[3:5] if value is not None}
    formats = {recipe: source.format for recipe, source in run.index.sources.items()}
    order = {recipe: place for place, recipe in enumerate(formats)}
    listed = everything.query(
        "SELECT source, name, recipe, sum(episodes) FROM units u JOIN sources s ON s.id = u.source"
        " GROUP BY source"
    )
    has_groups = exists("grp IS NOT NULL GROUP BY source, step, grp HAVING count(*) > 1")
    tasks_recur = has_groups or len(steps) > 1 or len(figures) > 1
    (problem_count,) = everything.query("SELECT sum(count) FROM problems WHERE NOT waiting")
    return {
        "problem_count": problem_count[0] or 0,
        "rollouts": sum(row[0] for row in figures.values()),
        "score_range": [min(scores), max(scores)] if scores else None,
        "sources": [
            {
                "name": name,
                "format": formats.get(recipe),
                "rollouts": figures.get(source, [0])[0],
                "episodes": episodes,
            }
            for source, name, recipe, episodes in sorted(listed, key=lambda s: order.get(s[2], 0))
            if source in figures or episodes
        ],
        "has": {
            "steps": bool(steps),
            "groups": has_groups,
            "tasks": bool(scores) and tasks_recur and exists("task IS NOT NULL"),
            "scores": bool(scores),
        },
    }
