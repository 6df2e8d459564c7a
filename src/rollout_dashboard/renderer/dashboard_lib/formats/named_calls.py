"""Tool calls that are stored as `{name: arguments}`, as BFCL stores them."""

from __future__ import annotations

from typing import Any

_DEEPEST = 4


def as_calls(value: Any) -> Any:
    """A message for each list of calls, however the turns nest them. A text stays as it is."""
    return _messages(value, _DEEPEST) or "" if isinstance(value, list) else value


def _messages(value: Any, depth: int) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not depth:
        return [{"role": "assistant", "content": value}]
    if value and all(isinstance(item, dict) and len(item) == 1 for item in value):
        calls = [{"name": name, "arguments": item[name]} for item in value for name in item]
        return [{"role": "assistant", "content": "", "tool_calls": calls}]
    return [message for item in value for message in _messages(item, depth - 1)]
