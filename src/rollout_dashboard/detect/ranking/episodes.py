"""Files in which a rollout is spread over records: typed events, messages or turns."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise
from typing import Any

from ...renderer.dashboard_lib.core.values import to_label, to_number
from ...renderer.dashboard_lib.files.containers import Container
from ...renderer.dashboard_lib.formats.dialects import ROLES, is_message, speaker_of
from ...renderer.dashboard_lib.formats.event_stream import kind_of
from ..families import Family
from ..names import Role, phrase, vocabulary, words
from ..readings import Reading
from ..sample import Sample
from ..signals import Signal, path_signals
from .candidates import candidates_of
from .choices import Rows
from .columns import Column, Columns, spell
from .entries import spelled
from .labels import Labeller
from .prompts import prompt_choices
from .text_candidates import text_candidates
from .texts import Shape, Text

_EVENT = re.compile(r"rollout_\w+|episode_(start|end)|(assistant|user)_\w+|tool_(call|result)")
# In order of preference.
_EPISODES = (
    *("rollout", "episode", "trajectory", "traj", "conversation", "conv", "dialogue", "dialog"),
    *("game", "session", "thread", "chat", "trace"),
)
_EPISODE_IDS = [name + end for name in _EPISODES for end in ("_id", "_uid", "_idx", "_index", "")]
_TURN_NUMBERS = vocabulary("turn turn_idx turn_index turn_id turn_number turn_num")
_ENVIRONMENT_STEPS = vocabulary("step t timestep step_idx step_id")
_COUNTERS = _TURN_NUMBERS | _ENVIRONMENT_STEPS
_FEWEST_TURNS = 3

Row = dict[str, Any]


def episode_reading(family: Family, sample: Sample) -> Reading | None:
    """The reading as an event stream, if several records make one rollout."""
    rows = [record for record in sample.records if isinstance(record, dict)]
    if sample.is_one_document or not rows:
        return None
    is_typed = _are_events(rows)
    if is_typed or _are_messages(rows):
        key = _episode_key(rows, any_name=True)
        signal = Signal(3, "typed rollout events" if is_typed else "one message per record")
        if key is None and not is_typed and sample.container is Container.ARRAY:
            whole = {"content": "$"} | ({"step_from_path": True} if family.has_step else {})
            entry = {"format": "conversation_list", "records": "$", "fields": whole}
            return Reading(entry, [signal], len(set(sample.file_of)), is_episode=True)
        return _event_stream(family, sample, rows, key, signal, {})
    key = _episode_key(rows) or _task_key(rows)
    if key is None and (counter := _counter_of_one_episode(rows, sample)):
        return _episode_a_file(family, sample, rows, counter)
    turn = key and _turn_number(rows, key)
    if not key or not turn or not (fields := _turn_fields(rows, key)):
        return None
    rows = [{name: value for name, value in row.items() if name != turn} for row in rows]
    signal = Signal(3, f"one turn per record, numbered by {turn}")
    return _event_stream(family, sample, rows, key, signal, fields)


def _counter_of_one_episode(rows: list[Row], sample: Sample) -> str | None:
    """The field that numbers each file's rows one by one, if no episode ends among them."""
    keys = {phrase(key): key for key in rows[0]}
    counter = next((keys[name] for name in keys if name in _COUNTERS), None)
    if counter is None or len(rows) != len(sample.records) or len(rows) < _FEWEST_TURNS:
        return None
    for (before, file), (after, next_file) in pairwise(zip(rows, sample.file_of, strict=True)):
        first, second = to_number(before.get(counter)), to_number(after.get(counter))
        has_ended = before.get(keys.get("done", "done")) is True
        if file == next_file and (first is None or second != first + 1 or has_ended):
            return None
    return counter


def _episode_a_file(
    family: Family, sample: Sample, rows: list[Row], counter: str
) -> Reading | None:
    """An agent's steps, each an action with its result. A trainer's steps have no results."""
    fields = _turn_fields(rows, "")
    said = str(spelled(fields.get("content_completion", "")))
    if "content_observations" not in fields or "action" not in words(said):
        return None
    rows = [{name: value for name, value in row.items() if name != counter} for row in rows]
    signal = Signal(3, f"one action and its result per record, numbered by {counter}")
    reading = _event_stream(family, sample, rows, None, signal, fields)
    if "score" in reading.entry["fields"]:
        reading.add_doubt(0.6, "Took each file as one episode, but each record may be a rollout.")
    return reading


def _event_stream(
    family: Family,
    sample: Sample,
    rows: list[Row],
    key: str | None,
    signal: Signal,
    turn_fields: dict[str, Any],
) -> Reading:
    """Rank the labels on one merged record an episode. Without a key, each file is an episode."""
    if key is None:
        rows = [row | {"": n} for row, n in zip(rows, sample.file_of, strict=False)]
    merged = _episodes(rows, key or "")
    columns = Columns([{k: v for k, v in r.items() if k != "role"} for r in merged], family.stem)
    marker = columns.get((key or "",)) or Column((), family.stem)
    view = Rows(columns, Text(Shape.EVENTS, marker), [family.files[0]] * len(merged))
    view.near = [c for c in view.near if c.path == ("prompt",) or not c.is_prose]
    best = max(candidates_of(view, family), key=lambda candidate: candidate.points)
    labels = best.step.fields | Labeller(view, best.prompt, best.step).fields()
    is_typed = any(kind_of(row) == "rollout_start" for row in rows)
    if "group" not in labels and is_typed and columns.get(("task",)):
        labels.pop("group_by_prompt", None)
        labels["group"] = "task"
    fields = labels | {"id": spell((key,)) if key else "$path[-1]"} | turn_fields
    notes = [best.step.note] if best.step.note else []
    if best.score.evidence.get("score_named"):
        fields["score"] = best.score.fields["score"]
        notes += ["The score is the sum over an episode's rows."] if turn_fields else []
    fields = {name: spelled(spec) for name, spec in fields.items()}
    entry = {
        "format": "event_stream",
        "fields": fields if turn_fields else {"content": "events", **fields},
    }
    is_episode = key is None or (len(merged) == len(set(sample.file_of)) and sample.is_whole)
    signals = [signal, *path_signals(family.files[0])]
    return Reading(entry, signals, len(merged), notes, is_episode=is_episode and not is_typed)


def _are_events(rows: list[Row]) -> bool:
    kinds = {kind for row in rows if _EVENT.fullmatch(kind := kind_of(row))}
    return len(kinds) > 1 or bool(kinds & {"rollout_start", "assistant_turn"})


def _are_messages(rows: list[Row]) -> bool:
    """A coding agent's stream may be mostly events of its status, which do not count against it."""
    wrapped = [row["message"] for row in rows if is_message(row.get("message"))]
    is_a_stream = len(wrapped) >= _FEWEST_TURNS and all(map(kind_of, rows))
    first = [row["message"] if is_message(row.get("message")) else row for row in rows[:64]]
    turns = wrapped if is_a_stream else first
    roles = Counter(ROLES.get(str(speaker_of(t)).lower()) for t in turns if t and is_message(t))
    return roles["assistant"] > 0 and roles["user"] > 0 and sum(roles.values()) * 2 > len(turns)


def _turn_number(rows: list[Row], episode: str) -> str | None:
    """The field that counts up within each episode, when every row is one turn."""
    keys = {phrase(key): key for row in rows for key in row}
    is_environment = bool(keys.keys() & {"observation", "obs", "done", "action"})
    counters = _COUNTERS if is_environment else _TURN_NUMBERS
    for name in filter(counters.__contains__, keys):
        turns = [(to_label(r.get(episode)), to_number(r.get(keys[name]))) for r in rows]
        if len({label for label, _ in turns}) < len(set(turns)) > 0.9 * len(turns):
            return keys[name]
    return None


def _episode_key(rows: list[Row], *, any_name: bool = False) -> str | None:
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


def _task_key(rows: list[Row]) -> str | None:
    """Where rows say when an episode is `done`, its task may be all that names it."""
    keys = {phrase(key): key for row in rows for key in row}
    named = (keys[name] for name in ("task_id", "task", "problem_id") if name in keys)
    return next(named, None) if "done" in keys else None


def _episodes(rows: list[Row], key: str) -> list[Row]:
    """All that is said about each episode, as one record."""
    merged: dict[str, Row] = {}
    for row in rows:
        if label := to_label(row.get(key)):
            merged.setdefault(label, {}).update({k: v for k, v in row.items() if v is not None})
    return list(merged.values())


def _turn_fields(rows: list[Row], episode: str) -> dict[str, Any]:
    """Where each row keeps the model's turn, and what came before or after it; if it does."""
    columns = Columns(rows, "")
    text = next(iter(text_candidates(columns, "")), None)
    if text is None or text.shape is not Shape.COMPLETION or not text.is_named or text.levels:
        return {}
    output, best = text.column, prompt_choices(Rows(columns, text, [""] * len(rows)))[0]
    prompt = best.column if best.points > 0 else None
    if prompt is None or prompt.role is Role.OBSERVATION:
        prompt = _opening_prompt(columns) or prompt
    if output.conversations or (prompt and prompt.conversations):
        return {}  # each row is a whole model call
    fields: dict[str, Any] = {"content_completion": output.path}
    if prompt:
        asked = {(to_label(rows[cell[0]].get(episode)), str(v)) for cell, v in prompt.cells.items()}
        is_asked_once = len(asked) == len({label for label, _ in asked})
        fields["content_prompt" if is_asked_once else "content_turn_prompts"] = prompt.path
    for column in columns.beside(()):
        if column.role is Role.OBSERVATION and column.is_text:
            comes_first = column.place < output.place
            name = "content_turn_prompts" if comes_first else "content_observations"
            fields.setdefault(name, column.path)
        elif column.role is Role.REASONING and column.is_prose and column is not output:
            fields.setdefault("content_reasoning", column.path)
    return fields


def _opening_prompt(columns: Columns) -> Column | None:
    """One that only an episode's first row has, which the ranking takes for mostly missing."""
    named = (c for c in columns.beside(()) if c.role is Role.PROMPT and c.is_text)
    return next((column for column in named if column.cells.get((0,))), None)
