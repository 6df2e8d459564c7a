"""Records and files that could not be read, each with its place."""

from __future__ import annotations

import json
from typing import Any

from .. import limits
from ..files.record import Problem
from ..index.selection import Selection
from ..run import Run

# A chunk numbers its lines from its own start, since chunks are read in any order.
_PROBLEMS = """
    SELECT u.unit, p.file, p.reason, p.waiting, p.line + (
        SELECT total(lines) FROM chunks WHERE unit = c.unit AND start < c.start) AS line
    FROM problems p JOIN units u ON u.id = p.unit JOIN chunks c ON c.id = p.chunk
    ORDER BY p.unit, c.start, p.rowid LIMIT :most
"""


def problems(run: Run, chosen: Selection) -> dict[str, Any]:
    listed, count = chosen.remembered("problems", lambda: _indexed(chosen), of_whole_run=True)
    unread = run.index.survey.problems
    shown = [*unread, *listed][: limits.PROBLEMS_LISTED]
    return {"problems": described(shown), "problem_count": count + len(unread)}


def described(found: list[Problem]) -> list[dict[str, Any]]:
    return [
        {"file": p.file, "line": p.line, "reason": p.reason, "waiting": p.waiting} for p in found
    ]


def _indexed(chosen: Selection) -> tuple[list[Problem], int]:
    listed = [
        Problem(reason, line and int(line), file or json.loads(unit)[0], bool(waiting))
        for unit, file, reason, waiting, line in chosen.query(
            _PROBLEMS, most=limits.PROBLEMS_LISTED
        )
    ]
    return listed, int(chosen.query("SELECT total(count) FROM problems").fetchone()[0])
