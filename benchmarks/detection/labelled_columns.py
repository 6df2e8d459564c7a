"""A case's text columns, each labelled by whether it holds the model's text.

Where the detector's reading meets the case's labels, that reading labels the columns, in the unread
files too. Elsewhere only the columns that hold a probe's passage are known to be the model's.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rollout_dashboard.detect.examine import Verdict
from rollout_dashboard.detect.ranking.columns import Column, Columns, names_in
from rollout_dashboard.detect.ranking.text_features import TextColumns
from rollout_dashboard.renderer.dashboard_lib.core import fieldpath
from rollout_dashboard.renderer.dashboard_lib.files.containers import read_records
from rollout_dashboard.renderer.dashboard_lib.files.record import Record
from rollout_dashboard.renderer.dashboard_lib.formats.fields import paths_of
from rollout_dashboard.run_folders import detect_runs

from .cases import Case
from .fingerprints import contains, squeeze
from .in_process import faults_of
from .logistic import Example

_TEXT_FIELDS = ("content", "content_completion", "content_chosen", "content_rejected")
_TEXT_IS_WRONG = re.compile("^rollouts|nothing found|in 0 rollouts|said by|the reference is")
_MOST_FILES, _MOST_COLUMNS = 8, 80  # so that no case outweighs the others

Names = tuple[str, ...]


def labelled_files(case: Case, run: Path) -> list[list[Example]]:
    """The examples from each kind of file."""
    detection = detect_runs(run, 3)
    faults = faults_of(case, run, detection.manifest)
    is_text_right = not any(map(_TEXT_IS_WRONG.search, faults))
    kinds: dict[frozenset[str], tuple[Path, Verdict]] = {}
    for root, verdict in sorted(detection.verdicts, key=lambda pair: not pair[1].readings):
        if verdict.sample.records and not verdict.is_copy:
            kinds.setdefault(frozenset(verdict.sample.keys), (root, verdict))
    found = []
    for root, verdict in list(kinds.values())[:_MOST_FILES]:
        file = verdict.family.files[0]
        columns = TextColumns(Columns(verdict.sample.records, verdict.family.stem), file)
        known = columns.all[:_MOST_COLUMNS]
        if is_text_right:
            chosen = _read_as_text(verdict, known)
        else:
            chosen = _holding_probes(case, root / file, known)
        has_no_text = not faults and not verdict.readings and "rollouts" in case.expected
        if known and (chosen or has_no_text):
            weights = {True: 1 / max(1, len(chosen)), False: 1 if chosen else 0.5}
            found.append(
                [Example(columns.features(c), c in chosen, weights[c in chosen]) for c in known]
            )
    return found


def _read_as_text(verdict: Verdict, columns: list[Column]) -> list[Column]:
    wanted: set[Names] = set()
    for entry in (reading.entry for reading in verdict.readings):
        outer = names_in(fieldpath.parse(entry.get("records", "")))
        specs = (entry.get("fields", {}).get(name) for name in _TEXT_FIELDS)
        wanted |= {outer + names_in(path) for spec in specs for path in paths_of(spec)}
    return [column for column in columns if names_in(column.path) in wanted]


def _holding_probes(case: Case, file: Path, columns: list[Column]) -> list[Column]:
    """The whole file is searched, since a probe may lie beyond the sampled records."""
    texts: dict[Names, list[str]] = defaultdict(list)
    for record in read_records(file) if file.suffix in (".json", ".jsonl", ".csv") else ():
        for names, text in _leaves(record.value) if isinstance(record, Record) else ():
            texts[names].append(text)
    probes = [probe["find"] for probe in case.expected.get("probes", ())]
    squeezed = {names: squeeze(" ".join(own)) for names, own in texts.items()}
    hits = [names for names, text in squeezed.items() if any(contains(text, p) for p in probes)]
    return [column for column in columns if any(_leads_to(column, names) for names in hits)]


def _leads_to(column: Column, names: Names) -> bool:
    """A column's path leaves out the keys that are ids, and what is inside its messages."""
    own, rest = names_in(column.path), iter(names)
    is_on_the_way = bool(own) and all(name in rest for name in own)
    return is_on_the_way and (own[-1] == names[-1] or bool(column.conversations))


def _leaves(value: Any, names: Names = ()) -> Iterator[tuple[Names, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, (*names, str(name)))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, names)
    elif isinstance(value, str):
        yield names, value
