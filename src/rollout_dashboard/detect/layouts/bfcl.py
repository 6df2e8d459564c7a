"""The Berkeley Function Calling Leaderboard: `result/MODEL/**/*_result.json`, and `score/`.

A score file opens with the totals, and then lists only the failures.
"""

from __future__ import annotations

import glob
import re
from pathlib import Path
from typing import Any

from ...renderer.dashboard_lib.files.containers import read_records
from ...renderer.dashboard_lib.files.record import Record
from ...renderer.dashboard_lib.files.tree import Tree, join
from .base import Finding, Framework, Seen

_FOLDERS = ("*", "*/*", "*/*/*")  # a model, and since version 4 a category or two
_NO_SCORES = "There are no scores, since no whole score file covers all of these results."
_FEW_PROMPTS = "The score file lists only the failures, so only those have their prompts."


def recognise(tree: Tree, directory: str) -> Finding | None:
    """A source for each model and category."""
    if not any(entry.name == "result" and entry.is_dir for entry in tree.entries(directory)):
        return None
    base = join(glob.escape(directory), "")
    files = tree.glob([f"{base}result/{folder}/BFCL_v*_result.json" for folder in _FOLDERS])
    if not files:
        return None
    finding = Finding("BFCL", claimed=list(map(glob.escape, files)))
    for file in files:
        name = file.removeprefix(join(directory, "result/")).removesuffix("_result.json")
        scores, count = join(directory, f"score/{name}_score.json"), _lines_in(tree.root / file)
        entry = _with_scores(_entry(_first_record(tree.root / file)), tree.root, scores, count)
        source = {"name": name, "file": file, "glob": glob.escape(file), "n_rollouts": count}
        finding.sources.append(source | entry | {"signals": ["records as BFCL writes them"]})
        if (tree.root / scores).is_file():
            finding.ignored[glob.escape(scores)] = "lists the failures among the results"
    return finding


def _entry(first: dict[str, Any]) -> dict[str, Any]:
    fields = {"id": "id", "content_completion": {"path": "result", "as": "calls"}, "task": "id"}
    has_reasoning = isinstance(first.get("reasoning_content"), str)
    reasoning = {"content_reasoning": "reasoning_content"} if has_reasoning else {}
    return {"format": "prompt_completion", "fields": fields | reasoning}


def _with_scores(entry: dict[str, Any], root: Path, scores: str, count: int) -> dict[str, Any]:
    """An unlisted result is right only if all were graded, and every failure is listed."""
    totals, failures = _first_record(root / scores), _lines_in(root / scores) - 1
    if (totals.get("total_count"), totals.get("correct_count")) != (count, count - failures):
        return entry | {"notes": _NO_SCORES}
    if not failures:
        return entry | {"fields": entry["fields"] | {"score": "$true"}}
    joined = {"content_prompt": "$joined.prompt.question[0]|$empty", "score": "$joined.valid|$true"}
    join_by_id = {"file": scores, "on": "id"}
    return entry | {"fields": entry["fields"] | joined, "join": join_by_id, "notes": _FEW_PROMPTS}


def _first_record(path: Path) -> dict[str, Any]:
    first = next(read_records(path), None) if path.is_file() else None
    return first.value if isinstance(first, Record) and isinstance(first.value, dict) else {}


def _lines_in(path: Path) -> int:
    """Those that hold a whole object. 0 if the file cannot be read."""
    try:
        with path.open("rb") as stream:
            return sum(line.rstrip().endswith(b"}") for line in stream)
    except OSError:
        return 0


def _entries(seen: Seen) -> list[dict[str, Any]]:
    is_named = re.search(r"BFCL_v\d[^/]*_result\.json$", seen.family.files[0])
    note = "The scores are under score/. To see them, open the folder that holds it."
    return [_entry(seen.first) | {"notes": note}] if is_named and seen.has("id", "result") else []


FRAMEWORK = Framework("BFCL", _entries)
