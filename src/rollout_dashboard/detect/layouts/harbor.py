"""Tracer trees, Harbor jobs and loose agent trajectories."""

from __future__ import annotations

import glob
import os
import re
from typing import Any

from ...renderer.dashboard_lib.files.streams import without_compression
from ...renderer.dashboard_lib.files.tree import Entry, Tree, join
from ...renderer.dashboard_lib.formats.harbor import layout
from ...renderer.dashboard_lib.formats.harbor.layout import (
    ATIF,
    CALL_LOG,
    LEDGER,
    RESULT,
    RUN_INDEX,
    directory_name,
    names_in,
)
from ..sample import opening_of
from . import harbor_report as report
from .base import Finding

_PROBED = 6  # directories that are looked into before deciding that a parent is not a job
_TRACER_NAMES = {"sft_data", LEDGER, RUN_INDEX, "archives", "litellm"}
_LOOSE_NAME = re.compile(r"(?i).*(traj|atif).*\.jsonl?")
_LOOSE_OPENING = re.compile(r'"schema_version"\s*:\s*"ATIF|"request_body"\s*:\s*\{')
_OPENING = 2048  # bytes


def recognise(tree: Tree, directory: str) -> Finding | None:
    subfolders = {entry.name for entry in tree.entries(directory) if entry.is_dir}
    if {"artifacts", "repos"} <= subfolders and _is_tree(tree, join(directory, "artifacts")):
        # Harbor's own checkout holds sample jobs, which are no part of the run.
        return Finding("Tracer", ignored={join(directory, "repos"): "Tracer's source checkouts"})
    if _is_tree(tree, directory):
        return _tree(tree, directory)
    if _is_trial(tree, directory) or _is_job(tree, directory):
        name = directory_name(tree.root, directory)
        entry = Entry(name, directory, is_dir=True, is_link=False)
        describe = report.trial_line if _is_trial(tree, directory) else report.job_line
        listing = report.listing(tree, "harbor job", directory, [entry], describe)
        return _harbor(_source(name, glob.escape(directory), "trajectory"), directory, listing)
    if _is_folder_of_jobs(tree, directory):
        listing = report.job_listing(tree, directory)
        return _harbor(_source("Harbor jobs", _inside(directory), "trajectory"), directory, listing)
    return _loose(tree, directory)


def _folders(tree: Tree, directory: str) -> list[Entry]:
    entries = tree.entries(directory)
    return sorted(e for e in entries if e.is_dir and e.name[0] != "." and not tree.loops(e))


def _is_trial(tree: Tree, directory: str) -> bool:
    names = names_in(tree, directory)
    if "trial.log" in names and names & {"config.json", RESULT}:
        return True
    if not layout.has_agent_log(tree, directory):
        return {RESULT, "agent", "verifier"} <= names
    logs = {without_compression(e.name): e for e in tree.entries(join(directory, "agent"))}
    return CALL_LOG in logs or RESULT in names or _opens_as_trajectory(tree, logs[ATIF])


def _is_job(tree: Tree, directory: str) -> bool:
    if {"job.log", "config.json"} <= names_in(tree, directory):
        is_started = {RESULT, "lock.json"} & names_in(tree, directory)
        if is_started and not _folders(tree, directory):
            return '"job_name"' in opening_of(tree.root / directory / "config.json", _OPENING)
    folders = sorted(_folders(tree, directory), key=lambda e: not layout.TRIAL_NAME.match(e.name))
    return any(_is_trial(tree, entry.path) for entry in folders[:_PROBED])


def _is_folder_of_jobs(tree: Tree, directory: str) -> bool:
    """Only if nothing else is there, so that another kind of run beside a job is still found."""
    folders = _folders(tree, directory)
    return any(_is_job(tree, entry.path) for entry in folders[:_PROBED]) and all(
        (layout.has_job_files(tree.root / entry.path) and "job.log" in names_in(tree, entry.path))
        or not tree.entries(entry.path)
        or _is_job(tree, entry.path)
        for entry in folders
    )


def _is_tree(tree: Tree, directory: str) -> bool:
    names = names_in(tree, directory)
    if LEDGER in names and names & {"jobs", "tasks", "sft_data", RUN_INDEX}:
        return True
    if "jobs" in names:
        if any(_is_job(tree, job.path) for job in _folders(tree, join(directory, "jobs"))):
            return True
        if "tasks" in names and directory_name(tree.root, directory) == "artifacts":
            return True
    datasets = _folders(tree, join(directory, "sft_data")) if "sft_data" in names else []
    return any(names_in(tree, dataset.path).intersection(report.SFT_FILES) for dataset in datasets)


def _tree(tree: Tree, directory: str) -> Finding:
    """A directory with `jobs` in it. The paths are fixed, whatever `config.yaml` says."""
    jobs, tasks, sft = (join(directory, name) for name in ("jobs", "tasks", "sft_data"))
    names = names_in(tree, directory)
    is_tracer = bool(names & _TRACER_NAMES) or directory_name(tree.root, directory) == "artifacts"
    finding = Finding("Tracer" if is_tracer else "Harbor")
    finding.sources = [_source("Harbor jobs", _inside(jobs), "trajectory", optional=True)]
    finding.manifest = {"tracer": {"directory": directory}}
    finding.claimed = [jobs]
    staged = layout.staged_tasks(tree, tasks)
    if is_tracer or any(staged.values()):
        finding.claimed.append(tasks)
        finding.report += report.task_listing(tree, tasks, staged)
    finding.report += report.job_listing(tree, jobs)
    if is_tracer:
        finding.sources.append(_source("SFT data", _inside(sft), "sft_dataset", optional=True))
        finding.claimed += [sft, *(join(directory, n) for n in (LEDGER, RUN_INDEX, "archives"))]
        unread = {"litellm": "proxy configuration, which may hold keys", "logs": "launch logs"}
        finding.ignored = {join(directory, n): why for n, why in unread.items() if n in names}
        finding.report += report.dataset_listing(tree, sft)
        finding.report += [
            report.heading(tree, "run index", join(directory, RUN_INDEX)),
            report.heading(tree, "task ledger", join(directory, LEDGER)),
            report.heading(tree, "run archives", join(directory, "archives")),
        ]
    finding.report = report.ruled(finding.report)
    finding.handoff = [
        "The Jobs tab has the board. Jobs that are added later appear by themselves."
    ]
    return finding


def _harbor(source: dict[str, Any], directory: str, listing: list[str]) -> Finding:
    manifest = {"tracer": {"directory": None}}
    return Finding("Harbor", [source], [directory], manifest=manifest, report=report.ruled(listing))


def _source(name: str, pattern: str | list[str], format_name: str, **more: Any) -> dict[str, Any]:
    signal = "Harbor trial directories" if format_name == "trajectory" else "Tracer's sft_data"
    return {"name": name, "glob": pattern, "format": format_name, "signals": [signal], **more}


def _inside(directory: str) -> str:
    return join(glob.escape(directory), "*")


def _loose(tree: Tree, directory: str) -> Finding | None:
    """Trajectory files by their names; at the top of the run, by any name."""
    files = sorted(
        entry
        for entry in tree.entries(directory)
        if not entry.is_dir and re.search(r"\.jsonl?$", without_compression(entry.name))
    )
    likely = [e for e in files if _LOOSE_NAME.fullmatch(without_compression(e.name))]
    probed = (likely + files if directory == "." else likely)[:_PROBED]
    if not any(_opens_as_trajectory(tree, entry) for entry in probed):
        return None
    found = [entry for entry in files if _opens_as_trajectory(tree, entry)]
    suffixes = {os.path.splitext(without_compression(entry.name))[1] for entry in found}
    patterns = [_inside(directory) + suffix for suffix in sorted(suffixes)]
    source = _source(directory_name(tree.root, directory), patterns, "trajectory")
    source["signals"] = ["ATIF documents or LiteLLM call logs"]
    if others := sorted({entry.path for entry in files} - {entry.path for entry in found}):
        source["exclude"] = [glob.escape(path) for path in others if path != "run.json"]
    source = {key: value for key, value in source.items() if value}
    return Finding("ATIF", [source], [entry.path for entry in found])


def _opens_as_trajectory(tree: Tree, entry: Entry) -> bool:
    return bool(_LOOSE_OPENING.search(opening_of(tree.root / entry.path, _OPENING)))
