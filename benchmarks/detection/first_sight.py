"""How an earlier commit read a case that it had not been developed against.

Today's detector has seen every case, so only such readings show how a new run gets misread.
"""

from __future__ import annotations

import io
import json
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path
from typing import Any

from .cases import Case, read_batch
from .outcomes import DOUBT, TIMEOUT_SECONDS

# The newest first. Add the last commit before a batch joins `dev.jsonl`.
COMMITS = ("e85a287", "d06f3ed", "64024df", "b9d687c", "c02632a", "5e34616", "8439f21", "a179d01")
_PROJECT = Path(__file__).resolve().parents[2]
# The audit is switched off in commits that have one, since it is what these readings are to fit.
_DETECT = """
import json, pathlib, sys
sys.path.insert(0, sys.argv[1])
from rollout_dashboard import run_folders
from rollout_dashboard.detect import detector, report
detector.audit = lambda *arguments, **options: None
found = run_folders.detect_runs(pathlib.Path(sys.argv[2]), 3)
print(json.dumps([found.manifest, report.handoff(found, found.root)]))
"""


def unpack_commits(work: Path) -> None:
    """Into `work/COMMIT`, from this project's history."""
    for commit in COMMITS:
        done = subprocess.run(
            ["git", "-C", str(_PROJECT), "archive", commit], capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
            archive.extractall(work / commit, filter="data")


@cache
def _known_to(checkout: Path) -> set[str]:
    batches = (checkout / "benchmarks" / "detection").glob("*.jsonl")
    return {case.name for batch in batches for case in read_batch(batch)}


def first_reading(case: Case, run: Path, work: Path) -> tuple[dict[str, Any], bool] | None:
    """The manifest, and whether it came with a warning. None if every commit knew the case."""
    checkouts = (work / commit for commit in COMMITS)
    checkout = next((c for c in checkouts if case.name not in _known_to(c)), None)
    if checkout is None:
        return None
    command = [sys.executable, "-c", _DETECT, str(checkout / "src"), str(run)]
    done = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
    manifest, hand_off = json.loads(done.stdout)
    return manifest, f"\n{DOUBT}" in hand_off
