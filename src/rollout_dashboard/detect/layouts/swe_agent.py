"""SWE-agent and mini-swe-agent: one JSON document per task."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen

_COMPANIONS = {r"(^|/)(all_)?preds\.jsonl?$": "repeats the final patch of each trajectory"}


def _entry(content: str, identifier: Any) -> dict[str, Any]:
    fields = {"id": identifier, "content": content, "task": identifier}
    return {"format": "conversation_list", "fields": fields}


def _entries(seen: Seen) -> list[dict[str, Any]]:
    # `trajectory` repeats `history`, and may be so long that the sample ends inside it.
    is_own = seen.has("trajectory") and (seen.has("history") or not seen.sample.is_whole)
    return [_entry("history", "$path[-1]")] if is_own and seen.family.extension == ".traj" else []


def _mini_entries(seen: Seen) -> list[dict[str, Any]]:
    is_named = str(seen.first.get("trajectory_format")).startswith("mini-swe-agent")
    is_own = is_named or (seen.family.extension == ".traj.json" and seen.has("info", "messages"))
    return [_entry("messages", {"path": "$path[-1]", "before": ".traj"})] if is_own else []


FRAMEWORK = Framework("SWE-agent", _entries, r"\.traj$", _COMPANIONS, file_is_episode=True)
MINI = Framework(
    "mini-swe-agent", _mini_entries, r"\.traj\.json$", _COMPANIONS, file_is_episode=True
)
