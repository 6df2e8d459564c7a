"""Scores kept in a file for each episode, elsewhere in the run and under the episode's name.

SWE-bench does so: `trajs/TASK.traj` is graded in `logs/TASK/report.json`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ..renderer.dashboard_lib.core.fieldpath import Wild
from ..renderer.dashboard_lib.manifest import NAME_SLOT, episode_name
from .examine import Verdict
from .ranking.columns import Columns, spell
from .ranking.score_names import name_sureness
from .ranking.scores import holds_scores
from .sample import sample_files, spread

_PART_OF_A_PATH = re.compile(r"(?<![^/])[^/.]+")
_MOST_TEMPLATES, _FILES_OPENED = 4, 6


def join_scores_by_name(root: Path, verdicts: list[Verdict]) -> None:
    """Complete each unscored source that has a rollout a file."""
    unread = {file: v for v in verdicts if not v.readings for file in v.family.files}
    for verdict in verdicts:
        if len(verdict.readings) != 1 or not verdict.is_one_rollout_a_file:
            continue
        entry, files = verdict.readings[0].entry, verdict.family.files
        names = set(map(episode_name, files))
        is_unscored = "score" not in entry.get("fields", {"score": None}) and "join" not in entry
        if not is_unscored or len(names) < max(2, len(files)):
            continue
        for template, own in _named_alike(names, list(unread)).items():
            if len(own) * 2 >= len(names) and (score := _score_in(root, own)):
                entry["join"] = {"file": template}
                entry["fields"] |= {"score": f"$joined.{score}"}
                verdict.readings[0].notes.append(f"The scores are from {template}.")
                for other in {unread[file] for file in own}:
                    other.reason = "holds the scores, which are shown with the answers"
                    other.rejected = []
                break


def _named_alike(names: set[str], files: list[str]) -> dict[str, dict[str, str]]:
    """For the commonest paths with NAME_SLOT in them, each file that fits and its name."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for file in (file for file in files if file.endswith(".json")):
        if name := next(filter(names.__contains__, _PART_OF_A_PATH.findall(file)), None):
            template = re.sub(rf"(?<![^/]){re.escape(name)}(?=[/.])", NAME_SLOT, file)
            found[template][file] = name
    return dict(sorted(found.items(), key=lambda item: -len(item[1]))[:_MOST_TEMPLATES])


def _score_in(root: Path, names: dict[str, str]) -> str | None:
    """The path of a field that is surely the score, at the top or under the episode's name."""
    sample = sample_files(root, spread(list(names), _FILES_OPENED))
    if not sample.is_one_document or not all(isinstance(r, dict) for r in sample.records):
        return None
    records = list(zip(sample.records, map(names.get, sample.file_of), strict=True))
    is_keyed = all(list(record) == [name] for record, name in records)
    columns = Columns([record[name] if is_keyed else record for record, name in records], "")
    scores = [c for c in columns.beside(()) if name_sureness(c) > 0.66 and holds_scores(c)]
    best = max(scores, key=name_sureness, default=None)
    return spell((Wild.VALUES,) * is_keyed + best.path) if best else None
