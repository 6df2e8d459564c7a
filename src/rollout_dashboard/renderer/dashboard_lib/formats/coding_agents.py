"""The events that the Codex and Gemini command lines print as JSON Lines, as messages."""

from __future__ import annotations

from typing import Any

from ..core.rollout import Message, ToolCall
from .dialects import normalise, text_of, tool_call

_OUTCOME_KEYS = ("aggregated_output", "result", "error")
_OF_GEMINIS_RESULT = {"type", "timestamp", "tool_id", "status", "output", "error"}
_NOT_ARGUMENTS = ("id", "type", "status", "exit_code", *_OUTCOME_KEYS)


def add_agent_event(messages: list[Message], event: dict[str, Any]) -> bool:
    """Add what an event says. Returns whether it is one of those that only these agents write."""
    kind, item = event.get("type"), event.get("item")
    if kind in ("item.started", "item.updated", "item.completed") and isinstance(item, dict):
        if kind == "item.completed":  # it repeats all that the others had
            _add_codex_item(messages, item)
    elif kind == "tool_use" and "tool_name" in event:
        call = {"id": event.get("tool_id"), "name": event["tool_name"]}
        add_call(messages, tool_call(call | {"arguments": event.get("parameters")}))
    elif kind == "tool_result" and {"tool_id", "status"} <= event.keys() <= _OF_GEMINIS_RESULT:
        _add_result(messages, event["tool_id"], event.get("output"), event)
    elif kind == "message" and event.get("delta") is True and event.get("role") == "assistant":
        _open_turn(messages)["content"] += text_of(event.get("content"))
    else:
        return False
    return True


def opens_a_session(event: dict[str, Any]) -> bool:
    """A script may append several sessions to one file."""
    kind = event.get("type")
    return kind == "thread.started" or (kind == "init" and {"session_id", "model"} <= event.keys())


def add_call(messages: list[Message], call: ToolCall) -> None:
    """Add a tool call to the model's current turn."""
    if not messages or messages[-1]["role"] != "assistant" or "context" in messages[-1]:
        messages.append({"role": "assistant", "content": ""})
    messages[-1].setdefault("tool_calls", []).append(call)


def _open_turn(messages: list[Message]) -> Message:
    """The model's message that more text belongs to. A tool call ends one."""
    if not messages or messages[-1]["role"] != "assistant" or "tool_calls" in messages[-1]:
        messages.append({"role": "assistant", "content": ""})
    return messages[-1]


def _add_codex_item(messages: list[Message], item: dict[str, Any]) -> None:
    kind, text = str(item.get("type")), text_of(item.get("text"))
    if kind == "error":
        messages.append({"role": "system", "content": text_of(item.get("message"))})
    elif kind == "reasoning" or "text" in item:
        if _open_turn(messages)["content"]:
            messages.append({"role": "assistant", "content": ""})
        if kind == "reasoning":
            messages[-1]["reasoning"] = f"{messages[-1].get('reasoning', '')}\n\n{text}".strip()
        else:
            messages[-1]["content"] = text
    else:
        own = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
        call = {"id": item.get("id"), "name": item.get("tool") or kind}
        add_call(messages, tool_call(call | {"arguments": item.get("arguments", own)}))
        result = item.get("result")
        output = result.get("content") if isinstance(result, dict) else result
        if item.keys() & {"status", *_OUTCOME_KEYS}:
            _add_result(messages, item.get("id"), item.get("aggregated_output", output), item)


def _add_result(messages: list[Message], call: Any, output: Any, about: dict[str, Any]) -> None:
    error = about.get("error") or about.get("status") in ("failed", "declined", "error")
    result = {"role": "tool", "content": text_of(output), "tool_call_id": call, "error": error}
    messages.extend(normalise([result]))
