"""Write entries of `rollout_sources`: exact globs, readable names and estimated counts."""

from __future__ import annotations

import glob
import math
import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import Any

from ..renderer.dashboard_lib.files.containers import Container, is_seekable, read_records
from ..renderer.dashboard_lib.files.streams import without_compression
from ..renderer.dashboard_lib.files.tree import Tree
from ..renderer.dashboard_lib.manifest import DOUBTFUL
from .examine import Verdict
from .families import ANY, Family, split_extension, without_slots
from .names import phrase, vocabulary, words
from .readings import Reading
from .sample import size_of, spread
from .signals import OUTPUT_FILES

_SAYS_NOTHING = vocabulary(
    "output log result eval rollout sample data all run_default trace monitor file stream"
    " completion trajectory generation dumped_eval event orchestrator model_answer"
)
_PLAIN_WORDS = OUTPUT_FILES | vocabulary("train training eval val validation test data log")
# The time at which a file was begun, and the random id that Inspect adds.
_STAMP = re.compile(r"20\d\d-?\d\d-?\d\d[T_-][\d:+.-]{4,}|_(?=\w*[A-Z]\w*$)[A-Za-z\d]{22}$")
_FILES_MEASURED, _BYTES_COUNTED = 64, 8 << 20
_FIELD_ORDER = ("id", "content", "score", "step", "group", "task")


def measure(tree: Tree, verdict: Verdict) -> None:
    """Estimate how many rollouts the whole family holds for each one in the sample."""
    files, sample = verdict.family.files, verdict.sample
    opened = len(set(sample.file_of)) or 1
    is_episodes = (sample.is_one_document and verdict.is_episode) or verdict.is_one_rollout_a_file
    if is_episodes or not sample.records:
        verdict.scale = len(files) / opened
    elif sample.bytes_covered and not (sample.is_whole and opened == len(files)):
        sizes = [size_of(tree.root / file) for file in spread(files, _FILES_MEASURED)]
        verdict.scale = max(1, sum(sizes) / len(sizes) * len(files) / sample.bytes_covered)


def count_exactly(tree: Tree, verdicts: list[Verdict]) -> None:
    """Sources compete by their sizes, and a file's first records may be unlike the rest."""
    estimated = [v for v in verdicts if v.readings and v.scale > 1 and len(v.family.files) == 1]
    budget = _BYTES_COUNTED
    for verdict in estimated if len(estimated) > 1 else ():
        path, sample = tree.root / verdict.family.files[0], verdict.sample
        is_plain = sample.container in (Container.ARRAY, Container.TABLE) and is_seekable(path)
        if is_plain and not verdict.readings[0].is_in_a_log and size_of(path) <= budget:
            budget -= size_of(path)
            verdict.scale = sum(1 for _ in read_records(path)) / len(sample.records)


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
            elif family.is_rotated and not one_file:
                entry["glob"] = [
                    glob.escape(family.template) + end for end in ("", ".[0-9]", ".[0-9][0-9]")
                ]
            elif glob.has_magic(family.files[0]):
                entry["glob"] = glob.escape(family.files[0])
            entry["n_rollouts"] = round(reading.rollouts * verdict.scale)
            entry |= reading.entry
            _name_episodes(entry, verdict)
            if "fields" in entry:
                entry["fields"] = dict(sorted(entry["fields"].items(), key=_field_place))
            if reading.notes:
                entry["notes"] = " ".join(reading.notes)
            if not verdict.framework:
                entry |= _doubts(reading)
            entries.append(entry | {"signals": [*map(str, reading.signals), *reading.evidence]})
    taken = Counter(entry["name"] for entry in entries)
    for entry in entries:
        if taken[entry["name"]] > 1:
            pattern = entry.get("glob")
            entry["name"] = pattern if isinstance(pattern, str) else entry["file"]
    return entries


def _doubts(reading: Reading) -> dict[str, Any]:
    confidence = min(reading.confidence, DOUBTFUL - 0.01) if reading.doubts else reading.confidence
    doubts = {"doubts": reading.doubts} if reading.doubts else {}
    # Rounded down, so that a doubtful source never reaches the bar.
    rounded = math.floor(min(confidence, 0.99) * 100 + 1e-9) / 100
    return {"confidence": rounded, **doubts, "alternatives": reading.alternatives}


def _field_place(field: tuple[str, Any]) -> int:
    kind = field[0].partition("_")[0]
    return _FIELD_ORDER.index(kind) if kind in _FIELD_ORDER else len(_FIELD_ORDER)


def _glob(family: Family, everything: list[Family]) -> dict[str, Any]:
    pattern = family.pattern
    exclude: list[str] = []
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
    parts = [
        without_slots(_STAMP.sub("", part))
        for part in split_extension(family.template)[0].split("/")
    ]
    parts = list(dict.fromkeys(part.lstrip(".") for part in parts if part))
    telling = [p for p in parts if phrase(p) not in _SAYS_NOTHING or p.lower() == "eval"]
    telling += [reading.name] if reading.name else []
    fallback = [
        part for part in parts if phrase(part) not in ("orchestrator", "event", "data", "all")
    ]
    name = "/".join(telling or fallback[-1:] or ["rollouts"])
    is_plain = re.fullmatch("[a-z_]+", name) and _PLAIN_WORDS.issuperset(words(name))
    return name.replace("_", " ").capitalize() if is_plain else name


def _name_episodes(entry: dict[str, Any], verdict: Verdict) -> None:
    """An episode without an id of its own goes by its file or directory."""
    fields, family = entry.get("fields"), verdict.family
    if fields and verdict.is_one_rollout_a_file:
        parts = family.template.split("/")
        varying = [n for n, part in enumerate(parts) if without_slots(part) != part or ANY in part]
        own = f"$path[{(varying or [len(parts) - 1])[-1] - len(parts)}]"
        if fields.get("id", "$path[-1]") == "$path[-1]":
            entry["fields"] = fields | {"id": own}
