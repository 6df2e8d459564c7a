"""One normaliser for every dialect of structured messages."""

from __future__ import annotations

import json
import re
from typing import Any

from ..core.fieldpath import opened
from ..core.rollout import Message, ToolCall
from ..files.lines import DECODER
from .markup import recognise_markup
from .openhands import is_sdk_event, legacy_event_as_chat, sdk_event_as_chat

_ROLE_NAMES = {
    "system": "system developer",
    "user": "user human prompter client customer",
    "assistant": "assistant gpt model ai bot agent chatbot policy llm player function_call",
    "tool": "tool function ipython observation environment env tool_result tool_response exit",
}
ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
ROLE_KEYS = ("role", "from", "speaker", "author", "sender")
TEXT_KEYS = ("content", "value", "text", "parts", "message", "utterance", "prompt")
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_THOUGHT_KEYS = ("thinking", "reasoning", "text", "summary", "content")
_ANSWER_KEYS = ("answer", "response")
_CALL_TYPES = (
    "function_call",
    "tool_use",
    "tool_call",
    "server_tool_use",
    "mcp_tool_use",
    "custom_tool_call",
)
_RESULT_TYPES = (
    "function_call_output",
    "tool_result",
    "custom_tool_call_output",
    "tool_call_response",
)
_ITEM_TYPES = (*_CALL_TYPES, *_RESULT_TYPES, "reasoning")
_MESSAGE_CLASS = re.compile(r"(?i)(system|user|human|assistant|ai|tool)message")
_STORED_AS_TEXT = re.compile(r"""\s*(\[\s*)?\{\s*["']""")


def is_message(value: Any) -> bool:
    """Whether a value is one message, or one item of a Responses conversation."""
    if isinstance(value, str):
        value = decoded(value)
    if not isinstance(value, dict):
        return False
    item = _with_plain_keys(value)
    if item.get("type") in _ITEM_TYPES or is_sdk_event(item):
        return True
    has_body = any(key in item for key in (*TEXT_KEYS, "tool_calls", "reasoning_content"))
    return has_body and speaker_of(item) is not None


def is_conversation(value: Any) -> bool:
    """Whether a value is a list of messages, perhaps stored as text."""
    if isinstance(value, str):
        value = decoded(value)
    return isinstance(value, list) and any(is_message(item) for item in value[:3])


def decoded(text: str) -> Any:
    """The object or list of objects that a JSON or Python string spells; else the string."""
    return opened(text) if _STORED_AS_TEXT.match(text) else text


def normalise(items: list[Any], default_role: str = "assistant") -> list[Message]:
    """Messages from a list in any dialect. One item may give several, or join the last."""
    messages: list[Message] = []
    for item in items:
        if (
            type(item) is dict
            and len(item) == 2
            and type(content := item.get("content")) is str
            and (role := item.get("role")) in ("user", "assistant", "system")
        ):
            message: Message = {"role": role, "content": content}
            messages.append(recognise_markup(message) if "<" in content else message)
        elif item is not None:
            _add_item(messages, item, default_role)
    return messages


def text_of(value: Any) -> str:
    """Any content as text. Parts are joined by newlines; other structures become JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(part, str) or _is_text(part) for part in value):
        return _joined([part if isinstance(part, str) else part["text"] for part in value])
    return json.dumps(value, ensure_ascii=False, default=str)


def tool_call(call: Any) -> ToolCall:
    call = decoded(call) if isinstance(call, str) else call
    if not isinstance(call, dict):
        return {"id": None, "name": "", "arguments": call}
    function = call.get("function")
    inner = function if isinstance(function, dict) else call
    name = function if isinstance(function, str) else _first(inner, "name", "function_name", "tool")
    arguments = _first(inner, "arguments", "input", "args", "parameters")
    identifier = _first(call, "call_id", "tool_call_id", "id")
    return {
        "id": None if identifier is None else str(identifier),
        "name": str(name or ""),
        "arguments": _arguments(arguments),
    }


def _arguments(value: Any) -> Any:
    if isinstance(value, str):
        try:
            parsed = DECODER.decode(value)
        except (ValueError, RecursionError):
            return value  # a model's malformed call is evidence
        return parsed if isinstance(parsed, dict) else value
    return {} if value is None else value


def _add_item(messages: list[Message], item: Any, default_role: str) -> None:
    item = decoded(item) if isinstance(item, str) and is_message(item) else item
    if not isinstance(item, dict):
        messages.append(recognise_markup({"role": default_role, "content": text_of(item)}))
        return
    item = _with_plain_keys(item)
    speaker, kind = speaker_of(item), item.get("type")
    if speaker is None and kind in _ITEM_TYPES:
        _add_responses_item(messages, item)
    elif is_sdk_event(item):
        if chat := sdk_event_as_chat(item):
            messages.extend(_chat_message(chat, chat["role"]))
    elif "role" not in item and "source" in item and item.keys() & {"action", "observation"}:
        messages.extend(_chat_message(*legacy_event_as_chat(item, speaker or default_role)))
    elif speaker is None and is_message(item.get("message")):
        _add_item(messages, item["message"], default_role)
    else:
        messages.extend(_chat_message(item, speaker or default_role))
        if speaker == "tool" and "id" in item:
            _link_by_own_id(messages, str(item["id"]))


def _link_by_own_id(messages: list[Message], identifier: str) -> None:
    """tau2-bench names the call in a tool message's `id`. Elsewhere that is the message's own."""
    caller = next((m for m in reversed(messages) if m["role"] != "tool"), None)
    if caller and any(call["id"] == identifier for call in caller.get("tool_calls", ())):
        messages[-1].setdefault("tool_call_id", identifier)


def _add_responses_item(messages: list[Message], item: dict[str, Any]) -> None:
    """Responses stores one model turn as several items: reasoning, text and each call."""
    if item["type"] in _RESULT_TYPES:
        messages.append(_tool_result(item))
        return
    if item["type"] == "reasoning" or not messages or messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": ""})
    _add_part(messages[-1], item, [], [])


def _chat_message(item: dict[str, Any], speaker: str) -> list[Message]:
    label = speaker.strip().lower()
    message: Message = {"role": ROLES.get(label, "user"), "content": ""}
    body = _first(item, *TEXT_KEYS)
    if body is None and not is_message(item):
        body = item
    results: list[Message] = []
    if label == "function_call":
        calls = decoded(body) if isinstance(body, str) else body
        message["tool_calls"] = [tool_call(call) for call in _listed(calls)]
    elif isinstance(body, str):
        message["content"] = body
    else:
        _add_parts(message, body, results)
    _add_attributes(message, item)
    if label not in ROLES or label == "exit":
        message.setdefault("name", speaker)
    if message["role"] == "assistant" and "tool_calls" in message:  # tools that the provider ran
        return [recognise_markup(message), *results]
    is_only_results = results and not message["content"] and "images" not in message
    return results if is_only_results else [*results, recognise_markup(message)]


def _add_attributes(message: Message, item: dict[str, Any]) -> None:
    reasoning = _first(item, *_REASONING_KEYS)
    if reasoning and isinstance(reasoning, str):
        message.setdefault("reasoning", reasoning)
    elif "reasoning" not in message:
        for block in _listed(item.get("thinking_blocks")):
            _add_part(message, block, [], [])
    if calls := item.get("tool_calls") or item.get("function_call"):
        calls = decoded(calls) if isinstance(calls, str) else calls
        message["tool_calls"] = [tool_call(call) for call in _listed(calls)]
    if answered := item.get("tool_call_id") or item.get("tool_call_ids"):
        message["tool_call_id"] = str(_listed(answered)[0])
    name = _first(item, "name", "function")
    if name and isinstance(name, str):
        message["name"] = name
    if message["role"] == "tool" and (error := item.get("error") or item.get("is_error")):
        message["error"] = True
        explanation = error.get("message") if isinstance(error, dict) else error
        if isinstance(explanation, str) and explanation not in message["content"]:
            message["content"] = _joined([message["content"], explanation])
    if item.get("is_demo"):
        message["context"] = True
    if item.get("finish_reason") == "length" or item.get("stop_reason") == "max_tokens":
        message["truncated"] = True


def _add_parts(message: Message, parts: Any, results: list[Message]) -> None:
    if isinstance(parts, dict) and isinstance(parts.get("parts"), list):
        parts = parts["parts"]
    elif isinstance(parts, dict):
        parts = _wrapped_answer(parts) or parts
    texts: list[str] = []
    for part in _listed(parts):
        _add_part(message, part, texts, results)
    message["content"] = _joined(texts)


def _wrapped_answer(content: dict[str, Any]) -> list[Any]:
    """The parts of `{"answer": ..., "thought": ...}`, as Arena-Hard stores a message's content."""
    answers = [value for key, value in content.items() if key in _ANSWER_KEYS]
    thoughts = [value for key, value in content.items() if key in (*_REASONING_KEYS, "thought")]
    if len(answers) != 1 or type(answers[0]) is not str or len(thoughts) + 1 != len(content):
        return []
    return [*({"type": "thinking", "thinking": thought} for thought in thoughts), answers[0]]


def _add_part(message: Message, part: Any, texts: list[str], results: list[Message]) -> None:
    if not isinstance(part, dict):
        texts.append(text_of(part))
        return
    kind = part.get("type")
    if kind in ("thinking", "reasoning", "redacted_thinking") or part.get("thought") is True:
        # Inspect marks a part as redacted when `reasoning` is opaque. Its summary is readable.
        keys = ("summary",) if part.get("redacted") else _THOUGHT_KEYS
        thoughts = [text_of(part.get(key)) for key in keys]
        if thought := _joined([message.get("reasoning", ""), *thoughts]):
            message["reasoning"] = thought
    elif call := part if kind in _CALL_TYPES else _first(part, "functionCall", "function_call"):
        message.setdefault("tool_calls", []).append(tool_call(call.get("tool_call", call)))
        if kind == "tool_use" and ("result" in part or part.get("error")):
            results.append(_tool_result(part))
    elif kind in _RESULT_TYPES or str(kind).endswith(("_tool_result", "_tool_call_response")):
        results.append(_tool_result(part))
    elif response := _first(part, "functionResponse", "function_response"):
        results.append(_tool_result(response))
    elif image := _image(part):
        message.setdefault("images", []).append(image)
    elif kind == "text" and isinstance(part.get("content"), str):  # OpenTelemetry
        texts.append(part["content"])
    else:
        texts.append(part["text"] if _is_text(part) else text_of(part.get("refusal") or part))


def _tool_result(part: dict[str, Any]) -> Message:
    message: Message = {"role": "tool", "content": ""}
    _add_parts(message, _first(part, "content", "output", "response", "result"), [])
    if identifier := _first(part, "tool_use_id", "call_id", "tool_call_id", "id"):
        message["tool_call_id"] = str(identifier)
    if name := part.get("name"):
        message["name"] = str(name)
    if part.get("is_error") or part.get("error"):
        message["error"] = True
    if isinstance(error := part.get("error"), str) and error not in message["content"]:
        message["content"] = _joined([message["content"], error])
    return message


def _image(part: dict[str, Any]) -> str | None:
    source = _first(part, "inlineData", "inline_data")
    if source is None and part.get("modality") == "image":  # OpenTelemetry
        inline = part.get("content") and f"data:{part.get('mime_type')};base64,{part['content']}"
        source = inline or _first(part, "uri", "file_id") or "image"
    if source is None and "image" in str(part.get("type")):
        source = _first(part, "image_url", "image", "source", "url", "path") or "image"
    if not isinstance(source, dict):
        return source if isinstance(source, str) else None
    if source.get("data"):
        media_type = _first(source, "media_type", "mimeType", "mime_type")
        return f"data:{media_type};base64,{source['data']}"
    return str(_first(source, "url", "path") or "image")


def speaker_of(item: dict[str, Any]) -> str | None:
    item = _with_plain_keys(item)
    speaker = _first(item, *ROLE_KEYS)
    if isinstance(speaker, dict):
        speaker = speaker.get("role")
    if speaker is None and (found := _MESSAGE_CLASS.fullmatch(str(_first(item, "_type", "type")))):
        speaker = found[1].lower()
    elif speaker is None:  # LangChain and ATIF name the speaker under keys with other uses too
        speaker = next((s for s in (item.get("type"), item.get("source")) if str(s) in ROLES), None)
        return None if speaker in _ITEM_TYPES else speaker
    return speaker if isinstance(speaker, str) and 0 < len(speaker) < 60 else None


def _with_plain_keys(item: dict[Any, Any]) -> dict[str, Any]:
    if "role" in item and "content" in item:
        return item
    return _langchain_message(item) or {str(key).strip().lower(): v for key, v in item.items()}


def _langchain_message(item: dict[Any, Any]) -> dict[str, Any] | None:
    """The message inside what LangChain's `dumpd` or `messages_to_dict` writes."""
    if "lc" in item and isinstance(item.get("id"), list) and item["id"]:
        kind, inner = str(item["id"][-1]).partition("Message")[0].lower(), item.get("kwargs")
    else:
        kind, inner = str(item.get("type")), item.get("data")
    if kind not in ROLES or not isinstance(inner, dict) or not ("lc" in item or "content" in inner):
        return None
    return {"content": "", **inner, "role": kind}


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _first(item: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := item.get(key)) is not None:
            return value
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _joined(texts: list[str]) -> str:
    return "\n".join(text for text in texts if text)
