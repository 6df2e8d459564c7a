"""Formats whose text is at paths in a record.

`conversation_list`, `turn_text` and `raw_text` have the whole exchange in `content`.
`prompt_completion` has it in two fields. Each field may hold text or messages in any dialect.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.fieldpath import Binding, children
from ..core.rollout import Message, Rollout, is_policy
from ..files.record import Record
from ..manifest import Source
from . import templates
from .base import Converter, RecordFormat
from .dialects import decoded, is_conversation, is_message, normalise, text_of
from .fields import Fields
from .markup import recognise_markup

_SIDES = ("content_turn_prompts", "content_completion", "content_observations")


def structured(value: Any, role: str) -> list[Message] | None:
    """The messages that a value holds, or None if it is plain text or data."""
    if isinstance(value, str):
        value = decoded(value) if value[:1] == "[" else value
    if isinstance(value, list) and (not value or is_conversation(value)):
        return normalise(value, role)
    if isinstance(value, dict) and is_message(value):
        return normalise([value], role)
    return None


def transcript(value: Any) -> list[Message]:
    """A whole exchange: messages, a flattened template, or only the model's text."""
    if (messages := structured(value, "assistant")) is not None:
        return messages
    if isinstance(value, list):
        return _alternating(value)
    text = text_of(value)
    if template := templates.find_template(text):
        return template(text, "system")
    return templates.split_completion(text, None)


def prompt_messages(value: Any) -> tuple[list[Message], templates.Splitter | None]:
    """What the model was given, and the template that it was written in."""
    template = None
    messages = structured(value, "user")
    if messages is None:
        text = text_of(value)
        template = templates.find_template(text)
        messages = template(text, "system") if template else []
        if text and not template:
            messages = [{"role": "user", "content": text}]
    if messages and messages[-1] == {"role": "assistant", "content": ""}:
        messages.pop()  # the template's cue for the model to speak
    for message in messages:
        if message["role"] == "assistant":
            message["context"] = True
    return messages, template


def opening(
    fields: Fields, record: Record, binding: Binding
) -> tuple[list[Message], templates.Splitter | None]:
    """The system prompt and the prompt, from the fields that name them."""
    system = fields.optional("content_system", record, binding)
    messages = normalise([{"role": "system", "content": system}]) if system else []
    template = None
    if "content_prompt" in fields.get:
        for value in _parts(
            fields, "content_prompt", fields.get["content_prompt"](record, binding)
        ):
            more, template = prompt_messages(value)
            messages += more
    return messages, template


def _parts(fields: Fields, name: str, value: Any) -> list[Any]:
    """A field given as several paths is read in order, with neighbouring texts joined."""
    if not isinstance(fields.source.fields[name], list):
        return [value]
    if all(part is None or isinstance(part, str) for part in value):
        return ["\n\n".join(filter(None, value))]
    return [part for part in value if part is not None]


def _alternating(items: list[Any]) -> list[Message]:
    """Turns without roles: (prompt, reply) pairs, or texts that start with the user's."""
    flat = [text for turn in items for text in (turn if isinstance(turn, list) else [turn])]
    roles = itertools.cycle(("user", "assistant") if len(flat) > 1 else ("assistant",))
    return [recognise_markup({"role": next(roles), "content": text_of(text)}) for text in flat]


def _numbered_turns(value: Any) -> list[Message]:
    messages = templates.NUMBERED_TURNS(text_of(value), "system")
    speakers = [message for message in messages if message["role"] != "system"]
    if not speakers:
        return transcript(value)
    if not any(map(is_policy, messages)):
        # No label names the model: it answers a user, or else it moves first.
        policy = next((m["name"] for m in speakers if "name" in m), None)
        for message in speakers:
            if policy and message.get("name") == policy:
                message["role"] = "assistant"
    return messages


def _completion(fields: Fields, record: Record, binding: Binding) -> list[Message]:
    value = fields.require("content_completion", record, binding)
    prompt = fields.optional("content_prompt", record, binding)
    if _is_texts(prompt) and _is_texts(value) and not _is_joined(fields):
        system = fields.optional("content_system", record, binding)
        lead = normalise([{"role": "system", "content": system}]) if system else []
        return lead + turns(itertools.zip_longest(prompt, value, ()))
    messages, template = opening(fields, record, binding)
    value = _in_one_list(fields, value)
    if isinstance(value, list) and _has_other_side(fields):
        if isinstance(fields.source.fields["content_completion"], list):  # turns, then a last word
            value = [turn for part in value for _, turn in children(part)]
        asked, seen = (
            _in_one_list(fields, fields.optional(name, record, binding)) or []
            for name in ("content_turn_prompts", "content_observations")
        )
        if isinstance(fields.source.fields.get("content_turn_prompts"), list):  # a field a turn
            asked = [text or None for text in asked]
        if not asked and len(seen) > len(value):  # the first is what the model started from
            asked, seen = seen[:1], seen[1:]
        return messages + turns(itertools.zip_longest(asked, value, seen))
    for part in _parts(fields, "content_completion", value):
        if (said := structured(part, "assistant")) is not None:
            messages += said
        else:
            is_turns = isinstance(part, list) and "[:]" in str(
                fields.source.fields["content_completion"]
            )
            for turn in part if is_turns or _is_texts(part) else [part]:
                messages += templates.split_completion(text_of(turn), template)
    return messages


def _in_one_list(fields: Fields, value: Any) -> Any:
    """The turns of `rounds[:].moves[:].text`, one round after another.

    The sides of an exchange are matched by place, so all are opened to the same depth.
    """
    specs = [spec for side in _SIDES if (spec := fields.source.fields.get(side))]
    if type(value) is list and all(isinstance(spec, str) for spec in specs):
        for _ in range(min(spec.count("[:]") for spec in specs) - 1):
            value = [turn for inner in value for _, turn in children(inner)]
    return value


def _is_joined(fields: Fields) -> bool:
    return isinstance(fields.source.fields["content_prompt"], list) or _has_other_side(fields)


def _has_other_side(fields: Fields) -> bool:
    return "content_observations" in fields.get or "content_turn_prompts" in fields.get


def _is_texts(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, str) for item in value)
        and not is_conversation(value)
    )


def turns(exchanges: Iterable[tuple[Any, Any, Any]]) -> list[Message]:
    """Messages from what the model was told, what it said and what came back, turn by turn."""
    return [
        recognise_markup({"role": role, "content": text_of(text)})
        for exchange in exchanges
        for role, text in zip(("user", "assistant", "tool"), exchange, strict=True)
        if text is not None
    ]


def add_reasoning(messages: list[Message], value: Any) -> None:
    """Give the model's messages a thought each, in order."""
    said = [message for message in messages if is_policy(message)]
    for message, thought in zip(said, value if isinstance(value, list) else [value], strict=False):
        if thought:
            message["reasoning"] = text_of(thought)


def _converter(root: Path, source: Source, path: str) -> Converter:
    fields = Fields(root, source, path)
    read = _numbered_turns if source.format == "turn_text" else transcript
    has_opening = "content_system" in fields.get or "content_prompt" in fields.get
    is_split = source.format == "prompt_completion"
    is_one_list = source.format == "conversation_list" and isinstance(source.fields["content"], str)

    def whole_exchange(record: Record, binding: Binding) -> list[Message]:
        value = fields.require("content", record, binding)
        if is_one_list and type(value) is list and value and _is_chat(value[0]):
            messages = normalise(value)
        else:
            messages = [m for part in _parts(fields, "content", value) for m in read(part)]
        if not any(map(is_policy, messages)):
            _credit_named_speakers(messages)
        if has_opening:
            given = {(message["role"], message["content"]) for message in messages[:2]}
            before = opening(fields, record, binding)[0]
            messages[:0] = [m for m in before if (m["role"], m["content"]) not in given]
        return messages

    def build(record: Record, binding: Binding) -> Rollout:
        messages = (
            _completion(fields, record, binding) if is_split else whole_exchange(record, binding)
        )
        if "content_reasoning" in fields.get:
            add_reasoning(messages, fields.get["content_reasoning"](record, binding))
        return Rollout(0, messages)

    return fields.converter(build)


def _credit_named_speakers(messages: list[Message]) -> None:
    """In a debate or self-play no one is called the assistant: the model plays every part."""
    named = [message for message in messages if message["role"] == "user" and "name" in message]
    if len({message["name"] for message in named}) > 1:
        for message in named:
            message["role"], message["guessed"] = "assistant", "No speaker is named as the model."


def _is_chat(item: Any) -> bool:
    return type(item) is dict and "role" in item


FORMAT = RecordFormat(_converter)
