"""Files in which a rollout is spread over records: typed events, messages or turns."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from ...renderer.dashboard_lib.formats.dialects import ROLES, is_message, speaker_of
from ...renderer.dashboard_lib.formats.event_stream import kind_of
from ...renderer.dashboard_lib.values import to_label, to_number
from .columns import Columns
from .content import find_content
from .names import Role, phrase, vocabulary

_EVENT = re.compile(r"rollout_\w+|episode_(start|end)|(assistant|user)_\w+|tool_(call|result)")
# In order of preference.
_EPISODES = (
    *("rollout", "episode", "trajectory", "traj", "conversation", "conv", "dialogue", "dialog"),
    *("game", "session", "thread", "chat", "trace"),
)
_EPISODE_IDS = [name + end for name in _EPISODES for end in ("_id", "_uid", "_idx", "_index", "")]
_TURN_NUMBERS = vocabulary("turn turn_idx turn_index turn_id turn_number turn_num")
_ENVIRONMENT_STEPS = vocabulary("step t timestep step_idx step_id")

Row = dict[str, Any]


def are_events(rows: list[Row]) -> bool:
    kinds = {kind for row in rows if _EVENT.fullmatch(kind := kind_of(row))}
    return len(kinds) > 1 or bool(kinds & {"rollout_start", "assistant_turn"})


def are_messages(rows: list[Row]) -> bool:
    turns = [row.get("message") if is_message(row.get("message")) else row for row in rows]
    roles = Counter(ROLES.get(str(speaker_of(t)).lower()) for t in turns if t and is_message(t))
    return roles["assistant"] > 0 and roles["user"] > 0 and sum(roles.values()) * 2 > len(rows)


def turn_number(rows: list[Row], episode: str) -> str | None:
    """The field that counts up within each episode, when every row is one turn."""
    keys = {phrase(key): key for row in rows for key in row}
    is_environment = bool(keys.keys() & {"observation", "obs", "done", "action"})
    counters = _TURN_NUMBERS | _ENVIRONMENT_STEPS if is_environment else _TURN_NUMBERS
    for name in filter(counters.__contains__, keys):
        turns = [(to_label(r.get(episode)), to_number(r.get(keys[name]))) for r in rows]
        if len({label for label, _ in turns}) < len(set(turns)) > 0.9 * len(turns):
            return keys[name]
    return None


def episode_key(rows: list[Row], *, any_name: bool = False) -> str | None:
    """The field that says which rollout a row belongs to."""
    keys = {phrase(key): key for row in rows for key in row}
    if named := next((keys[name] for name in _EPISODE_IDS if name in keys), None):
        return named
    counts = {}
    for name, key in keys.items():
        if any_name and name.endswith("id") and not re.search("call|tool|parent|message", name):
            labels = [label for row in rows if (label := to_label(row.get(key)))]
            if len(labels) * 2 > len(rows) and len(set(labels)) <= len(labels) / 2:
                counts[key] = len(set(labels))
    return max(counts, key=lambda key: counts[key], default=None)


def episodes(rows: list[Row], key: str) -> list[Row]:
    """All that is said about each episode, as one record."""
    merged: dict[str, Row] = {}
    for row in rows:
        if label := to_label(row.get(key)):
            merged.setdefault(label, {}).update({k: v for k, v in row.items() if v is not None})
    return list(merged.values())


def turn_fields(rows: list[Row], episode: str) -> dict[str, Any]:
    """Where each row keeps the model's turn, and what came before or after it; if it does."""
    columns = Columns(rows, "")
    content = next(iter(find_content(columns)), None)
    if content is None or content.kind != "named" or content.levels:
        return {}
    output, prompt = content.output, content.prompt
    if output.conversations or (prompt and prompt.conversations):
        return {}  # each row is a whole model call
    fields: dict[str, Any] = {"content_completion": output.path}
    if prompt:
        asked = {(to_label(rows[cell[0]].get(episode)), str(v)) for cell, v in prompt.cells.items()}
        is_asked_once = len(asked) == len({label for label, _ in asked})
        fields["content_prompt" if is_asked_once else "content_turn_prompts"] = prompt.path
    for column in columns.beside(()):
        if column.role is Role.OBSERVATION and column.is_text:
            comes_first = columns.all.index(column) < columns.all.index(output)
            name = "content_turn_prompts" if comes_first else "content_observations"
            fields.setdefault(name, column.path)
    return fields
