"""The sessions of `codex exec --json` and of `gemini --output-format stream-json`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _session(seen: Seen) -> dict[str, Any]:
    fields = {"id": "$path[-1]", "content": "events", "step_from_path": seen.family.has_step}
    return {"format": "event_stream", "fields": fields}


def _codex_entries(seen: Seen) -> list[dict[str, Any]]:
    is_own = seen.first.get("type") == "thread.started" and "thread_id" in seen.first
    return [_session(seen) | {"notes": "Codex does not print its prompt."}] if is_own else []


def _gemini_entries(seen: Seen) -> list[dict[str, Any]]:
    is_own = seen.first.get("type") == "init" and {"session_id", "model"} <= seen.first.keys()
    has_messages = any(row.get("type") == "message" and "role" in row for row in seen.rows)
    return [_session(seen)] if is_own and has_messages else []


CODEX = Framework("Codex CLI", _codex_entries, file_is_episode=True)
GEMINI = Framework("Gemini CLI", _gemini_entries, file_is_episode=True)
