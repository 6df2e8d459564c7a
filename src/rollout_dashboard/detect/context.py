"""Choose the run's metrics files and its config, among ordinary files and trackers' logs."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..renderer.dashboard_lib.context.config import NotSettings, load_settings, read_config
from ..renderer.dashboard_lib.context.metrics import Metrics
from ..renderer.dashboard_lib.context.metrics_log import describe_metrics, files_of_log
from ..renderer.dashboard_lib.context.reader import Fingerprint
from ..renderer.dashboard_lib.context.rows import step_rank
from ..renderer.dashboard_lib.context.trackers.registry import TRACKERS, tracker_of
from ..renderer.dashboard_lib.context.trackers.trackio import is_project
from ..renderer.dashboard_lib.files.record import Unreadable
from ..renderer.dashboard_lib.files.tree import Tree
from .examine import Verdict
from .families import directory_template
from .layouts.tracker_samples import tracker_sources
from .sample import size_of
from .walk import Survey

_MOST_TRIED = 8
_MOST_LOGS = 16
_TOO_MANY = "metrics too; to chart it, add it to more_metrics in run.json"
_STARTING_SECONDS = 3_600
_HAS_STEPS = 2  # the tier of a file that is not named as metrics, but whose rows have a step
_LARGEST_CONFIG = 2 << 20
_LOGS = (".log", ".out", ".txt", ".stdout", ".stderr", ".err")
_NAMED_AS_METRICS = re.compile(r"metric|history|progress|curve|scalars|trainer_(state|log)", re.I)
_CHECKPOINT_STATE = re.compile(r"checkpoint-\d+/(?=trainer_state\.json$)")
_NAMED_AS_LOG = re.compile(r"(?<![a-z])(logs?|stats|loss(es)?|evals?|val|train)(?![a-z])", re.I)
_NAMED_AS_CONFIG = re.compile(
    r"(?<![a-z])(config|configuration|cfg|args|arguments|h?params|hyperparam\w*|settings|opts?"
    r"|options|flags)(?![a-z])",
    re.IGNORECASE,
)
_NAMED_AS_RESULTS = re.compile(r"result|summary|stats|score|metric|rank|report|pred|eval", re.I)
_PART_OF_A_MODEL = re.compile(
    r"tokenizer|vocab|_tokens|generation_config|processor|\.index|template"
)


@dataclass
class Context:
    """What was chosen."""

    manifest: dict[str, Any]  # `metrics`, `more_metrics` and `config`, where there are any
    used: set[str]  # the files that those name
    sources: list[dict[str, Any]]  # from the trackers' tables
    reasons: dict[str, str]  # why each other tracker log or table is not read
    trackers: list[str]  # the names of those that are read


def choose_context(
    tree: Tree,
    survey: Survey,
    unread: list[Verdict],
    sources: list[dict[str, Any]],
    asked_for: list[str],
) -> Context:
    """Choose among the `unread` files and the trackers' logs. `sources` are the rollouts so far."""
    root, findings = tree.root, survey.findings.values()
    named = [*asked_for, *(finding.metrics for finding in findings if finding.metrics)]
    databases = [path for path in survey.other_files if path.endswith(".db")][:_MOST_TRIED]
    projects = [path for path in databases if is_project(root / path)]
    every_log = _tracker_logs(root, [*filter(tracker_of, named), *survey.tfevents, *projects])
    logs = every_log[:_MOST_LOGS]
    metrics = _metrics_entries(root, unread, [p for p in named if not tracker_of(p)], logs)

    by_log = {finding.metrics: finding.config for finding in findings}
    preferred = [f.config for f in findings if f.config and not tracker_of(f.metrics or "")]
    config = _choose_config(root, unread, preferred, [by_log.get(log) or log for log in logs])

    manifest: dict[str, Any] = {"metrics": metrics[0]} if metrics else {}
    if len(metrics) > 1:
        manifest["more_metrics"] = [entry["file"] for entry in metrics[1:]]
    if config:
        manifest["config"] = config
    tables, reasons = tracker_sources(tree, logs, [f.tables for f in findings if f.tables], sources)
    reasons |= dict.fromkeys(every_log[_MOST_LOGS:], _TOO_MANY)
    used = {entry["file"] for entry in [*metrics, config] if entry}
    survey.other_files = [path for path in survey.other_files if path not in logs]  # now read
    trackers = [tracker.name for tracker in map(tracker_of, logs) if tracker]
    return Context(manifest, used, tables, reasons, list(dict.fromkeys(trackers)))


def _tracker_logs(root: Path, paths: list[str]) -> list[str]:
    """One path for each log, however many files it has: by tracker, and then newest first."""
    logs: dict[str, tuple[int, int, int]] = {}
    covered: set[str] = set()
    for path in paths:
        if path not in covered and (tracker := tracker_of(path)):
            files = files_of_log(root, path) if len(logs) < 10 * _MOST_LOGS else [path]
            covered.update(files)
            modified = max(Fingerprint.of(root / file).modified for file in files)
            name = path if path.endswith("/") else files[0]
            logs[name] = TRACKERS.index(tracker), path.count("/"), -modified
    return sorted(logs, key=logs.__getitem__)


def _metrics_entries(
    root: Path, unread: list[Verdict], preferred: list[str], tracker_logs: list[str]
) -> list[dict[str, Any]]:
    """The run's metrics logs, the main one first. Guesses are tried only for want of better."""
    tiers: dict[int, list[Verdict]] = {}
    for verdict in unread:
        if (tier := _metrics_tier(verdict)) is not None:
            tiers.setdefault(tier, []).append(verdict)
    entries = _described(root, preferred[:_MOST_LOGS])
    entries += _described_tier(root, tiers.pop(0, []))
    tracked = _described(root, tracker_logs)
    entries += tracked
    for tier, verdicts in sorted(tiers.items()):
        if tier == _HAS_STEPS and entries:  # a file of steps and numbers may well be something else
            verdicts = [v for v in verdicts if _NAMED_AS_LOG.search(v.family.stem)]
        if not entries or tier == _HAS_STEPS:
            entries += _described_tier(root, verdicts)
    # A tracker that has no scalar yet may be about to write some.
    read = {entry["file"] for entry in tracked}
    waiting = [log for log in tracker_logs if log not in read and _may_get_metrics(root, log)]
    entries += ({"file": log, "x_axis": None, "series": []} for log in waiting)
    return list({entry["file"]: entry for entry in entries}.values())[:_MOST_LOGS]


def _may_get_metrics(root: Path, log: str) -> bool:
    """Whether a log with no series is one of a run that has just started, or is damaged."""
    if not log.endswith("/") and not any(size_of(root / file) for file in files_of_log(root, log)):
        return False  # a writer's first act is to write a header
    metrics = Metrics(root, {"file": log})
    metrics.refresh()
    age = time.time() - Fingerprint.of(root / log).modified / 1e9
    return age < _STARTING_SECONDS or bool(metrics.problems) or not metrics.complete


def _described(root: Path, paths: list[str]) -> list[dict[str, Any]]:
    return [entry for path in paths if (entry := describe_metrics(root, path))]


def _described_tier(root: Path, verdicts: list[Verdict]) -> list[dict[str, Any]]:
    """Of files that are equally likely by name, those that hold metrics, fullest first."""
    verdicts.sort(key=lambda verdict: verdict.family.template.count("/"))
    found = []
    for verdict in verdicts[:_MOST_TRIED]:
        file = verdict.family.files[-1]
        if entry := describe_metrics(root, file) or _cut_off_state(root, file):
            verdict.reason = _TOO_MANY
            found.append(entry)
    found.sort(key=lambda entry: _fullness(root, entry), reverse=True)
    # Every checkpoint's state repeats the run's history, so only the fullest is read.
    fullest: dict[str, dict[str, Any]] = {}
    for entry in found:
        fullest.setdefault(_CHECKPOINT_STATE.sub("", entry["file"]), entry)
    return list(fullest.values())


def _cut_off_state(root: Path, file: str) -> dict[str, Any] | None:
    """A trainer_state.json that ends before its first row is still the run's, and is reported."""
    try:
        if file.endswith("trainer_state.json"):
            load_settings(root / file)
    except Unreadable:
        return {"file": file, "x_axis": "step", "series": []}
    return None


def _metrics_tier(verdict: Verdict) -> int | None:
    family, sample = verdict.family, verdict.sample
    if family.stem == "trainer_state":
        return 0
    if family.extension in _LOGS:
        return 3 if family.stem == "orchestrator" else 4
    if not sample.records:
        return None
    if _NAMED_AS_METRICS.search(family.stem):
        return 1 if len(family.files) > 1 and family.has_step else 0
    has_step = any(step_rank(key) is not None for key in sample.keys)
    if sample.is_one_document and len(family.files) > 1:
        return None
    return _HAS_STEPS if has_step and not sample.is_one_document else 5


def _fullness(root: Path, entry: dict[str, Any]) -> tuple[int, int]:
    """Each checkpoint's state holds the whole history so far, so the largest is the latest."""
    size = size_of(root / entry["file"])
    is_state = entry["file"].endswith("trainer_state.json")
    return (1 << 30 if is_state else len(entry["series"])), size


def _choose_config(
    root: Path, unread: list[Verdict], preferred: list[str], tracked: list[str]
) -> dict[str, Any] | None:
    """The likeliest config. A tracker's comes after the files that are named as one."""
    by_path = {verdict.family.files[-1]: verdict for verdict in unread}
    ranks = {path: rank for path in by_path if (rank := _config_rank(path)) is not None}
    # Many files of one name, which says nothing of settings, hold results.
    ranks = {
        p: rank for p, rank in ranks.items() if rank[0] < 3 or len(by_path[p].family.files) < 3
    }
    for path, rank in ranks.items():
        if rank[0] < 2:
            by_path[path].reason = "settings too; only one config is shown"
    last_resort = None
    ranked = sorted(ranks, key=lambda path: ranks[path])[:_MOST_TRIED]
    named = [path for path in ranked if ranks[path][0] < 2]
    for path in dict.fromkeys([*preferred, *named, *tracked[:_MOST_TRIED], *ranked]):
        is_named = path not in ranks or path in preferred or ranks[path][0] < 3
        is_log = path in tracked or path.endswith("trainer_state.json")
        if size_of(root / path) > _LARGEST_CONFIG and not is_log:
            continue
        try:
            values = read_config(root / path) if is_named or _is_flat(by_path[path]) else {}
        except Unreadable as error:
            if path in by_path:
                by_path[path].reason = str(error)
            if path in (*preferred, *named) and not isinstance(error, NotSettings):
                return {"file": path, "values": {}}  # the dashboard says what is wrong with it
            continue
        if "model_type" in values and {"architectures", "transformers_version"} & values.keys():
            last_resort = last_resort or {"file": path, "values": values}  # not hyperparameters
        elif values:
            return {"file": path, "values": values}
    return last_resort


def _config_rank(file: str) -> tuple[int, bool, int, bool] | None:
    path = PurePosixPath(file)
    if path.suffix.lower() not in (".json", ".yaml", ".yml", ".toml"):
        return None
    if _PART_OF_A_MODEL.search(path.name) or path.name in ("pyproject.toml", "package.json"):
        return None
    folders = set(path.parts[:-1])
    is_with_configs = bool(folders & {"config", "configs", "conf", ".hydra"})
    if (is_with_configs and path.stem == "rl") or _NAMED_AS_CONFIG.search(path.stem):
        tier = 0
    elif is_with_configs or (path.stem == "metadata" and folders):
        tier = 1
    elif path.name == "trainer_state.json":
        tier = 2
    elif not folders and not _NAMED_AS_RESULTS.search(path.stem):
        tier = 3
    else:
        return None
    is_per_step = directory_template(str(path.parent)) != str(path.parent) and not is_with_configs
    return tier, is_per_step, len(folders), path.stem not in ("config", "rl")


def _is_flat(verdict: Verdict) -> bool:
    """Whether a file that is not named as a config looks like one: mostly single values."""
    if verdict.family.extension != ".json":
        return True
    sample = verdict.sample
    if not sample.is_one_document or not isinstance(sample.records[0], dict):
        return False
    values = sample.records[0].values()
    return sum(not isinstance(value, (list, dict)) for value in values) * 2 > len(values) > 1
