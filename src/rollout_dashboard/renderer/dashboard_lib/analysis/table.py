"""Every question that a run answers, by the name of its route."""

from __future__ import annotations

import importlib
from typing import Any

from ..question import NotFound, Question
from ..run import Run

# Each is a function of a Run and a Question. Modules are imported on first use.
ANSWERS = {
    "run": "overview.overview",
    "rollouts": "listing.rollouts",
    "groups": "listing.groups",
    "rollout": "reading.rollout",
    "raw": "reading.raw",
    "stats": "stats.stats",
    "distribution": "distribution.distribution",
    "metrics": "context.metrics",
    "series": "context.series",
    "config": "context.config",
    "files": "files.files",
    "notes": "annotations.notes",
    "changes": "changes.changes",
    "rewarded": "changes.rewarded",
    "shifts": "shifts.shifts",
    "tasks": "tasks.tasks",
    "task": "tasks.task",
    "tracer": "tracer.board",
    "coverage": "tracer.coverage",
    "quality": "tracer.quality",
}


def answer(run: Run, name: str, question: Question) -> dict[str, Any]:
    if name not in ANSWERS:
        raise NotFound(f"There is no route api/{name}.")
    module, _, function = ANSWERS[name].partition(".")
    compute = getattr(importlib.import_module(f".{module}", __package__), function)
    result: dict[str, Any] = run.recovering(lambda: compute(run, question))
    return result
