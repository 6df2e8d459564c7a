"""What `--report-only` lists of Harbor jobs and Tracer trees."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from ...renderer.dashboard_lib.files.tree import Entry, Tree, natural_key
from ...renderer.dashboard_lib.formats.harbor import layout
from ...renderer.dashboard_lib.formats.harbor.layout import RESULT, names_in

SFT_FILES = ("lf.json", "lf.stats.json", "im.jsonl")
_RULE = "=" * 72


def ruled(lines: list[str]) -> list[str]:
    return [_RULE, *lines, _RULE]


def job_listing(tree: Tree, jobs: str) -> list[str]:
    return listing(tree, "harbor jobs", jobs, _batches(tree, jobs), job_line)


def dataset_listing(tree: Tree, datasets: str) -> list[str]:
    return listing(tree, "sft data", datasets, _batches(tree, datasets), _dataset_line)


def trial_line(tree: Tree, trial: Entry) -> str:
    return "one trial"


def _batches(tree: Tree, directory: str) -> list[Entry]:
    """Directories, and links whether or not they lead anywhere."""
    entries = [e for e in tree.entries(directory) if (e.is_dir or e.is_link) and e.name[0] != "."]
    return sorted(entries, key=lambda entry: natural_key(entry.name))


def heading(tree: Tree, title: str, path: str) -> str:
    location = os.path.abspath(tree.root / path)
    return f"{title:<15}{location}{'' if os.path.exists(location) else '  (absent)'}"


def listing(
    tree: Tree, title: str, path: str, entries: list[Entry], describe: Callable[[Tree, Entry], str]
) -> list[str]:
    def lines() -> Iterator[str]:
        for entry in entries:
            if problem := layout.broken_link(tree, entry):
                yield f"  {entry.name:<11}  {problem.reason}"
            else:
                target = f"  -> {os.readlink(tree.root / entry.path)}" if entry.is_link else ""
                yield f"  {entry.name:<11}  {describe(tree, entry)}{target}"

    is_empty = not entries and os.path.exists(tree.root / path)
    return [heading(tree, title, path), *(["  (empty)"] if is_empty else lines())]


def task_listing(tree: Tree, tasks: str, staged: dict[str, list[str]]) -> list[str]:
    def describe(tree: Tree, batch: Entry) -> str:
        count = len(staged.get(batch.name, ()))
        inside = [] if batch.name == "." else _batches(tree, batch.path)
        broken = sum(not os.path.exists(tree.root / entry.path) for entry in inside)
        others = max(0, len(inside) - count - broken)
        parts = [(others, "non-task dir(s) ignored"), (broken, "broken link(s)")]
        return " · ".join([f"{count} task(s)", *(f"{n} {what}" for n, what in parts if n)])

    direct = set(staged.get(".", ()))
    batches = [entry for entry in _batches(tree, tasks) if entry.name not in direct]
    if direct:
        batches.insert(0, Entry(".", tasks, is_dir=True, is_link=False))
    return listing(tree, "task batches", tasks, batches, describe)


def job_line(tree: Tree, job: Entry) -> str:
    line = f"{len(layout.trials_in(tree, job.path, []))} trial dir(s)"
    has_result = RESULT in names_in(tree, job.path)
    return line if has_result else f"{line} · no {RESULT} (still running or aborted)"


def _dataset_line(tree: Tree, dataset: Entry) -> str:
    present = names_in(tree, dataset.path)
    return ", ".join(name for name in SFT_FILES if name in present) or "no converted data"
