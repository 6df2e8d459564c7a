"""Verdicts on families to entries of `rollout_sources`: copies dropped, globs exact, names unique."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import Any

from ..renderer.dashboard_lib.files.streams import without_compression
from ..renderer.dashboard_lib.files.tree import Tree
from .examine import Verdict
from .families import ANY, Family, split_extension, without_slots
from .infer.columns import Columns
from .infer.content import prompt_rank
from .infer.names import phrase, vocabulary
from .infer.reading import Reading
from .sample import spread

_SAYS_NOTHING = vocabulary(
    "output log result eval rollout sample data all run_default trace monitor file stream completion"
    " trajectory generation dumped_eval event orchestrator model_answer"
)
_FILES_MEASURED = 64
_FIELD_ORDER = ("id", "content", "score", "step", "group", "task")


def drop_copies(verdicts: list[Verdict]) -> None:
    """Take the readings away from files that only repeat others."""
    for framework in {v.framework.name: v.framework for v in verdicts if v.framework}.values():
        for pattern, reason in framework.companions.items():
            companions = [v for v in verdicts if re.search(pattern, v.family.files[0])]
            if any(v.framework is framework and v not in companions for v in verdicts):
                for verdict in companions:
                    verdict.readings, verdict.reason, verdict.is_copy = [], reason, True
    by_opening: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.readings and len(opening := repr(verdict.readings[0].outputs)) > 100:
            by_opening.setdefault(opening, []).append(verdict)
    for alike in by_opening.values():
        fullest, *others = sorted(
            alike, key=lambda v: (-len(v.sample.keys), v.family.extension == ".csv")
        )
        for other in others:
            if _is_copy(other, fullest):
                other.readings, other.is_copy = [], True
                other.reason = f"repeats the rollouts of {fullest.family.shown}"
    _drop_rendered_views(verdicts)


def _is_copy(copy: Verdict, original: Verdict) -> bool:
    """Both open with the same outputs. Two runs may too, so their names must be related."""
    first, second = (posixpath.dirname(v.family.template) for v in (copy, original))
    stems = sorted((without_slots(v.family.stem) for v in (copy, original)), key=len)
    is_related = stems[0] in stems[1] or copy.sample.keys < original.sample.keys
    is_fuller = original.rollouts >= 0.9 * copy.rollouts
    return first == second and is_related and is_fuller


def _drop_rendered_views(verdicts: list[Verdict]) -> None:
    structured = {
        split_extension(v.family.template)[0].removesuffix("_logtree"): v.family
        for v in verdicts
        if v.readings and v.sample.records
    }
    for verdict in verdicts:
        original = structured.get(split_extension(verdict.family.template)[0])
        if original and verdict.family.extension in (".html", ".htm", ".txt", ".md"):
            verdict.readings, verdict.is_copy = [], True
            verdict.reason = f"rendered view of {posixpath.basename(original.shown)}"


def measure(tree: Tree, verdict: Verdict) -> None:
    """Estimate how many rollouts the whole family holds for each one in the sample."""
    files, sample = verdict.family.files, verdict.sample
    opened = len(set(sample.file_of)) or 1
    if (sample.is_one_document and verdict.is_episode) or not sample.records:
        verdict.scale = len(files) / opened
    elif sample.bytes_covered and not (sample.is_whole and opened == len(files)):
        sizes = [_size(tree, file) for file in spread(files, _FILES_MEASURED)]
        verdict.scale = max(1, sum(sizes) / len(sizes) * len(files) / sample.bytes_covered)


def _size(tree: Tree, file: str) -> int:
    try:
        return os.stat(tree.root / file).st_size
    except OSError:
        return 0


def entries_of(
    verdicts: list[Verdict], others: list[Family], *, one_file: bool
) -> list[dict[str, Any]]:
    """`others` are further files that a glob must not take in."""
    everything = [verdict.family for verdict in verdicts] + others
    entries = []
    for verdict in verdicts:
        family = verdict.family
        for reading in verdict.readings:
            entry: dict[str, Any] = {"name": _name(family, reading), "file": family.files[0]}
            if family.has_slots and not one_file:
                entry |= _glob(family, everything)
            elif glob.has_magic(family.files[0]):
                entry["glob"] = glob.escape(family.files[0])
            entry["n_rollouts"] = round(reading.rollouts * verdict.scale)
            entry |= reading.entry
            _name_episodes(entry, verdict)
            _join_prompts(entry, verdict, verdicts, reading)
            if "fields" in entry:
                entry["fields"] = dict(sorted(entry["fields"].items(), key=_field_place))
            if reading.notes:
                entry["notes"] = " ".join(reading.notes)
            entries.append(entry | {"signals": list(map(str, reading.signals))})
    taken = Counter(entry["name"] for entry in entries)
    for entry in entries:
        if taken[entry["name"]] > 1:
            entry["name"] = f"{entry['name']} ({entry.get('glob', entry['file'])})"
    return entries


def _field_place(field: tuple[str, Any]) -> int:
    kind = field[0].partition("_")[0]
    return _FIELD_ORDER.index(kind) if kind in _FIELD_ORDER else len(_FIELD_ORDER)


def _glob(family: Family, everything: list[Family]) -> dict[str, Any]:
    pattern, exclude = family.pattern, []
    for other in everything:
        if other is not family and _matches(other.files[0], pattern):
            is_wider = any(_matches(file, other.pattern) for file in spread(family.files, 50))
            exclude += map(glob.escape, other.files) if is_wider else [other.pattern]
    return {"glob": pattern, "exclude": sorted(exclude)} if exclude else {"glob": pattern}


def _matches(path: str, pattern: str) -> bool:
    is_as_deep = path.count("/") == pattern.count("/")
    return is_as_deep and fnmatchcase(without_compression(path), pattern)


def _name(family: Family, reading: Reading) -> str:
    """From the path, less what only says that these are rollouts."""
    parts = [without_slots(part) for part in split_extension(family.template)[0].split("/")]
    parts = list(dict.fromkeys(part.lstrip(".") for part in parts if part))
    telling = [p for p in parts if phrase(p) not in _SAYS_NOTHING or p.lower() == "eval"]
    telling += [reading.name] if reading.name else []
    fallback = [part for part in parts if phrase(part) not in ("orchestrator", "event", "data")]
    name = "/".join(telling or fallback[-1:] or ["rollouts"])
    is_plain = re.fullmatch(r"[a-z]+(_[a-z]+)?", name)
    return name.replace("_", " ").capitalize() if is_plain else name


def _name_episodes(entry: dict[str, Any], verdict: Verdict) -> None:
    """An episode without an id of its own goes by its file or directory."""
    fields, family = entry.get("fields"), verdict.family
    if fields and verdict.is_episode and verdict.rollouts == len(family.files):
        parts = family.template.split("/")
        varying = [n for n, part in enumerate(parts) if without_slots(part) != part or ANY in part]
        own = f"$path[{(varying or [len(parts) - 1])[-1] - len(parts)}]"
        if fields.get("id", "$path[-1]") == "$path[-1]":
            entry["fields"] = fields | {"id": own}


def _join_prompts(
    entry: dict[str, Any], verdict: Verdict, verdicts: list[Verdict], reading: Reading
) -> None:
    """Answers that name their question by an id get its text from the file of questions."""
    fields = entry.get("fields", {})
    key = fields.get("task") or fields.get("id")
    if (
        entry["format"] != "prompt_completion"
        or "content_prompt" in fields
        or not isinstance(key, str)
    ):
        return
    wanted = {str(record.get(key)) for record in verdict.sample.records if isinstance(record, dict)}
    for other in verdicts:
        file = other.family.files[0]
        is_above = verdict.family.files[0].startswith(posixpath.dirname(file))
        if other.readings or other.is_copy or key not in other.sample.keys or not is_above:
            continue
        columns = Columns(other.sample.records, other.family.stem)
        known = {str(r.get(key)) for r in other.sample.records if isinstance(r, dict)}
        asked = [c for c in columns.all if prompt_rank(c) is not None and not c.levels]
        if not asked and phrase(other.family.stem) in ("question", "prompt"):
            asked = [c for c in columns.all if c.phrase in ("turn", "text") and not c.levels]
        if (
            asked
            and len(other.family.files) == 1
            and len(wanted & known) * 2 > min(len(wanted), len(known))
        ):
            entry["join"] = {"file": file, "on": key}
            entry["fields"] = {"content_prompt": f"$joined.{asked[0].spelled}", **fields}
            reading.notes.append(f"Prompts are from {file}, matched by {key!r}.")
            other.reason = "holds the prompts, which are shown with their answers"
            return
