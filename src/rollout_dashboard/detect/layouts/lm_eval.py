"""lm-evaluation-harness, run with `--log_samples`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if not seen.has("doc_id", "arguments", "resps"):
        return []
    fields = {"id": "doc_id", "task": "doc_id", "reference": "target"}
    entry: dict[str, Any] = {"format": "lm_eval_sample", "fields": fields}
    if any(record.get("filter", "none") != "none" for record in seen.sample.records):
        name = seen.first.get("filter", "none")
        entry["where"] = {"filter": name}
        entry["notes"] = f"Each document is stored once per filter. Scores are those of {name!r}."
    return [entry]


FRAMEWORK = Framework("lm-evaluation-harness", _entries, r"/samples_[^/]+_\d{4}-[^/]+\.jsonl$")
