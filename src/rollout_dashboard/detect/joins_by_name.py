"""Scores and prompts kept in a file for each episode, elsewhere and under the episode's name.

SWE-bench does so: `trajs/TASK.traj` is graded in `logs/TASK/report.json`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ..renderer.dashboard_lib.core.fieldpath import Wild
from ..renderer.dashboard_lib.manifest import NAME_SLOT, episode_name
from .examine import Verdict
from .joins import add_join
from .ranking.columns import Columns, spell
from .ranking.score_names import name_sureness
from .ranking.scores import holds_scores
from .readings import Reading
from .sample import sample_files, spread
from .signals import is_named_for_prompts

_PART_OF_A_PATH = re.compile(r"(?<![^/])[^/.]+")
_MOST_TEMPLATES, _FILES_OPENED = 4, 6


def join_by_name(root: Path, verdicts: list[Verdict]) -> None:
    """Complete each source that has a rollout a file."""
    unread = {file: v for v in verdicts if not v.readings for file in v.family.files}
    for verdict in verdicts:
        is_plain_text = verdict.is_episode and not verdict.sample.records
        if len(verdict.readings) != 1 or not (verdict.is_one_rollout_a_file or is_plain_text):
            continue
        reading, files = verdict.readings[0], verdict.family.files
        names = set(map(episode_name, files))
        if "fields" not in reading.entry or len(names) < max(2, len(files)):
            continue
        for template, own in _named_alike(names, list(unread)).items():
            found = _offered(root, template, own, reading) if len(own) * 2 >= len(names) else {}
            for name in found:
                what = name.removeprefix("content_") + "s"
                add_join(reading.entry, {"file": template}, found)
                reading.notes.append(f"The {what} are from {template}.")
                for other in {unread[file] for file in own}:
                    other.reason = f"holds the {what}, which are shown with the answers"
                    other.rejected, other.is_joined = [], True


def _offered(root: Path, template: str, names: dict[str, str], reading: Reading) -> dict[str, str]:
    """The one field, if any, that these files could supply and the reading lacks."""
    fields = reading.entry["fields"]
    if "join" in reading.entry:
        return {}  # a wildcard into one joined file would find the other's fields too
    if template.endswith(".json"):
        score = None if "score" in fields else _score_in(root, names)
        return {"score": f"$joined.{score}"} if score else {}
    is_offered = reading.lacks_prompts and is_named_for_prompts(template)
    return {"content_prompt": "$joined[:]"} if is_offered else {}  # its field is named for the file


def _named_alike(names: set[str], files: list[str]) -> dict[str, dict[str, str]]:
    """For the commonest paths with NAME_SLOT in them, each file that fits and its name."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for file in (file for file in files if file.endswith((".json", ".txt"))):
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
    scores = [c for c in scores if c.phrase != "success" or c.varies]  # else the request's
    best = max(scores, key=name_sureness, default=None)
    return spell((Wild.VALUES,) * is_keyed + best.path) if best else None
