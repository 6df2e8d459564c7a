"""The folders of experiment trackers: Weights & Biases, SwanLab and MLflow's file store.

A finding names the run's log. `detect/context.py` decides what to chart, and `tracker_samples`
which tables hold rollouts.
"""

from __future__ import annotations

import glob

from ...renderer.dashboard_lib.core.values import objects
from ...renderer.dashboard_lib.files.document import read_json
from ...renderer.dashboard_lib.files.record import Unreadable
from ...renderer.dashboard_lib.files.tree import Tree, join
from .base import Finding

_OWN_RECORDS = "the tracker's own records"
# `files/` also keeps whatever the script saved there, which may be rollouts.
_WANDB_CLUTTER = [
    *("logs/", "tmp/", "files/code/", "files/requirements.txt", "files/output.log"),
    *("files/wandb-metadata.json", "files/wandb-summary.json"),
]


def recognise(tree: Tree, directory: str) -> Finding | None:
    """A tracker's folder for one run, or the clutter in the folder that holds those."""
    names = {entry.name for entry in tree.entries(directory)}
    place = glob.escape(directory)
    for name in names:
        log = join(directory, name)
        if name.startswith("run-") and name.endswith(".wandb"):
            ignored = _present(tree, place, _WANDB_CLUTTER)
            claimed = [join(place, p) for p in ("*.wandb*", "files/media", "files/config.yaml")]
            return Finding("Weights & Biases", [], claimed, ignored, metrics=log, config=log)
        if name.startswith("run-") and name.endswith(".swanlab"):
            config = join(directory, "files/config.yaml")
            return Finding("SwanLab", claimed=[place], metrics=log, config=config)
    if "files" in names and tree.glob([join(place, "files/wandb-metadata.json")]):
        return Finding("Weights & Biases", ignored=_present(tree, place, _WANDB_CLUTTER))  # no log
    if {"meta.yaml", "metrics"} <= names and not names.isdisjoint(("params", "tags")):
        claimed = [join(place, name) for name in ("metrics", "params", "tags", "meta.yaml")]
        claimed += map(glob.escape, mlflow_tables(tree, directory))
        metrics, config = join(directory, "metrics/"), join(directory, "params/")
        return Finding("MLflow", claimed=claimed, metrics=metrics, config=config)
    is_media = directory.rpartition("/")[2] == "media" and "table" in names
    if is_media and any(tree.glob([join(place, "table/**/*.table.json")])):  # without its log
        return Finding("Weights & Biases", claimed=[join(place, "table")], tables=place)
    if directory.rpartition("/")[2] == "wandb":
        ignored = _present(tree, place, ["debug*.log", "latest-run", "settings"])
        return Finding("Weights & Biases", ignored=ignored) if ignored else None
    return None


def mlflow_tables(tree: Tree, run: str) -> list[str]:
    """The files that `log_table` wrote, as one of the run's tags lists them."""
    try:
        listed = read_json(tree.root / run / "tags" / "mlflow.loggedArtifacts")
    except (OSError, EOFError, Unreadable):
        return []
    paths = {join(run, f"artifacts/{item.get('path')}") for item in objects(listed)}
    return [p for p in tree.glob([join(glob.escape(run), "artifacts/**/*.json")]) if p in paths]


def _present(tree: Tree, place: str, patterns: list[str]) -> dict[str, str]:
    found = (join(place, pattern) for pattern in patterns)
    return {path: _OWN_RECORDS for path in found if any(tree.matches(path.rstrip("/")))}
