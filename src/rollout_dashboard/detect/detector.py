"""A run directory to its manifest."""

from __future__ import annotations

import glob
import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from posixpath import dirname
from typing import Any

from ..renderer.dashboard_lib.files.tree import Tree, natural_key
from ..renderer.dashboard_lib.manifest import VERSION, parse_source
from .audit import audit
from .code_files import read_code_files
from .competition import settle
from .context import choose_context
from .cross_checks import cross_check
from .examine import Examiner, Verdict
from .families import Family, group_files
from .file_sets import (
    examine_small_documents_together,
    examine_small_logs_together,
    read_a_file_for_each_model,
)
from .ignored import list_ignored, tfevents_patterns
from .joins import add_joins
from .joins_by_name import join_by_name
from .last_resort import accept_likely_prose, accept_near_misses
from .layouts.base import Finding
from .loose_steps import drop_loose_steps
from .notebooks import read_notebooks
from .peer_files import read_peers_alike
from .peer_logs import split_logs_alike
from .plain_files import read_plain_files
from .ranking.splits import is_held_out_path
from .read_back import ReadBack
from .repeats import mark_repeats
from .score_joins import join_scores
from .sources import count_exactly, entries_of, measure
from .splits import divide_by_split
from .walk import Survey, Walk
from .weak_sources import set_weak_sources_aside

_CONSOLE = "files/output.log"
_DEFAULT_DEPTH, _DEEPEST_UNASKED = 3, 10


@dataclass
class Detection:
    """The manifest, and what the hand-off and the report say about it."""

    root: Path
    manifest: dict[str, Any]
    frameworks: list[str] = field(default_factory=list)
    signals: dict[str, list[str]] = field(default_factory=dict)  # by source name
    findings: list[Finding] = field(default_factory=list)
    verdicts: list[tuple[Path, Verdict]] = field(default_factory=list)  # each with its run's folder


def detect(path: Path, depth: int = _DEFAULT_DEPTH, *, among: int = 1) -> Detection:
    """Files up to `depth` directories below `path` are examined, and known frameworks' further.

    If none of them holds rollouts, so are the deeper ones.

    Given a file, only that is a source; its directory is the run. `among` is the number of runs
    that are detected together.
    """
    detection = detect_unaudited(path, depth)
    audit(detection.root, detection.manifest, among=among)
    return detection


def detect_unaudited(path: Path, depth: int) -> Detection:
    """The same sources, with only the doubts that arose in choosing them."""
    one_file = not path.is_dir()
    root = path.parent if one_file else path
    tree = Tree(root)
    survey = _survey_beside(tree, path.name) if one_file else Walk(tree, depth).survey()
    detection = _detect(path, tree, survey, depth)
    # A tracker's copy of the console mostly repeats other files, so it is the last resort.
    consoles = [(f, p) for f in survey.findings.values() for p in f.ignored if p.endswith(_CONSOLE)]
    if consoles and not detection.manifest["rollout_sources"]:
        for finding, pattern in consoles:
            survey.files += tree.glob([pattern])
            del finding.ignored[pattern]
        again = _detect(path, tree, survey, depth)
        detection = again if again.manifest["rollout_sources"] else detection
    # A sweep nests a folder for each setting. A depth under the default was asked for, so it holds.
    may_go_deeper = _DEFAULT_DEPTH <= depth < survey.deepest_level <= _DEEPEST_UNASKED
    if may_go_deeper and not detection.manifest["rollout_sources"] and not survey.findings:
        deeper = detect_unaudited(path, survey.deepest_level)
        return deeper if deeper.manifest["rollout_sources"] else detection
    return detection


def _detect(path: Path, tree: Tree, survey: Survey, depth: int) -> Detection:
    one_file, root = not path.is_dir(), tree.root
    read_back = ReadBack(root)
    verdicts = _verdicts(tree, read_back, survey)
    if one_file:
        for verdict in verdicts:
            if verdict.readings and verdict.family.files != [path.name]:
                verdict.readings, verdict.is_copy = [], True
                verdict.reason = f"only {path.name} was asked for"
    settle(root, read_back, verdicts)
    set_weak_sources_aside(
        verdicts, has_known_layout=any(f.sources for f in survey.findings.values())
    )
    add_joins(root, verdicts)
    join_scores(root, read_back, verdicts)
    join_by_name(root, verdicts)
    mark_repeats(root, verdicts)
    cross_check(root, read_back, verdicts)
    drop_loose_steps(root, survey, verdicts)
    divide_by_split(root, verdicts)
    links = [Family(link, [link]) for link in survey.links]
    sources = _layout_sources(survey, entries_of(verdicts, links, one_file=one_file))
    signals = {source["name"]: source.pop("signals", []) for source in sources}
    findings = list(survey.findings.values())

    unread = [verdict for verdict in verdicts if not verdict.readings]
    candidates = [v for v in unread if not (v.is_copy or v.may_hold_rollouts or v.is_joined)]
    asked_for = [path.name] if one_file and not sources else []
    context = choose_context(tree, survey, candidates, sources, asked_for)
    sources += context.sources
    survey.skipped |= context.reasons

    used = context.used
    newest = [
        file for v in verdicts if v.readings for file in (v.family.files[0], v.family.files[-1])
    ]
    manifest = {
        "version": VERSION,
        "run_id": Path(os.path.abspath(root)).name or "run",
        **_times(root, [*used, *newest, *(s["file"] for s in sources if "file" in s)]),
        "rollout_sources": sources,
        **context.manifest,
        **{key: value for f in reversed(findings) for key, value in f.manifest.items()},
        "ignored": list_ignored(survey, verdicts, used, depth),
    }
    if survey.tfevents:
        manifest["tfevents"] = tfevents_patterns(survey)
    names = [f.framework for f in findings] + context.trackers
    names += [v.framework.name for v in verdicts if v.framework and v.readings]
    names += ["Hugging Face Trainer" for file in used if file.endswith("trainer_state.json")]
    examined = [(root, verdict) for verdict in verdicts]
    return Detection(root, manifest, list(dict.fromkeys(names)), signals, findings, examined)


def _verdicts(tree: Tree, read_back: ReadBack, survey: Survey) -> list[Verdict]:
    verdicts = Examiner(tree, group_files(survey.files + survey.deep_files, survey.runs)).verdicts()
    read_peers_alike(tree, verdicts)
    examine_small_logs_together(tree, verdicts)
    examine_small_documents_together(tree, verdicts)
    split_logs_alike(tree.root, read_back, verdicts)
    has_known_layout = any(finding.sources for finding in survey.findings.values())
    if not has_known_layout and not any(verdict.readings for verdict in verdicts):
        accept_near_misses(verdicts)
    for verdict in verdicts:
        if verdict.readings:
            measure(tree, verdict)
            file = verdict.family.files[0]
            if verdict.family.has_slots:
                verdict.scale *= survey.samples.get(file) or survey.samples.get(dirname(file), 1)
    count_exactly(tree, verdicts)
    if not has_known_layout:
        read_plain_files(tree.root, verdicts)
    read_a_file_for_each_model(tree, survey, verdicts)
    read_code_files(survey, verdicts)
    read_notebooks(tree, survey, verdicts)
    if not has_known_layout and not any(verdict.readings for verdict in verdicts):
        accept_likely_prose(tree, verdicts)
    verdicts.sort(key=lambda verdict: natural_key(verdict.family.files[0]))
    return sorted(verdicts, key=lambda v: not v.readings or is_held_out_path(v.family.template))


def _survey_beside(tree: Tree, name: str) -> Survey:
    """One file, with the metrics and configs that lie beside it."""
    around = Walk(tree, 0).survey(look_deeper=False)
    for finding in around.findings.values():
        for source in finding.sources:
            if name in tree.glob(parse_source(source).patterns):
                only = {"file": name, "glob": glob.escape(name), "n_rollouts": None}
                finding.sources, finding.ignored = [source | only], {}
                return Survey(findings=around.findings, files=_context_files(around))
    return Survey(files=list(dict.fromkeys([name, *_context_files(around)])))


def _context_files(survey: Survey) -> list[str]:
    words = ("metric", "config", "args", "trainer_")
    return [file for file in survey.files if any(word in file for word in words)]


def _layout_sources(survey: Survey, inferred: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The known layouts' sources and then the others, all under names of their own."""
    found = [(where, dict(s)) for where, f in survey.findings.items() for s in f.sources]
    taken = Counter(source["name"] for source in [*(s for _, s in found), *inferred])
    for directory, source in found:
        if taken[source["name"]] > 1 and directory != ".":
            source["name"] = f"{directory}: {source['name']}"
    sources = [*(source for _, source in found), *inferred]
    seen = Counter[str]()
    for source in sources:
        seen[name := source["name"]] += 1
        source["name"] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return sources


def _times(root: Path, files: list[str]) -> dict[str, str]:
    times = []
    for file in files:
        try:
            times.append(datetime.fromtimestamp(os.stat(root / file).st_mtime, timezone.utc))
        except (OSError, OverflowError, ValueError):
            continue
    if not times:
        return {}
    first, last = (time.isoformat(timespec="seconds") for time in (min(times), max(times)))
    return {"started_at": first, "last_updated": last}
