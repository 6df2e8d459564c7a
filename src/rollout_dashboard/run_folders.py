"""Tell a folder of runs from one run that has subfolders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from .renderer.dashboard_lib.core import own_files
from .renderer.dashboard_lib.files.streams import without_compression
from .renderer.dashboard_lib.files.tree import Entry, Tree, natural_key
from .renderer.dashboard_lib.manifest import Manifest, load_manifest, parse_manifest
from .renderer.dashboard_lib.runs.manifest_file import (
    CORRECTED,
    DATA_SUFFIXES,
    is_edited,
    manifest_in,
)
from .renderer.dashboard_lib.runs.members import RunManifest, combine

if TYPE_CHECKING:
    from .detect.detector import Detection

_MOST_RUNS, _MOST_UNMARKED_RUNS = 200, 64
_MOST_TWINS, _HEADINGS_BYTES = 40, 1024
_READ_IN_OTHER_RUNS = "no rollouts were found in it, though other runs have theirs in such a file"
# What a run keeps for itself, directly in its folder.
_CONFIG = re.compile(r"(\w+[_-])?(config|args|h?params|hyperparameters)\.(json|ya?ml|toml)|\.hydra")
_METRICS = re.compile(
    r"(\w+[_-])?(trainer_state|trainer_log|metrics)\.(jsonl?|csv)|events\.out\.tfevents\..*"
)
# Folders that are a part of a run, whatever they hold.
_PART = re.compile(
    r"(.*[_.-])?(checkpoints?|ckpts?|(global_)?steps?|iter(ation)?s?|epochs?|rounds?|ranks?|shards?"
    r"|workers?|parts?|chunks?|batch|attempt|episodes?|samples?|tasks?|problems?)[_.=-]?[0-9]+"
    r"|(train(ing)?|val(id(ation)?)?|eval(s|uation)?|test|dev)([_-]?(data|set|rollouts|logs?|[0-9]+))?"
    r"|checkpoints?|final(_model)?|best(_model)?|last|latest|model|adapter|tokenizer|actor|critic"
    r"|configs?|data(sets?)?|rollouts?(_data)?|completions|generations|predictions|reviews|samples"
    r"|trajectories|episodes|sft_data|agent|tb|tensorboard|plots|figures|scripts|src",
    re.IGNORECASE,
)
_OWN_LOGS = ("log", "logs", "metrics", "tb_logs")  # these belong to the folder above
_DASHBOARD = {own_files.MANIFEST, own_files.LIBRARY, own_files.FALLBACK_DIRECTORY}
_DASHBOARD |= set(own_files.COPIED_FILES)
_NOT_RUNS = _DASHBOARD | {"wandb", "swanlog", "mlruns", "node_modules", "__pycache__", "venv"}


def candidate_runs(root: Path, depth: int) -> list[str]:
    """The subfolders that look like runs, from names alone. None if `root` looks like one."""
    tree = Tree(root)
    own = [entry.name for entry in tree.entries() if _is_run_file(entry)]
    if depth < 1 or not all(map(_CONFIG.fullmatch, own)):
        return []
    found = sorted(_runs_below(tree, ".", min(depth, 3)), key=natural_key)
    if own and not all(_has_run_file(tree, folder) for folder in found):
        return []  # a sweep may have a config, but then so does each of its runs
    if any(_is_harbor(tree, folder) or folder.lower() in _OWN_LOGS for folder in found):
        return []
    if any(_is_bfcl_scores(tree, folder) for folder in found):
        return []
    if len(found) == 1 and not _edited_manifest(root / found[0]):
        return []
    return found if len(found) <= _MOST_RUNS else []


def has_other_data(root: Path, folders: list[str], depth: int) -> bool:
    """Whether a file that may hold rollouts or prompts lies outside all these folders."""
    files = _files_below(Tree(root), ".", depth, frozenset(folders))
    return any(_is_data(entry) or entry.name.endswith((".log", ".txt", ".out")) for entry in files)


def are_runs(root: Path, runs: list[RunManifest], depth: int) -> bool:
    """Whether to open these apart, now that each has been looked into."""
    from .detect.detector import detect_unaudited

    if not stand_alone(root, runs):
        return False
    folders = [run.folder for run in runs]
    may_be_episodes = all(may_be_an_episode(root, run) for run in runs)
    if not may_be_episodes and not has_other_data(root, folders, depth):
        return True
    inside = tuple(f"{folder}/" for folder in folders)
    whole = parse_manifest(detect_unaudited(root, depth).manifest)
    if may_be_episodes and _count_rollouts(whole) <= len(folders):
        return False  # the other files of each folder are parts of its conversation
    return all(_is_inside(path, inside) for path in _paths_read(whole))


def stand_alone(root: Path, runs: list[RunManifest]) -> bool:
    """Whether what these folders hold makes each a run, whatever else lies in `root`."""
    with_text = [run for run in runs if run.manifest.sources]
    if any(run.manifest.section("tracer") for run in runs):
        return False  # Harbor jobs share one board
    if any(_edited_manifest(root / run.folder) for run in runs):
        return True
    if not with_text:
        return len(runs) > 1 and not _has_run_file(Tree(root), ".")
    sizes = [_count_rollouts(run.manifest) for run in with_text]
    return len(with_text) > 1 and max(sizes) > 1  # else a folder is one task's episode


def may_be_an_episode(root: Path, run: RunManifest) -> bool:
    """Whether a folder has one whole conversation, perhaps beside its calls and its summary."""
    entries = (source.entry for source in run.manifest.sources)
    counts = [e.get("n_rollouts") for e in entries if e.get("format") == "conversation_list"]
    return counts == [1] and not _edited_manifest(root / run.folder)


def _count_rollouts(manifest: Manifest) -> int:
    """As estimated. A source with no estimate counts as several."""
    return sum(source.entry.get("n_rollouts") or 2 for source in manifest.sources)


def detect_runs(path: Path, depth: int) -> Detection:
    """Like `detect`, but each run in a folder of runs is detected as if it were alone."""
    from .detect.detector import Detection, detect

    folders = candidate_runs(path, depth)
    found = {folder: detect(path / folder, depth, among=len(folders)) for folder in folders}
    runs = [
        RunManifest(folder, _edited_manifest(path / folder) or parse_manifest(one.manifest))
        for folder, one in found.items()
    ]
    runs = [run for run in runs if has_content(run)]
    if not runs or not are_runs(path, runs, depth):
        return detect(path, depth)
    whole = Detection(path, combine(path, runs))
    names = iter(source["name"] for source in whole.manifest["rollout_sources"])
    for run in runs:
        one = found[run.folder]
        whole.signals |= {next(names): one.signals.get(s.name, []) for s in run.manifest.sources}
        whole.frameworks += [name for name in one.frameworks if name not in whole.frameworks]
        whole.findings += one.findings
        whole.verdicts += one.verdicts
    kept = frozenset(run.folder for run in runs)
    outside = {entry.path for entry in _entries_outside(Tree(path), ".", kept)}
    reason = "outside the runs, and holds no rollouts"
    twins = _unread_twins(path, found)
    whole.manifest["ignored"] = [
        *({"path": file, "reason": _READ_IN_OTHER_RUNS, "doubtful": True} for file in twins),
        *(item for item in whole.manifest["ignored"] if item["path"] not in twins),
        *({"path": name, "reason": reason} for name in sorted(outside)),
    ]
    return whole


def _unread_twins(root: Path, found: dict[str, Detection]) -> list[str]:
    """In runs that gave no rollouts, the files that are named like the other runs' sources."""
    sources = {folder: one.manifest["rollout_sources"] for folder, one in found.items()}
    names = {source["file"] for own in sources.values() for source in own if "file" in source}
    files = (f"{folder}/{name}" for folder, own in sources.items() if not own for name in names)
    return sorted(file for file in files if _has_begun(root / file))[:_MOST_TWINS]


def _has_begun(file: Path) -> bool:
    """A run that has just started has written no more than a table's headings."""
    return file.is_file() and file.stat().st_size > _HEADINGS_BYTES


def has_content(run: RunManifest) -> bool:
    """A run that has logged only metrics so far is still a run, as is one corrected to nothing."""
    is_corrected = CORRECTED in run.manifest.data
    return bool(run.manifest.sources or run.manifest.section("metrics") or is_corrected)


def _runs_below(tree: Tree, directory: str, depth: int) -> list[str]:
    folders = [entry for entry in _subfolders(tree, directory) if not _PART.fullmatch(entry.name)]
    if len(folders) > _MOST_RUNS:
        return []
    runs = [
        entry.path
        for entry in folders
        if _has_run_file(tree, entry.path) or manifest_in(tree.root / entry.path)
    ]
    rest = [entry.path for entry in folders if entry.path not in runs]
    deeper = {path: _runs_below(tree, path, depth - 1) if depth > 1 else [] for path in rest}
    unmarked = [path for path in rest if not deeper[path]]
    if len(unmarked) <= _MOST_UNMARKED_RUNS:
        runs += _alike(tree, unmarked, runs)
    return runs + [path for paths in deeper.values() for path in paths]


def _alike(tree: Tree, unmarked: list[str], runs: list[str]) -> list[str]:
    """Folders with no config of their own are runs if one script evidently wrote them all."""
    if not unmarked or len(unmarked) + len(runs) < 2:
        return []
    layouts = {
        folder: {
            re.sub(r"[0-9]+", "0", without_compression(entry.path[len(folder) :]))
            for entry in _files_below(tree, folder, 1)
            if _is_data(entry) and ".traj" not in entry.name  # one task's episode
        }
        for folder in [*unmarked, *runs]
    }
    counts = Counter(name for names in layouts.values() for name in names)
    return [
        folder
        for folder in unmarked
        if any(counts[name] > 1 for name in layouts[folder])
        and not folder.rpartition("/")[2].isdigit()
    ]


def _has_run_file(tree: Tree, directory: str) -> bool:
    return any(map(_is_run_file, tree.entries(directory)))


def _is_run_file(entry: Entry) -> bool:
    name = without_compression(entry.name)
    return bool(_CONFIG.fullmatch(name) or _METRICS.fullmatch(name))


def _is_harbor(tree: Tree, folder: str) -> bool:
    """Harbor's jobs and trials have a config each, but share one board."""
    trials = [folder, *(entry.path for entry in _subfolders(tree, folder)[:3])]
    listings = ({entry.name for entry in tree.entries(trial)} for trial in trials)
    return any("lock.json" in names or {"agent", "config.json"} <= names for names in listings)


def _is_bfcl_scores(tree: Tree, folder: str) -> bool:
    """`score/MODEL` goes with `result/MODEL`, so neither is a run."""
    files = _files_below(tree, folder, 2) if "score" in folder.split("/") else ()
    return any(entry.name.startswith("BFCL_v") for entry in files)


def _edited_manifest(folder: Path) -> Manifest | None:
    path = manifest_in(folder)
    return load_manifest(path) if path and is_edited(path) else None


def _subfolders(tree: Tree, directory: str) -> list[Entry]:
    """A link to a sibling, such as `latest`, is no run of its own."""
    return [
        entry
        for entry in tree.entries(directory)
        if entry.is_dir and entry.name[0] != "." and entry.name not in _NOT_RUNS
        if not (entry.is_link and _leads_inside(tree, entry))
    ]


def _leads_inside(tree: Tree, link: Entry) -> bool:
    return tree.loops(link) or (tree.root / link.path).resolve().is_relative_to(tree.root.resolve())


def _files_below(
    tree: Tree, directory: str, depth: int, skipped: frozenset[str] = frozenset()
) -> Iterator[Entry]:
    yield from (entry for entry in tree.entries(directory) if not entry.is_dir)
    for entry in _subfolders(tree, directory)[:_MOST_RUNS] if depth else ():
        if entry.path not in skipped:
            yield from _files_below(tree, entry.path, depth - 1, skipped)


def _entries_outside(tree: Tree, directory: str, runs: frozenset[str]) -> Iterator[Entry]:
    for entry in tree.entries(directory):
        if any(run.startswith(f"{entry.path}/") for run in runs):
            yield from _entries_outside(tree, entry.path, runs)
        elif entry.path not in runs | _DASHBOARD and not own_files.is_own(entry.name):
            yield entry._replace(path=f"{entry.path}/") if entry.is_dir else entry


def _is_data(entry: Entry) -> bool:
    is_ours = entry.name == own_files.MANIFEST or own_files.is_own(entry.name)
    return not is_ours and without_compression(entry.name).endswith(DATA_SUFFIXES)


def _paths_read(manifest: Manifest) -> Iterator[str]:
    for source in manifest.sources:
        yield from source.patterns
        join = source.entry.get("join") or []
        yield from (j["file"] for j in (join if isinstance(join, list) else [join]) if "file" in j)


def _is_inside(pattern: str, folders: tuple[str, ...]) -> bool:
    """Whether a pattern's folders could be those of a run."""
    parts = pattern.split("/")
    return any(
        len(parts) > folder.count("/") and all(map(fnmatchcase, folder[:-1].split("/"), parts))
        for folder in folders
    )
