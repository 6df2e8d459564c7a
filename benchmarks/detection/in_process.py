"""Judge a manifest without running `export`, which is several times quicker."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rollout_dashboard.renderer.dashboard_lib.core.rollout import Rollout
from rollout_dashboard.renderer.dashboard_lib.files.record import Problem
from rollout_dashboard.renderer.dashboard_lib.files.tree import Tree
from rollout_dashboard.renderer.dashboard_lib.formats.table import read_unit, units_of
from rollout_dashboard.renderer.dashboard_lib.manifest import parse_manifest

from .cases import Case
from .compare import faults


def faults_of(case: Case, run: Path, manifest: dict[str, Any]) -> list[str]:
    """Every way in which the manifest's rollouts differ from the case's labels."""
    rows: list[dict[str, Any]] = []
    for source in parse_manifest(manifest).sources:
        units = (unit for unit in units_of(Tree(run), source) if not isinstance(unit, Problem))
        items = (item for unit in units for item in read_unit(run, source, unit))
        rollouts = [item for item in items if isinstance(item, Rollout)]
        for rollout in {r.identity or number: r for number, r in enumerate(rollouts)}.values():
            row = {name: getattr(rollout, name) for name in ("messages", "score", "step", "group")}
            rows.append(row | {"source": source.name, "key": len(rows)})
    return faults(rows, case.expected) if rows else ["nothing found"]
