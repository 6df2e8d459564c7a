"""prime-rl: verifiers' records, in a directory per step or in one stream of numbered chunks."""

from __future__ import annotations

import re
from typing import Any

from .base import Framework, Seen
from .verifiers import is_trace_file, results_entry, trace_entry

_STEP = "traces[0].info.arrival.step|run.work.step|run.step"
_ROLLOUT_FILE = re.compile(r"(train|eval)_rollouts")


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if not is_trace_file(seen):
        is_named = _ROLLOUT_FILE.match(seen.family.stem)
        is_results = seen.has("prompt", "completion", "reward", "example_id")
        return [results_entry(seen)] if is_named and is_results else []
    if seen.family.has_step:
        # The directory has the step that trained on it; the record, the one that asked for it.
        return [trace_entry(step_from_path=True) | {"unique": "id"}]
    run = seen.first.get("run")
    if not isinstance(run, dict) or run.get("type") != "train":
        return []
    if not seen.family.has_bare_number:
        return [trace_entry(step=_STEP)]
    return [
        trace_entry(step=_STEP) | {"name": "train", "where": {"run.work.type": {"not": "eval"}}},
        trace_entry(step=_STEP) | {"name": "eval", "where": {"run.work.type": "eval"}},
    ]


FRAMEWORK = Framework(
    "prime-rl",
    _entries,
    r"/step_\d+/(?:train|eval)(?:_rollouts[^/]*|/\w+/traces)\.jsonl$"
    r"|/(?:stream|annotations/\w+)/\d+\.jsonl$|/annotations/\w+\.index\.jsonl$",
    companions={
        r"(^|/)effective/traces\.jsonl": "repeats the part of all/ that was trained on",
        r"(^|/)live/": "parts of traces that are still running",
        r"(^|/)annotations/": "per-token annotations, without text",
        r"(^|/)token_exports/": "token ids, without text",
        r"stream\.index\.jsonl": "an index of the stream, without text",
    },
)
