"""Walk a run by names alone, letting known layouts claim what is theirs."""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..renderer.dashboard_lib.core import own_files
from ..renderer.dashboard_lib.files.streams import without_compression
from ..renderer.dashboard_lib.files.tree import Entry, Tree, natural_key
from .families import directory_template
from .large_directories import Visits, sample_entries
from .layouts.base import Finding
from .layouts.table import DEEP_PATHS, DIRECTORY_LAYOUTS
from .names import vocabulary
from .sample import opening_of

_SKIPPED_DIRECTORIES = vocabulary("__pycache__ node_modules site-packages __MACOSX")
# A model's path such as `./tuned`, made into a file's name, opens with a dot too.
_HIDDEN = re.compile(r"\.(?!\.?-)")
_HIDDEN_BUT_USEFUL = vocabulary(".hydra .art")
_BINARY = vocabulary("bin safetensors pt pth ckpt pkl pickle npy npz gguf onnx h5 distcp pyc so")
_PICKLES = vocabulary("pt pth ckpt pkl pickle")
_NOT_DATA = vocabulary(
    "py sh ipynb js ts css c cc cpp h rs go java rst tex pdf png jpg jpeg gif svg webp mp3 mp4 wav"
    " jinja lock patch diff model tar zip whl db sqlite xls docx xml tmp ini cfg"
)
STRUCTURED = vocabulary("json jsonl ndjson csv tsv xlsx parquet arrow feather")
_BACKUP = re.compile(r"\.(?:bak|back|backup)\d*$")
_MARKS_A_RUN = re.compile(r"(?:config|args|hparams)\.(?:json|ya?ml|toml)")
# Below the depth limit the walk looks only for known frameworks, and only so far.
_DEEP_ENTRIES = 50_000
_DEEP_DIRECTORIES = 3_000
_DEEP_ALIKE = 200
_MOST_FILES_OF_A_LAYOUT = 30_000


@dataclass
class Survey:
    """What a walk found. Paths are relative to the run."""

    files: list[str] = field(default_factory=list)  # that may hold records or settings
    deep_files: list[str] = field(default_factory=list)  # named as a known framework's
    other_files: list[str] = field(default_factory=list)  # code, images and the like
    pickles: list[str] = field(default_factory=list)  # named as if they held rollouts
    # Everything else that is not opened, as a path or `directory/`, with the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # second names for what is in the run
    tfevents: list[str] = field(default_factory=list)
    cut_off: set[str] = field(default_factory=set)
    # The deepest level with a file that was cut off. 0 if the walk gave up before it saw them all.
    deepest_level: int = 0
    # Files and directories that were looked at in place of many, and how many each stands for.
    samples: dict[str, float] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)  # directories, as others like them were seen
    unreadable: list[str] = field(default_factory=list)
    runs: set[str] = field(default_factory=set)  # directories with a config of their own
    findings: dict[str, Finding] = field(default_factory=dict)  # by directory


def _reason_to_skip(entry: Entry) -> str | None:
    if _HIDDEN.match(entry.name) and entry.name not in _HIDDEN_BUT_USEFUL:
        return "hidden"
    if entry.is_dir and entry.name in _SKIPPED_DIRECTORIES:
        return "code or a cache, not output"
    return None


class Walk:
    """Goes breadth first down to `depth`, and further only in search of known frameworks."""

    def __init__(self, tree: Tree, depth: int) -> None:
        self._tree, self._depth = tree, depth
        self._real_root = Path(os.path.realpath(tree.root))
        self._survey = Survey()
        self._claimed: set[str] = set()
        self._visits = Visits()
        self._deep_visits = Counter[str]()
        self._deep_entries = self._deep_directories = 0

    def survey(self, *, look_deeper: bool = True) -> Survey:
        """Visit the run's directories and sort their files by what may be in them."""
        pending = deque([(".", 0)])
        while pending:
            directory, level = pending.popleft()
            if level > self._depth and not (look_deeper and self._may_go_deeper(directory)):
                self._cut_off(directory)
                continue
            if self._visits.has_seen_enough(directory):
                self._survey.passed_over.add(directory)
                continue
            below = sorted(self._visit(directory, level), key=natural_key)
            if level > self._depth:  # depth first, so that what is begun is finished
                pending.extendleft((path, level + 1) for path in reversed(below))
            else:
                pending.extend((path, level + 1) for path in below)
        if self._is_over_budget():
            self._survey.deepest_level = 0
        return self._survey

    def _may_go_deeper(self, directory: str) -> bool:
        template = directory_template(directory)
        self._deep_visits[template] += 1
        if self._deep_visits[template] > _DEEP_ALIKE:
            return False
        if self._is_over_budget():
            return False
        self._deep_directories += 1
        self._deep_entries += len(self._tree.entries(directory))
        return True

    def _is_over_budget(self) -> bool:
        return self._deep_directories > _DEEP_DIRECTORIES or self._deep_entries > _DEEP_ENTRIES

    def _cut_off(self, directory: str) -> None:
        self._survey.cut_off.add("/".join(directory.split("/")[: self._depth + 1]))

    def _visit(self, directory: str, level: int) -> list[str]:
        """Sort out a directory's files; return the directories to go into."""
        entries = self._tree.entries(directory)
        if not entries and not os.access(self._tree.root / directory, os.R_OK | os.X_OK):
            self._survey.unreadable.append(directory)
        names = {entry.name for entry in entries}
        if own_files.SITE_MARKER in names:
            return []
        if level and "pyvenv.cfg" in names:
            self._survey.skipped[f"{directory}/"] = "a Python environment"
            return []
        self._visits.add(directory, len(entries))
        if len(entries) < _MOST_FILES_OF_A_LAYOUT or any(entry.is_dir for entry in entries[:50]):
            self._recognise(directory)
        if directory in self._claimed:
            return []
        own = self._own_names(directory, names)
        below = []
        for entry in self._some_of(entries):
            if entry.name in own or entry.path in self._claimed:
                continue
            if reason := _reason_to_skip(entry):
                self._survey.skipped[entry.path + "/" * entry.is_dir] = reason
            elif entry.is_link and self._is_second_name(entry):
                continue
            elif entry.is_dir:
                below.append(entry.path)
            else:
                self._add_file(entry, directory, level)
        return below

    def _some_of(self, entries: list[Entry]) -> Iterator[Entry]:
        for some, count in sample_entries(entries):
            if len(some) < count:
                self._survey.samples |= {entry.path: count / len(some) for entry in some}
            yield from some

    def _recognise(self, directory: str) -> None:
        """Ask each layout in turn. A tracker's files often lie beside a framework's."""
        findings = self._survey.findings
        for recognise in DIRECTORY_LAYOUTS:
            if directory not in self._claimed and (finding := recognise(self._tree, directory)):
                earlier = findings.get(directory)
                if earlier and earlier.sources and finding.sources:
                    continue
                findings[directory] = earlier.combined_with(finding) if earlier else finding
                for pattern in [*finding.claimed, *finding.ignored]:
                    matches = self._tree.matches(pattern.rstrip("/") or ".")
                    self._claimed.update(entry.path for entry in matches)

    def _own_names(self, directory: str, names: set[str]) -> set[str]:
        own = {own_files.NOTES, own_files.COLUMNS, own_files.LIBRARY}
        if own_files.LIBRARY in names:
            own.update(own_files.COPIED_FILES)
        for name in names.intersection([own_files.MANIFEST]):
            if '"rollout_sources"' in opening_of(self._tree.root / directory / name, 1 << 20):
                own.add(name)
        if own_files.FALLBACK_DIRECTORY in names:
            copy = self._tree.root / directory / own_files.FALLBACK_DIRECTORY
            if (copy / own_files.LIBRARY).is_dir():
                own.add(own_files.FALLBACK_DIRECTORY)
        return own

    def _is_second_name(self, entry: Entry) -> bool:
        """`latest -> attempt_2` would read the same files twice."""
        target = Path(os.path.realpath(self._tree.root / entry.path))
        if entry.is_dir and self._tree.loops(entry):
            self._survey.links[entry.path] = "a link to a directory above it"
        elif target.is_relative_to(self._real_root) and target.exists():
            inside = target.relative_to(self._real_root)
            is_walked = len(inside.parts) <= max(self._depth, entry.path.count("/")) + 1
            is_walked &= not any(part[0] == "." for part in inside.parts)
            if is_walked and (entry.is_dir or target.suffix == Path(entry.name).suffix):
                self._survey.links[entry.path] = f"a link to {inside.as_posix()}"
        return entry.path in self._survey.links

    def _add_file(self, entry: Entry, directory: str, level: int) -> None:
        survey, name = self._survey, entry.name
        extension = without_compression(name).rpartition(".")[2].lower()
        if "tfevents." in name:
            survey.tfevents.append(entry.path)
        elif extension in _BINARY:
            if "rollout" in entry.path and extension in _PICKLES:
                survey.pickles.append(entry.path)
            elif extension in _PICKLES or name == "training_args.bin":
                survey.skipped[entry.path] = "a pickle, which is never loaded"
            else:
                survey.skipped[entry.path] = "model weights or another binary file"
        elif level > self._depth:
            if extension not in _NOT_DATA and DEEP_PATHS.search(without_compression(entry.path)):
                survey.deep_files.append(entry.path)
            elif extension in STRUCTURED | {"txt", "log", "out"}:
                self._cut_off(directory)
                survey.deepest_level = max(survey.deepest_level, level)
        elif extension.startswith("ba") and _BACKUP.search(name):
            if not name.startswith((own_files.MANIFEST, *own_files.COPIED_FILES)):
                survey.skipped[entry.path] = "a backup"
        elif extension not in _NOT_DATA:
            survey.files.append(entry.path)
            if _MARKS_A_RUN.fullmatch(name):
                survey.runs.add(directory)
        else:
            survey.other_files.append(entry.path)
