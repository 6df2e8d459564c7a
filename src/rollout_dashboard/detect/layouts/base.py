"""What a directory layout provides: `recognise(tree, directory) -> Finding | None`.

The walk calls it for each directory, from the top down and at any depth, before it looks at the
directory's files or goes inside. It must therefore decide by `tree.entries(directory)` where it
can, and open a file only once the names fit. Every path is relative to the run; the run itself
is `"."`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...renderer.dashboard_lib.files.tree import Tree


@dataclass
class Finding:
    """A recognised directory. Paths may be globs; write literal names with `glob.escape`."""

    framework: str  # as the hand-off names it
    # Entries of `rollout_sources`. They must stay the same as the run grows, apart from `file`,
    # `n_rollouts` and `notes`. A `signals` list says why; it is printed, and not written.
    # Names that clash with another directory's are prefixed with the directory.
    sources: list[dict[str, Any]] = field(default_factory=list)
    # Files, and directories with all that is in them, which the walk is to leave alone.
    # Files that `sources` match are not claimed by that fact: list them here too.
    claimed: list[str] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)  # path -> reason; also claims it
    manifest: dict[str, Any] = field(default_factory=dict)  # top-level keys; the first one wins
    metrics: str | None = None  # a file to prefer to what general inference would choose
    config: str | None = None
    report: list[str] = field(default_factory=list)  # lines for `--report-only`
    handoff: list[str] = field(default_factory=list)  # lines for the hand-off, and the report


Layout = Callable[[Tree, str], Finding | None]
