"""The Berkeley Function Calling Leaderboard: `result/MODEL/**/*_result.json`, and `score/`.

A score file opens with the totals, and then lists only the failures.
"""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Any

from ...renderer.dashboard_lib.files.containers import read_records
from ...renderer.dashboard_lib.files.record import Record
from .base import Framework, Seen

_RESULT = re.compile(r"(?P<above>(?:.*/)?)result/(?P<model>.+/BFCL_v\d[^/]*)_result\.json")
_NO_SCORES = "There are no scores, since no score file covers all of these results."


def _entries(seen: Seen) -> list[dict[str, Any]]:
    file = seen.family.files[0]
    if not re.search(r"BFCL_v\d[^/]*_result\.json$", file) or not seen.has("id", "result"):
        return []
    calls = {"path": "result", "as": "sections"}  # their arguments are JSON within JSON
    fields = {"id": "id", "content_completion": calls, "task": "id"}
    entry: dict[str, Any] = {"format": "prompt_completion", "fields": fields}
    found = _RESULT.fullmatch(file) if len(seen.family.files) == 1 else None
    scores = f"{found['above']}score/{found['model']}_score.json" if found else ""
    totals = _totals(seen.tree.root / scores) if scores else {}
    if totals.get("total_count") != sum(1 for _ in read_records(seen.tree.root / file)):
        return [entry | {"notes": _NO_SCORES}]
    if totals.get("correct_count") == totals["total_count"]:
        return [entry | {"fields": fields | {"score": "$true"}}]
    fields |= {
        "content_prompt": "$joined.prompt.question[0]|$empty",
        "score": "$joined.valid|$true",
    }
    notes = "The score file lists only the failures, so only those have their prompts."
    return [entry | {"join": {"file": scores, "on": "id"}, "notes": notes}]


def _totals(path: Path) -> dict[str, Any]:
    first = next(islice(read_records(path), 1), None) if path.is_file() else None
    return first.value if isinstance(first, Record) and isinstance(first.value, dict) else {}


FRAMEWORK = Framework(
    "BFCL",
    _entries,
    r"/BFCL_v\d[^/]*_(?:result|score)\.json$",
    {r"BFCL_v\d[^/]*_score\.json$": "lists the failures among the results"},
)
