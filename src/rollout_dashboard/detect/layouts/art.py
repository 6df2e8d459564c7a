"""ART: `trajectories/<split>/<step>.parquet`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if not seen.has("group_index", "reward", "messages") or seen.family.extension != ".parquet":
        return []
    fields = {
        "content": "messages",
        "score": "reward",
        "step_from_path": seen.family.has_slots,
        "group": "group_index",
    }
    return [{"format": "conversation_list", "fields": fields}]


FRAMEWORK = Framework("ART", _entries, r"/trajectories/[^/]+/\d+\.parquet$")
