"""Check a finished manifest against the run's files, and say how likely it is to be right.

The ranking can doubt only a choice that had a rival, and most misreadings have none. So the audit
knows nothing of how the manifest was made:

1. `account` reads the sources back with the dashboard's own reader.
2. `findings` lists what the rollouts leave unexplained, and what they rest on.
3. `risk` weighs the findings by how often they came with a misreading in real runs.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from ...renderer.dashboard_lib.manifest import DOUBTFUL
from .account import BYTES_READ, account_of
from .findings import findings_of
from .risk import chance_right, weightiest

_MOST_SAID = 2


def audit(root: Path, manifest: dict[str, Any], *, among: int = 1) -> None:
    """Lower each inferred source's `confidence`, and add `doubts` where it falls under the bar.

    `among` is the number of runs that share the bytes that may be read.
    """
    entries = {e["name"]: e for e in manifest["rollout_sources"] if "confidence" in e}
    if not entries:
        return
    findings = findings_of(account_of(root, manifest, BYTES_READ // among))
    chance = math.floor(100 * chance_right(findings)) / 100
    undoubted = {name for name, entry in entries.items() if not entry.get("doubts")}
    for finding in weightiest(findings)[:_MOST_SAID] if chance < DOUBTFUL else ():
        for name in undoubted.intersection(finding.sentences):
            entries[name].setdefault("doubts", []).append(finding.sentences[name])
    for entry in entries.values():
        limit = chance if entry.get("doubts") else max(chance, DOUBTFUL)
        entry["confidence"] = min(entry["confidence"], limit)
