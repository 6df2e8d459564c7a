"""Which files were read, how, and which were not."""

from __future__ import annotations

import os
from typing import Any

from ..files.tree import natural_key
from ..index.inventory import RecipeCounts, counts_by_recipe
from ..index.selection import Selection
from ..index.units import within
from ..runs.question import Question
from ..runs.run import Run
from .context import metrics_files
from .problems import problems

_MOST_LINKS = 200


def files(run: Run, question: Question) -> dict[str, Any]:
    with run.select(question, "") as everything:
        answer = {"sources": _sources(run, everything), **problems(run, everything)}
    manifest = run.manifest
    ignored = manifest.data.get("ignored") or []
    return {
        "root": str(run.root),
        **everything.status,
        **answer,
        "metrics": manifest.section("metrics").get("file"),
        "config": [
            within(member.folder, file)
            for member in run.members
            if (file := member.manifest.section("config").get("file"))
        ],
        "ignored": list(map(_unread, ignored)),
        **metrics_files(run),
        "links": _links_that_leave(run),
        "uncovered": run.uncovered,
    }


def _unread(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"path": str(item), "reason": ""}
    return {key: value for key, value in item.items() if key != "alternatives"}


def _sources(run: Run, everything: Selection) -> list[dict[str, Any]]:
    counts = counts_by_recipe(everything)
    return [
        {
            "name": source.name,
            "format": source.format,
            "pattern": ", ".join(source.patterns),
            **counts.get(recipe, RecipeCounts())._asdict(),
            "notes": source.entry.get("notes"),
            "doubts": doubts if isinstance(doubts := source.entry.get("doubts"), list) else [],
            "fields": source.fields,
        }
        for recipe, source in run.index.sources.items()
    ]


def _links_that_leave(run: Run) -> list[dict[str, str]]:
    inside = os.path.join(os.path.realpath(run.root), "")
    links = sorted(run.index.survey.links, key=natural_key)
    targets = ((path, os.path.realpath(run.root / path)) for path in links)
    leaving = [{"path": path, "target": to} for path, to in targets if not to.startswith(inside)]
    return leaving[:_MOST_LINKS]
