"""EvalScope: `reviews/MODEL/SET_SUBSET.jsonl` repeats `predictions/` and adds the scores."""

from __future__ import annotations

import glob
from itertools import islice
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.values import dig, objects
from ...renderer.dashboard_lib.files.containers import read_records
from ...renderer.dashboard_lib.files.record import Record
from ...renderer.dashboard_lib.files.tree import Tree, join
from .base import Finding, Framework, Seen

_FOLDERS = ("reviews", "predictions")


def _is_own(row: dict[str, Any]) -> bool:
    is_prediction = {"messages", "model_output"} <= row.keys()
    is_review = "sample_score" in row and bool(row.keys() & {"messages", "input"})
    return "index" in row and (is_prediction or is_review)


def _main_score(rows: list[dict[str, Any]]) -> str | None:
    """The path of the value that `main_score_name` picks, or else of the first."""
    for row in rows:
        score = dig(row, "sample_score", "score")
        if isinstance(values := dig(score, "value"), dict) and values:
            name = score.get("main_score_name")
            name = name if isinstance(name, str) and name in values else next(iter(values))
            return f"sample_score.score.value.{fieldpath.escape(name)}"
    return None


def _entry(rows: list[dict[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": "index", "content": "messages"}
    if score := _main_score(rows):
        fields |= {"score": score, "group": "sample_score.group_id"}
    if targets := [row["target"] for row in rows if "target" in row]:
        is_wrapped = all(isinstance(target, list) and len(target) == 1 for target in targets)
        fields["reference"] = "target[0]" if is_wrapped else "target"
    if "messages" not in rows[0]:  # some versions' reviews have the exchange as two texts
        del fields["content"]
        fields["content_prompt"] = "input|messages[:-1]"
        fields["content_completion"] = "sample_score.score.prediction|messages[-1]"
        return {"format": "prompt_completion", "fields": fields}
    return {"format": "conversation_list", "fields": fields}


def recognise(tree: Tree, directory: str) -> Finding | None:
    """A source for each model and subset. A prediction counts until its review is written."""
    if not any(entry.name in _FOLDERS and entry.is_dir for entry in tree.entries(directory)):
        return None
    base, subsets = join(glob.escape(directory), ""), dict[str, list[str]]()
    for folder in _FOLDERS:
        for file in tree.glob([f"{base}{folder}/*/*.jsonl"]):
            subsets.setdefault("/".join(file.split("/")[-2:]), []).append(file)
    finding = Finding("EvalScope")
    for name, files in subsets.items():
        records = islice(read_records(tree.root / files[0]), 8)
        rows = objects([record.value for record in records if isinstance(record, Record)])
        if rows and _is_own(rows[0]):
            patterns = [f"{base}{folder}/{glob.escape(name)}" for folder in _FOLDERS]
            finding.claimed += patterns
            finding.sources.append(
                {"name": name.rpartition(".jsonl")[0], "file": files[0], "glob": patterns}
                | {"n_rollouts": None, **_entry(rows), "unique": "index"}
                | {"signals": ["records as EvalScope writes them"]}
            )
        elif rows and not finding.sources:
            return None
    return finding if finding.sources else None


def _entries(seen: Seen) -> list[dict[str, Any]]:
    return [_entry(seen.rows)] if _is_own(seen.first) else []


FRAMEWORK = Framework("EvalScope", _entries)
